#pragma once

#include "providers/cloud/driver.h"

/* Sets "key_id", "secret" and "token", which may be "", in account->session. */
bool cod_aws_log_in(struct cod_account *account, struct cod_error *err);
