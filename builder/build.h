/* Changes to the image store. They take turns, and an image changes all at once or not at all. */
#pragma once

#include "providers/provider.h"

struct cod_build {
	const char *name;
	json_t *recipe;
	const struct cod_provider *const *providers; /* ends with NULL */
	bool fresh;                                  /* download the packages again */
	bool replaces; /* the recipe may take the place of one that installs something else */
};

/* Makes whichever of the image's files are missing or out of date. */
bool cod_build_image(const struct cod_build *build, json_t **ret_manifest, struct cod_error *err);
/* The same by the recipe that the image has, if there is one. Of @build's, only a mirror and an epoch then count. */
bool cod_rebuild_image(const struct cod_build *build, json_t **ret_manifest, struct cod_error *err);
/* The same for one provider, by the recipe that the image has. */
bool cod_refresh_image(const struct cod_provider *provider, const char *asked, const json_t *features,
                       json_t **ret_manifest, struct cod_error *err);
bool cod_delete_image(const char *name, struct cod_error *err);
