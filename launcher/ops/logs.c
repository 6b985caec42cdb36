#include "launcher/ops/logs.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/status.h"

#define FOLLOW_MIN_MS 500
#define OVERLAP 512

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_logs, instance, "instance", .always = true),
	COD_FIELD(struct cod_logs, console, "console", .always = true),
	COD_FIELD(struct cod_logs, name, "name"),
	COD_FIELD(struct cod_logs, kept_at, "kept_at"),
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

/* @except may be NULL. */
static bool fetch_kept(struct cod_logs_reader *reader, const char *node, const char *except, struct cod_error *err)
{
	struct cod_node_log_request request = { .node = (char *)node, .except = (char *)except };
	return cod_head_call(&reader->remote, &cod_route_node_log, &request, &reader->kept, err);
}

/* The caller has a better error to give, if the head has nothing either. */
static bool has_kept(struct cod_logs_reader *reader, const char *node)
{
	return reader->is_node && fetch_kept(reader, node, NULL, &(struct cod_error){ 0 });
}

static bool open_previous(struct cod_logs_reader *reader, const char *wanted, struct cod_error *err)
{
	cod_auto(cod_node_status, node);
	if (cod_status_find_node(&reader->remote, wanted, &node, err))
		return fetch_kept(reader, node.name ?: wanted, node.instance, err);
	return err->kind == COD_ERROR_NOT_FOUND && fetch_kept(reader, wanted, NULL, err);
}

bool cod_logs_open(const struct cod_logs_request *request, struct cod_logs_reader *ret, struct cod_error *err)
{
	const char *wanted = cod_equal(request->node, COD_HEAD_NAME) ? NULL : request->node;
	if (request->previous && !wanted)
		return cod_fail_usage(err, "--previous needs --node with the name of a node");

	ret->lines = request->lines;
	ret->is_node = wanted;
	if (!cod_remote_open(&request->target, false, &ret->remote, err))
		return false;
	if (request->previous)
		return open_previous(ret, wanted, err);

	/* The provider's list comes first, as a machine that is off, or never joined, is the one most wanted. */
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(&ret->remote, &machines, err))
		return false;

	const struct cod_machine *machine =
		wanted ? cod_machines_find(&machines, wanted) : cod_machines_head(&machines);
	if (machine) {
		ret->instance = cod_copy(machine->instance);
		return true;
	}
	if (!find_unlisted(&ret->remote, wanted, &ret->instance, err))
		return err->kind == COD_ERROR_NOT_FOUND && has_kept(ret, wanted);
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

static bool give_kept(const struct cod_logs_reader *reader, struct cod_logs *ret)
{
	const struct cod_node_log *kept = &reader->kept;
	cod_autofree char *text = cod_printable(cod_format("%s\n", kept->text));
	ret->instance = cod_printable(cod_copy(kept->instance));
	ret->console = cod_copy(cod_last_lines(text, reader->lines));
	ret->name = cod_printable(cod_copy(kept->name));
	ret->kept_at = cod_printable(cod_copy(kept->time));
	return true;
}

bool cod_logs_read(struct cod_logs_reader *reader, struct cod_logs *ret, struct cod_error *err)
{
	if (reader->kept.text)
		return give_kept(reader, ret);

	/* The provider has no console for a machine that has gone or is not its own, and some have none for one that is
	 * off. */
	cod_autofree char *text = NULL;
	bool is_read = reader->remote.provider->console(reader->remote.cluster, reader->instance, &text, err);
	bool is_lacking = is_read ? !*text : !cod_interrupted();
	if (is_lacking && !reader->seen && has_kept(reader, reader->instance))
		return give_kept(reader, ret);
	if (!is_read)
		return false;
	cod_printable(text);

	ret->instance = cod_copy(reader->instance);
	ret->console = cod_copy(reader->seen ? unseen(reader->seen, text) : cod_last_lines(text, reader->lines));
	free(reader->seen);
	reader->seen = cod_take(text);
	return true;
}

bool cod_logs_wait(const struct cod_logs_reader *reader)
{
	if (reader->kept.text)
		return false;
	return cod_sleep(cod_max(cod_provider_poll_ms(reader->remote.provider->groups), FOLLOW_MIN_MS));
}

void cod_logs_close(struct cod_logs_reader *reader)
{
	cod_remote_close(&reader->remote);
	free(reader->instance);
	free(reader->seen);
	cod_node_log_clear(&reader->kept);
}
