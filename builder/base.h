/* The base of an image: Debian and its packages as a tar file. It is the slow part, and is cached by its inputs. */
#pragma once

#include "builder/source.h"
#include "cluster/image.h"

bool cod_base_check_tools(struct cod_error *err);
/* Names the base that @recipe needs for @kind. cod's own programs have no part in it. */
bool cod_base_key(const struct cod_recipe *recipe, const struct cod_image_kind *kind, char ret_key[COD_SHA256_HEX],
                  struct cod_error *err);
char *cod_base_path(const char *key);
/* Runs mmdebstrap, with the empty folder @scratch to work in. */
bool cod_base_build(const struct cod_recipe *recipe, const struct cod_image_kind *kind, const char *key,
                    const char *scratch, struct cod_error *err);
/* Removes the bases that none of @images was made from. */
bool cod_bases_prune(const struct cod_images *images, struct cod_error *err);
