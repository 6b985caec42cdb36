#include "cluster/protocol.h"

#include "cluster/options.h"

static const char *const phase_names[] = {
	[COD_PHASE_PREPARING] = "preparing", [COD_PHASE_PREPARED] = "prepared",   [COD_PHASE_RUNNING] = "running",
	[COD_PHASE_FAILED] = "failed",       [COD_PHASE_REBOOTING] = "rebooting",
};

const char *cod_phase_name(enum cod_phase phase)
{
	return phase_names[phase];
}

bool cod_phase_parse(const char *name, enum cod_phase *ret)
{
	for (size_t i = 0; i < COD_COUNT(phase_names); i++) {
		if (cod_equal(name, phase_names[i])) {
			*ret = (enum cod_phase)i;
			return true;
		}
	}
	return false;
}

/* Not a regular expression: these run for every join, and compiling one costs more than the join does. */
static bool made_of(const char *text, size_t length, const char *punctuation)
{
	for (size_t i = 0; i < length; i++) {
		char c = text[i];
		if (!((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
		      strchr(punctuation, c)))
			return false;
	}
	return length > 0;
}

bool cod_name_is_of_group(const char *name, const char *group)
{
	const char *suffix = cod_after(name, group);
	int64_t number;
	return suffix && suffix[0] == '-' && suffix[1] >= '1' &&
	       cod_parse_integer(suffix + 1, 1, COD_NODES_MAX, &number);
}

bool cod_instance_is_valid(const char *instance)
{
	size_t length = strlen(instance);
	return length <= COD_INSTANCE_MAX && made_of(instance, 1, "") && made_of(instance, length, "._-");
}

bool cod_ssh_key_is_valid(const char *line)
{
	const char *key = strchr(line, ' ');
	return key && (cod_after(line, "ssh-") || cod_after(line, "ecdsa-") || cod_after(line, "sk-")) &&
	       made_of(line, (size_t)(key - line), "@.-") && made_of(key + 1, strcspn(key + 1, " "), "+/=") &&
	       !strpbrk(line, "\r\n");
}
