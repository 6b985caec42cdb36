/* Signature Version 4. libcurl has its own, but before 8.10 that misorders the headers of a block's upload. */
#pragma once

#include "providers/cloud/api.h"

/* A request with this header has a checksum of its own, and is not hashed again. */
#define COD_AWS_UNSIGNED_PAYLOAD "X-Amz-Content-SHA256: UNSIGNED-PAYLOAD"

/* The request's service is "REGION/NAME". Its URL has no query, and a path that needs no escapes. */
bool cod_aws_sign(struct cod_account *account, const struct cod_api_request *request, struct cod_strings *headers,
                  struct cod_error *err);
