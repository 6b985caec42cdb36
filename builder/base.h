/* The base of an image: Debian and its packages as a tar file. It is the slow part, and is cached by its inputs. */
#pragma once

#include "builder/source.h"

bool cod_base_check_tools(struct cod_error *err);
/* Names the base that @recipe needs for @kind. cod's own programs have no part in it. */
bool cod_base_key(const json_t *recipe, const struct cod_image_kind *kind, char ret_key[COD_SHA256_HEX],
                  struct cod_error *err);
char *cod_base_path(const char *key);
/* Runs mmdebstrap, with the empty folder @scratch to work in. */
bool cod_base_build(const json_t *recipe, const struct cod_image_kind *kind, const char *key, const char *scratch,
                    struct cod_error *err);
/* Removes the bases that none of @manifests was made from. */
bool cod_bases_prune(const json_t *manifests, struct cod_error *err);
