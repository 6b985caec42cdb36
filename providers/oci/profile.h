/* What the user has told Oracle's own tools, in their variables and files. */
#pragma once

#include "providers/cloud/account.h"

/* A text is NULL if it is not set. */
struct cod_oci_profile {
	char *region, *tenancy, *compartment;
	char *auth; /* the kind of credential */
	char *user, *fingerprint, *security_token_file;
	char *key_file, *key_content, *pass_phrase;
};

COD_DEFINE_CLEAR(cod_oci_profile)

char *cod_oci_config_path(void);
/* Reads one of those files, whatever its line ends. */
bool cod_oci_read_text(const char *path, char **ret_text, struct cod_error *err);
/* The keys of the chosen profile over those of [DEFAULT], with the CLI's variables over both. */
bool cod_oci_read_profile(const struct cod_account *account, struct cod_oci_profile *ret, struct cod_error *err);
