#include "discovery/facts.h"

#include "cluster/protocol.h"
#include "common/crypto.h"

void cod_facts_free(struct cod_facts *facts)
{
	free(cod_take(facts->instance));
	cod_bytes_free(&facts->user_data);
	json_decref(cod_take(facts->ssh_keys));
}

void cod_facts_add_keys(struct cod_facts *facts, const char *lines)
{
	cod_autofree char *copy = cod_copy(lines);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		cod_printable(cod_trim(line));
		if (!cod_ssh_key_is_valid(line) || cod_json_contains(facts->ssh_keys, line))
			continue;
		facts->ssh_keys = facts->ssh_keys ?: json_array();
		json_array_append_new(facts->ssh_keys, json_string(line));
	}
}

bool cod_facts_decode_user_data(struct cod_facts *facts, const char *base64, struct cod_error *err)
{
	return cod_unbase64(base64, &facts->user_data, err) || cod_fail_within(err, "the user-data");
}
