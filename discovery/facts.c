#include "discovery/facts.h"

#include "cluster/identifiers.h"
#include "common/crypto.h"

void cod_facts_free(struct cod_facts *facts)
{
	free(cod_take(facts->instance));
	cod_bytes_free(&facts->user_data);
	cod_strings_free(&facts->ssh_keys);
}

void cod_facts_add_keys(struct cod_facts *facts, const char *lines)
{
	cod_autofree char *copy = cod_copy(lines);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		cod_printable(cod_trim(line));
		if (cod_ssh_key_is_valid(line))
			cod_strings_add_once(&facts->ssh_keys, line);
	}
}

bool cod_facts_decode_user_data(struct cod_facts *facts, const char *base64, struct cod_error *err)
{
	if (!cod_unbase64(base64, &facts->user_data, err))
		return cod_fail_within(err, "the user-data");
	return true;
}
