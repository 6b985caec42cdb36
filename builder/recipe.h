/*
 * A recipe is what a user asked an image to be: {"packages": [...], "scripts": [{"name", "base64"}], "mirror",
 * "epoch"}. The manifest keeps it, so that the image can be made again when cod's own programs change.
 */
#pragma once

#include "common/json.h"

/* From the flags of `cod-image build` and SOURCE_DATE_EPOCH. */
bool cod_recipe_from_flags(const json_t *flags, json_t **ret, struct cod_error *err);
/* Whether @flags say what is to be installed, and so describe the whole image. */
bool cod_recipe_is_given(const json_t *flags);
/* Whether two recipes have the same features, packages and scripts, whatever their mirrors and epochs. */
bool cod_recipes_install_the_same(const json_t *a, const json_t *b);
/* What @old has and @new lacks, in words; NULL if there is nothing. */
char *cod_recipe_losses(const json_t *old, const json_t *new);
