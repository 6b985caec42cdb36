/* Where on Google Cloud cod works, and as whom. */
#pragma once

#include "providers/cloud/driver.h"

#define COD_GCP_PROJECT_PATTERN "[a-z0-9][a-z0-9.:-]{0,127}"
#define COD_GCP_URL_PATTERN "https?://[][A-Za-z0-9.:-]+(/[A-Za-z0-9._/-]*)?"

/* NULL for a variable that is empty, too. */
static inline const char *cod_gcp_variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

/* The properties of gcloud's configuration @profile, or of its active one, by "section/name". */
bool cod_gcp_read_properties(const char *profile, json_t **ret, struct cod_error *err);
/* The credentials file that applies, if any. */
char *cod_gcp_key_path(const struct cod_account *account);
bool cod_gcp_read_key(const char *path, json_t **ret, struct cod_error *err);

/* It also notes each service's URL in the session, such as "compute_url"; "token_url" only if that is overridden. */
bool cod_gcp_locate(struct cod_account *account, struct cod_error *err);
bool cod_gcp_log_in(struct cod_account *account, struct cod_error *err);
bool cod_gcp_authorise(struct cod_account *account, const struct cod_api_request *request, struct cod_strings *headers,
                       struct cod_error *err);
