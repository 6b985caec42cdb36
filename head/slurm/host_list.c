#include "head/slurm/host_list.h"

#include "cluster/protocol.h"

#define DIGITS "0123456789"
#define DIGITS_MAX 18
#define HOSTS_MAX 65536 /* as MaxNodeCount */

/* Reads 7 or 1-3, and returns what follows; NULL if there is neither. */
static const char *read_numbers(const char *text, struct cod_host_range *range)
{
	size_t digits = strspn(text, DIGITS);
	if (digits == 0 || digits > DIGITS_MAX)
		return NULL;

	range->digits = (int)digits;
	range->first = range->last = strtoll(text, NULL, 10);
	text += digits;
	if (*text != '-')
		return text;

	digits = strspn(++text, DIGITS);
	if (digits == 0 || digits > DIGITS_MAX)
		return NULL;

	range->last = strtoll(text, NULL, 10);
	return range->last >= range->first ? text + digits : NULL;
}

void cod_host_list_walk(const char *list, void (*visit)(const struct cod_host_range *range, void *context),
                        void *context)
{
	int64_t hosts = 0;
	for (const char *at = list; *at; at += strspn(at, "],")) {
		char prefix[COD_NODE_NAME_MAX + 1];
		size_t length = strcspn(at, "[,");
		snprintf(prefix, sizeof(prefix), "%.*s", (int)length, at);
		at += length;

		struct cod_host_range range = { .prefix = prefix };
		if (*at != '[') {
			visit(&range, context);
			continue;
		}

		do {
			at = read_numbers(at + 1, &range);
			hosts += at ? range.last - range.first + 1 : 0;
			if (!at || hosts > HOSTS_MAX)
				return;
			visit(&range, context);
		} while (*at == ',');
	}
}
