/* Making and comparing recipes. */
#pragma once

#include "cluster/image.h"
#include "common/cli.h"

/* Adds to @recipe what the flags of `cod-image build` and SOURCE_DATE_EPOCH say. */
bool cod_recipe_from_flags(const struct cod_arguments *arguments, struct cod_recipe *recipe, struct cod_error *err);
/* The same for SOURCE_DATE_EPOCH alone. */
bool cod_recipe_read_epoch(struct cod_recipe *recipe, struct cod_error *err);
/* Whether the flags say what is to be installed, and so describe the whole image. */
bool cod_recipe_is_given(const struct cod_arguments *arguments);

/* Whether two recipes have the same features, packages and scripts, whatever their mirrors and epochs. */
bool cod_recipes_install_the_same(const struct cod_recipe *a, const struct cod_recipe *b);
/* What @old has and @new lacks, in words; NULL if there is nothing. */
char *cod_recipe_losses(const struct cod_recipe *old, const struct cod_recipe *new);
