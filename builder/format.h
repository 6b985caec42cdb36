/* The kinds of file that providers take. */
#pragma once

#include "builder/build_root.h"
#include "providers/provider.h"

struct cod_file_format {
	const char *extension;
	const char *host_tool, *host_package; /* NULL if the image's own tools will do */
	/* Writes the image in the build root into the empty file @path, which stays the same file. */
	bool (*write)(const struct cod_build_root *root, const char *path, struct cod_error *err);
};

const struct cod_file_format *cod_file_format(enum cod_image_format format);
bool cod_file_format_check_tools(enum cod_image_format format, struct cod_error *err);
