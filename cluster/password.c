#include "cluster/admin.h"

#include "cluster/ssh_keys.h"

#include <crypt.h>

bool cod_admin_check_keys(const json_t *keys, struct cod_error *err)
{
	return cod_ssh_keys_check(keys, err);
}

bool cod_admin_hash_password(const char *password, json_t **ret_hash, struct cod_error *err)
{
	const char *salt = crypt_gensalt("$y$", 0, NULL, 0), *hash = salt && *password ? crypt(password, salt) : NULL;
	if (!cod_admin_hash_is_valid(hash))
		return cod_fail_usage(err, "use a password of 1 to %d bytes", CRYPT_MAX_PASSPHRASE_SIZE - 1);
	*ret_hash = json_string(hash);
	return true;
}

bool cod_admin_hash_is_valid(const char *hash)
{
	return cod_matches(hash, "\\$[A-Za-z0-9./$=]+");
}
