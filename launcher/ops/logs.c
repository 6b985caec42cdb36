#include "launcher/ops/logs.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "launcher/ops/status.h"

#define FOLLOW_MIN_MS 500
#define OVERLAP 512

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_logs, instance, "instance", .always = true),
	COD_FIELD(struct cod_logs, console, "console", .always = true),
	{ 0 },
};

const struct cod_schema cod_logs_schema = { .size = sizeof(struct cod_logs), .fields = fields };

static bool find_unlisted(const struct cod_remote *remote, const char *wanted, char **ret, struct cod_error *err)
{
	if (!wanted) {
		cod_auto(cod_machine, head);
		if (!cod_remote_head(remote, &head, err))
			return false;
		*ret = cod_take(head.instance);
		return true;
	}

	cod_auto(cod_node_status, node);
	if (!cod_status_find_node(remote, wanted, &node, err))
		return false;
	*ret = cod_take(node.instance);
	return true;
}

bool cod_logs_open(const struct cod_logs_request *request, struct cod_logs_reader *ret, struct cod_error *err)
{
	ret->lines = request->lines;
	if (!cod_remote_open(&request->target, false, &ret->remote, err))
		return false;

	/* The provider's list comes first, as a machine that is off, or never joined, is the one most wanted. */
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(&ret->remote, &machines, err))
		return false;

	const char *wanted = cod_equal(request->node, COD_HEAD_NAME) ? NULL : request->node;
	const struct cod_machine *machine =
		wanted ? cod_machines_find(&machines, wanted) : cod_machines_head(&machines);
	if (!machine)
		return find_unlisted(&ret->remote, wanted, &ret->instance, err);

	ret->instance = cod_copy(machine->instance);
	return true;
}

/* A console is a moving window, so what is new starts after the end of what was seen before. */
static const char *unseen(const char *seen, const char *text)
{
	const char *rest = cod_after(text, seen);
	if (rest)
		return rest;

	size_t length = strlen(seen);
	const char *overlap = seen + (length > OVERLAP ? length - OVERLAP : 0);
	const char *found = strstr(text, overlap);
	return found ? found + strlen(overlap) : text;
}

bool cod_logs_read(struct cod_logs_reader *reader, struct cod_logs *ret, struct cod_error *err)
{
	char *text;
	if (!reader->remote.provider->console(reader->remote.cluster, reader->instance, &text, err))
		return false;
	cod_printable(text);

	ret->instance = cod_copy(reader->instance);
	ret->console = cod_copy(reader->seen ? unseen(reader->seen, text) : cod_last_lines(text, reader->lines));
	free(reader->seen);
	reader->seen = text;
	return true;
}

bool cod_logs_wait(const struct cod_logs_reader *reader)
{
	return cod_sleep(cod_max(cod_provider_poll_ms(reader->remote.provider->groups), FOLLOW_MIN_MS));
}

void cod_logs_close(struct cod_logs_reader *reader)
{
	cod_remote_close(&reader->remote);
	free(reader->instance);
	free(reader->seen);
}
