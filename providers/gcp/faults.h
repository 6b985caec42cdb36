/* Google's errors, which come in three shapes: an API's, an operation's and the token service's. */
#pragma once

#include "providers/cloud/api.h"

/* GCP has no code of its own for a machine whose service account it does not know, so such a fault gets this one. */
#define COD_GCP_UNKNOWN_SERVICE_ACCOUNT "serviceAccountNotFound"

void cod_gcp_classify(const struct cod_http_reply *reply, struct cod_fault *ret);
/* Reads @error, a "code" and a "message" from an operation or a group, into the empty *@ret. */
void cod_gcp_classify_error(const json_t *error, struct cod_fault *ret);
