/* A user's text file that travels within the spec: a hook, a file for Slurm, or a part of the user-data. */
#pragma once

#include "common/schema.h"

#define COD_EMBEDDED_FILE_MAX (256 * COD_KIB)

struct cod_embedded_file {
	char *name, *text;
};

struct cod_embedded_files {
	struct cod_embedded_file *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_embedded_file)

bool cod_embedded_file_read(const char *path, struct cod_embedded_file *ret, struct cod_error *err);
/* Refuses a name that cannot be a file's. */
bool cod_embedded_file_check(const struct cod_embedded_file *file, struct cod_error *err);
/* Writes @files into @folder. One that starts with #! is made executable. */
bool cod_embedded_files_place(const struct cod_embedded_files *files, const char *folder, struct cod_error *err);
