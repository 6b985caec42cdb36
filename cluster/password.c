#include "cluster/password.h"

#include "common/text.h"

#include <crypt.h>

bool cod_password_hash(const char *password, char **ret_hash, struct cod_error *err)
{
	const char *salt = crypt_gensalt("$y$", 0, NULL, 0);
	const char *hash = salt && *password ? crypt(password, salt) : NULL;
	if (!cod_password_hash_is_valid(hash))
		return cod_fail_usage(err, "use a password of 1 to %d bytes", CRYPT_MAX_PASSPHRASE_SIZE - 1);

	*ret_hash = cod_copy(hash);
	return true;
}

bool cod_password_hash_is_valid(const char *hash)
{
	return cod_matches(hash, "\\$[A-Za-z0-9./$=]+");
}
