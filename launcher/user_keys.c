#include "launcher/user_keys.h"

#include "cluster/ssh_keys.h"
#include "common/process.h"

static const char *bare(const json_t *key)
{
	return cod_ssh_key_without_options(json_string_value(key) ?: "");
}

json_t *cod_keys_find(const json_t *keys, const json_t *key)
{
	cod_json_each (other, keys)
		if (cod_equal(bare(other), bare(key)))
			return other;
	return NULL;
}

void cod_keys_put(json_t *keys, json_t *key)
{
	cod_json_each (other, keys) {
		if (cod_equal(bare(other), bare(key))) {
			json_array_set(keys, other_index, key);
			return;
		}
	}
	json_array_append(keys, key);
}

/* A key that ssh-keygen does not take is shown as it is. */
static char *fingerprint(const json_t *key)
{
	cod_autofree char *line = cod_format("%s\n", bare(key)), *output = NULL;
	cod_autoclose int input = -1;
	struct cod_error err;
	if (cod_process_input(line, &input, &err))
		cod_process_run(
			&(struct cod_command){ .argv = COD_ARGV("ssh-keygen", "-l", "-f", "-"), .input = input },
			&output, &err);
	const char *hash = output ? strstr(output, "SHA256:") : NULL;
	return hash ? cod_format("%.*s", (int)strcspn(hash, " \n"), hash) : cod_copy(bare(key));
}

char *cod_keys_fingerprints(const json_t *keys, const json_t *others)
{
	char *list = NULL;
	cod_json_each (key, keys) {
		if (cod_keys_find(others, key))
			continue;
		cod_autofree char *item = fingerprint(key);
		cod_append_item(&list, ", ", item);
	}
	return list;
}
