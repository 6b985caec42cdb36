/* The image store: a folder for each image, with its manifest and a file for each provider. */
#pragma once

#include "common/json.h"

#define COD_MANIFEST_VERSION 1
#define COD_DEFAULT_IMAGE "default"
#define COD_MANIFEST_FILE "manifest.json"

char *cod_image_folder(const char *name);
/* Fails with ENOENT if there is no such image. Each entry of "files" gains its absolute "path". */
bool cod_image_load(const char *name, json_t **ret_manifest, struct cod_error *err);
bool cod_image_store(const json_t *manifest, struct cod_error *err);
/* The manifests of all images, by name. */
bool cod_image_load_all(json_t **ret_manifests, struct cod_error *err);

/* The entry of "files" for @provider, or NULL. */
json_t *cod_image_file(const json_t *manifest, const char *provider);
/* Whether a file of any of @manifests has @text as its @key. */
bool cod_image_any_file(const json_t *manifests, const char *key, const char *text);
