/* gcloud's configurations, and Google's credentials files. */
#pragma once

#include "providers/gcp/state.h"

/* What cod takes from one of gcloud's configurations. A text is NULL if it is not set there. */
struct cod_gcp_profile {
	char *project, *region, *zone;
};

void cod_gcp_profile_clear(struct cod_gcp_profile *profile);
/* Reads the configuration that --profile names, or else the active one. */
bool cod_gcp_read_profile(const struct cod_account *account, struct cod_gcp_profile *ret, struct cod_error *err);

/* The credentials file that applies, or NULL. */
char *cod_gcp_key_path(const struct cod_account *account);
bool cod_gcp_read_key(const char *path, json_t **ret, struct cod_error *err);
