/* The quick part of a build: unpack a base, lay cod over it, try the result, and write it in a provider's format. */
#pragma once

#include "builder/source.h"

struct cod_stage {
	const struct cod_image_kind *kind;
	const struct cod_layer *layer;
	const char *base;
	const char *scratch; /* from cod_userns_make_folder() */
	time_t epoch;        /* no file in the image is newer */
};

const char *cod_format_extension(enum cod_image_format format);
/* Writes the file @path, and lists the packages in it as an object of versions by name. */
bool cod_stage_build(const struct cod_stage *stage, const char *path, json_t **ret_packages, struct cod_error *err);
