#include "cluster/key_list.h"

#include "cluster/ssh_keys.h"
#include "common/process.h"

static char **find(const struct cod_strings *keys, const char *key)
{
	cod_each (other, *keys)
		if (cod_equal(cod_ssh_key_without_options(*other), cod_ssh_key_without_options(key)))
			return other;
	return NULL;
}

const char *cod_keys_find(const struct cod_strings *keys, const char *key)
{
	char **found = find(keys, key);
	return found ? *found : NULL;
}

void cod_keys_put(struct cod_strings *keys, const char *key)
{
	char **same = find(keys, key);
	if (same)
		cod_set_text(same, key);
	else
		cod_strings_add(keys, key);
}

/* A key that ssh-keygen does not take is shown as it is. */
static char *fingerprint(const char *key)
{
	const char *bare = cod_ssh_key_without_options(key);
	cod_autofree char *line = cod_format("%s\n", bare);
	cod_autoclose int input = -1;
	struct cod_error ignored;
	if (!cod_process_input(line, &input, &ignored))
		return cod_copy(bare);

	struct cod_command command = { .argv = COD_ARGV("ssh-keygen", "-l", "-f", "-"), .input = input };
	cod_autofree char *output = NULL;
	cod_process_run(&command, &output, &ignored);
	const char *hash = strstr(output ?: "", "SHA256:");
	return hash ? cod_format("%.*s", (int)strcspn(hash, " \n"), hash) : cod_copy(bare);
}

char *cod_keys_fingerprints(const struct cod_strings *keys, const struct cod_strings *others)
{
	char *list = NULL;
	cod_each (key, *keys) {
		if (cod_keys_find(others, *key))
			continue;
		cod_autofree char *item = fingerprint(*key);
		cod_append_item(&list, ", ", item);
	}
	return list;
}
