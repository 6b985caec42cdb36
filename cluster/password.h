/* The admin's password on the serial console. Only its crypt hash is kept. */
#pragma once

#include "common/error.h"

bool cod_password_hash(const char *password, char **ret_hash, struct cod_error *err);
bool cod_password_hash_is_valid(const char *hash);
