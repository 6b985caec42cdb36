/* The identity that OCI gives to each of its machines. */
#pragma once

#include "providers/cloud/account.h"

/* Trades this machine's certificate for a token. Fails with COD_ERROR_NO_CREDENTIALS unless the machine is OCI's. */
bool cod_oci_log_in_as_instance(struct cod_account *account, struct cod_error *err);
