/* Where on AWS, by the user's flags, environment and ~/.aws. */
#pragma once

#include "providers/aws/state.h"

bool cod_aws_locate(struct cod_account *account, struct cod_error *err);
/* The URL that replaces AWS's own for the service with this @id, such as "auto_scaling"; *@ret_url may be NULL. */
bool cod_aws_endpoint(const struct cod_account *account, const char *id, const char **ret_url, struct cod_error *err);
