#pragma once

#include "common/error.h"

struct cod_iso_file {
	const char *name;
	const void *data;
	size_t size;
};

/* Writes a private ISO 9660 image, whose files only root can read. */
bool cod_iso_write(const char *path, const char *label, const struct cod_iso_file *files, size_t count,
                   struct cod_error *err);
