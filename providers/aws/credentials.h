#pragma once

#include "providers/aws/state.h"

/* Sets the keys in the account's state. */
bool cod_aws_log_in(struct cod_account *account, struct cod_error *err);
