/* Every kind of credential ends as the session's "key_id" and its private "key", in PEM. */
#pragma once

#include "providers/cloud/api.h"

#define COD_OCI_TOKEN_PATTERN "[A-Za-z0-9_.=+/-]+"

bool cod_oci_log_in(struct cod_account *account, struct cod_error *err);
/* Trades this machine's certificate for a token. Fails with ENOKEY unless the machine is one of OCI's. */
bool cod_oci_log_in_as_instance(struct cod_account *account, struct cod_error *err);
bool cod_oci_authorise(struct cod_account *account, const struct cod_api_request *request, struct cod_strings *headers,
                       struct cod_error *err);
