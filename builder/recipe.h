/*
 * A recipe is what a user asked an image to be: {"packages": [...], "scripts": [{"name", "base64"}], "mirror",
 * "epoch"}. The manifest keeps it, so that the image can be made again when cod's own programs change.
 */
#pragma once

#include "common/json.h"

/* From the flags of `cod-image build` and SOURCE_DATE_EPOCH. */
bool cod_recipe_from_flags(const json_t *flags, json_t **ret, struct cod_error *err);
