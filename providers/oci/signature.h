/* OCI's request signature. */
#pragma once

#include "providers/cloud/api.h"

/* As a request's service, this leaves its body out of the signature. Only uploads may do so. */
#define COD_OCI_UNSIGNED_BODY "upload"
/* This leaves the host out, as the token service expects. */
#define COD_OCI_UNSIGNED_HOST "federation"

/* Adds the signature of @request, whose body must be JSON if it is signed, and the headers that it covers. */
bool cod_oci_sign(const struct cod_api_request *request, const char *key_id, const char *key_pem,
                  struct cod_strings *headers, struct cod_error *err);
