/* Where on AWS, by the user's flags, environment and ~/.aws. */
#pragma once

#include "providers/cloud/driver.h"

bool cod_aws_locate(struct cod_account *account, struct cod_error *err);

/* A variable of the environment, or NULL if it is unset or empty. */
const char *cod_aws_variable(const char *name);
const char *cod_aws_profile_name(const struct cod_account *account);
/* The profile's keys, those of the credentials file over those of the config file; NULL if neither has it. */
json_t *cod_aws_profile(const struct cod_account *account);
/* The URL that replaces AWS's own for the service with this @id, such as "auto_scaling"; *@ret_url may be NULL. */
bool cod_aws_override(const struct cod_account *account, const char *id, const char **ret_url, struct cod_error *err);
