/* The user's profile in ~/.aws. */
#pragma once

#include "providers/aws/state.h"

COD_DEFINE_CLEAR(cod_aws_profile)

const char *cod_aws_profile_name(const struct cod_account *account);
/* Fills the empty *@ret. It is no error if there is no such profile. */
bool cod_aws_profile_load(const char *name, struct cod_aws_profile *ret, struct cod_error *err);
