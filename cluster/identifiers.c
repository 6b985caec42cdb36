#include "cluster/identifiers.h"

#include "cluster/options.h"
#include "cluster/protocol.h"

static bool is_between(char c, char first, char last)
{
	return c >= first && c <= last;
}

/* This uses no regular expression, since it runs for every join, and compiling one costs more than the join does. */
static bool is_made_of(const char *text, size_t length, const char *punctuation)
{
	for (size_t i = 0; i < length; i++) {
		char c = text[i];
		bool is_letter = is_between(c, 'a', 'z') || is_between(c, 'A', 'Z');
		if (!is_letter && !is_between(c, '0', '9') && !strchr(punctuation, c))
			return false;
	}
	return length > 0;
}

bool cod_name_is_of_group(const char *name, const char *group)
{
	const char *suffix = cod_after(name, group);
	if (!suffix || suffix[0] != '-' || suffix[1] < '1')
		return false;

	int64_t number;
	return cod_parse_integer(suffix + 1, 1, COD_NODES_MAX, &number);
}

bool cod_instance_is_valid(const char *instance)
{
	if (cod_is_empty(instance))
		return false;

	size_t length = strlen(instance);
	return length <= COD_INSTANCE_MAX && is_made_of(instance, 1, "") && is_made_of(instance, length, "._-");
}

bool cod_ssh_key_is_valid(const char *line)
{
	if (!line || strpbrk(line, "\r\n"))
		return false;
	if (!cod_after(line, "ssh-") && !cod_after(line, "ecdsa-") && !cod_after(line, "sk-"))
		return false;

	const char *space = strchr(line, ' ');
	if (!space)
		return false;

	const char *key = space + 1;
	return is_made_of(line, (size_t)(space - line), "@.-") && is_made_of(key, strcspn(key, " "), "+/=");
}
