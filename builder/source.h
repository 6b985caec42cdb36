/* The data under images/, which is installed beside the programs, and cod's own programs for the machines. */
#pragma once

#include "common/crypto.h"
#include "providers/provider.h"

char *cod_source_path(const char *name);
bool cod_source_read_list(const char *path, struct cod_strings *packages, struct cod_error *err);
/* Adds the packages that @kind lists. */
bool cod_source_packages(const struct cod_image_kind *kind, struct cod_strings *packages, struct cod_error *err);

struct cod_overlay_file {
	char *path; /* relative to the root */
	mode_t mode;
	struct cod_bytes content; /* or a link's target */
};

/* cod's layers and programs, which go on top of the packages. They are held in memory, as the namespace that applies
 * them cannot read the source. */
struct cod_overlay {
	struct cod_overlay_file *items;
	size_t count;
};

/* The programs that machines run, by their paths in an image. Ends with NULL. */
extern const char *const cod_embedded_programs[];

bool cod_overlay_load(const struct cod_image_kind *kind, struct cod_overlay *ret, struct cod_error *err);
void cod_overlay_digest(const struct cod_overlay *layer, EVP_MD_CTX *digest);
/* Writes it over the working folder. */
bool cod_overlay_apply(const struct cod_overlay *layer, struct cod_error *err);
void cod_overlay_free(struct cod_overlay *layer);
