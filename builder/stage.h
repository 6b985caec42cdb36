/* The quick part of a build: unpack a base, lay cod over it, try the result, and write it in a provider's format. */
#pragma once

#include "builder/source.h"
#include "builder/build_root.h"

#define COD_STAGE_FILE "image"

struct cod_stage {
	const struct cod_image_kind *kind;
	const struct cod_layer *layer;
	const char *base;
	const char *scratch; /* from cod_userns_make_folder() */
	struct cod_build_root shop;
};

/* Writes COD_STAGE_FILE in the scratch folder, and lists the packages in it as an object of versions by name. */
bool cod_stage_build(const struct cod_stage *stage, json_t **ret_packages, struct cod_error *err);
