/* How the admin user gets in, beyond the key that cod makes. */
#pragma once

#include "common/json.h"

bool cod_admin_check_keys(const json_t *keys, struct cod_error *err);

bool cod_admin_hash_password(const char *password, json_t **ret_hash, struct cod_error *err);
bool cod_admin_hash_is_valid(const char *hash);
