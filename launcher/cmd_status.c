/* cod list and cod status. */
#include "common/progress.h"
#include "common/table.h"
#include "launcher/commands.h"
#include "launcher/homes.h"
#include "launcher/status.h"

#define EVENTS_SHOWN 10

/* What is known without asking its provider. @remote is NULL if even the record cannot be read. */
static json_t *bare_row(const char *name, const struct cod_remote *remote, const char *state)
{
	json_t *row = json_pack("{s:s, s:s}", "name", name, "state", state);
	if (remote) {
		cod_json_set_text(row, "id", remote->cluster->token.id);
		cod_json_set_text(row, "provider", remote->provider->name);
		json_object_set(row, "created", json_object_get(remote->cluster->record, "created"));
	}
	return row;
}

/* One cluster that cannot be read does not hide the others. */
static bool summarise(const char *name, const struct cod_remote *remote, json_t *rows, struct cod_error *err)
{
	json_t *status;
	if (remote && !cod_cluster_was_launched(remote->cluster)) {
		status = bare_row(name, remote, COD_STATE_NOT_LAUNCHED);
	} else if (remote && cod_status_read(remote, &status, err)) {
		const json_t *head = json_object_get(status, "head");
		long long nodes = (long long)json_array_size(json_object_get(status, "nodes"));
		bool orphaned = nodes > 0 && (!json_is_object(head) || cod_machine_is(head, "lost"));
		cod_json_set_integer(status, "nodes", nodes);
		cod_json_set_integer(status, "nodes_without_head", orphaned ? nodes : 0);
		if (orphaned)
			cod_note("Warning: cluster %s has %lld machine%s running%s with no head; run 'cod start %s' or "
			         "'cod stop %s'.",
			         name, nodes, cod_plural(nodes), remote->provider->service ? ", and billed," : "", name,
			         name);
		for (const char *const *detail = COD_ARGV("head", "groups", "events", "lost_jobs"); *detail; detail++)
			json_object_del(status, *detail);
	} else {
		status = bare_row(name, remote, !remote && err->kind == COD_ERROR_MALFORMED ? "damaged" : "unreachable");
		cod_json_set_text(status, "error", err->message);
		cod_note("%s: %s", name, err->message);
	}
	if (remote)
		cod_json_set_text(status, "damage", remote->cluster->damage);
	json_array_append_new(rows, status);
	return err->kind != COD_ERROR_INTERRUPTED;
}

static bool list_recorded(const struct cod_provider *only, json_t *rows, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings names = { 0 };
	cod_cluster_names(&names);
	for (size_t i = 0; i < names.count; i++) {
		cod_autoremote struct cod_remote remote = { 0 };
		bool opened = cod_remote_open_even_damaged(names.items[i], NULL, false, &remote, err);
		if ((!only || (opened && remote.provider == only)) &&
		    !summarise(names.items[i], opened ? &remote : NULL, rows, err))
			return false;
	}
	return true;
}

static bool list_unrecorded(const struct cod_provider *provider, json_t *rows, struct cod_error *err)
{
	json_auto_t *clusters = NULL;
	if (!provider->service->find_clusters(provider, NULL, &clusters, err))
		return false;
	cod_json_each (found, clusters) {
		const char *name = cod_json_text(found, "name"), *id = cod_json_text(found, "id");
		cod_autoremote struct cod_remote remote = { cod_cluster_without_record(name, id, provider->name),
			                                    provider };
		if (!cod_json_find(rows, "id", id) && !summarise(name, &remote, rows, err))
			return false;
	}
	return true;
}

static bool list_kept_homes(const char *only, json_t *rows, struct cod_error *err)
{
	json_auto_t *kept = json_array();
	if (!cod_homes_list(only, kept, err))
		return false;
	cod_json_each (home, kept)
		json_array_append_new(
			rows, json_pack("{s:O, s:O, s:O, s:s, s:i, s:O*}", "name", json_object_get(home, "name"), "id",
		                        json_object_get(home, "owner"), "provider", json_object_get(home, "provider"),
		                        "state", "home-kept", "nodes", 0, "home_gb", json_object_get(home, "size_gb")));
	return true;
}

static bool list(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *wanted = cod_flag_text(arguments, "provider");
	const struct cod_provider *only = NULL;
	json_auto_t *rows = json_array();
	if (!cod_access_from_flags(arguments->flags, err) || (wanted && !cod_provider_find(wanted, &only, err)) ||
	    !list_recorded(only, rows, err) || (only && only->service && !list_unrecorded(only, rows, err)) ||
	    !list_kept_homes(wanted, rows, err))
		return false;
	if (cod_flag_given(arguments, "json"))
		cod_json_print(rows);
	else if (json_array_size(rows) == 0)
		cod_note("There is no cluster; start one with 'cod-launch'.");
	else
		cod_table_print(rows, COD_ARGV("name", "provider", "state", "nodes", "id", "created"));
	return true;
}

static json_t *as_row(json_t *machine, bool with_timings)
{
	json_t *row = json_copy(machine), *value;
	cod_autofree char *phases = cod_copy("");
	const char *phase;
	int64_t total = 0;
	json_object_foreach (json_object_get(machine, "timings"), phase, value) {
		total += json_integer_value(value);
		cod_append(&phases, "%s%s %lld", *phases ? ", " : "", phase, json_integer_value(value));
	}
	cod_autofree char *boot = with_timings ? cod_format("%lld ms (%s)", (long long)total, phases)
	                                       : cod_format("%.1f s", (double)total / 1000);
	cod_json_set_text(row, "boot", *phases ? boot : NULL);
	json_object_set(row, "note", json_object_get(machine, "error") ?: json_object_get(machine, "reason"));
	return row;
}

static void print_groups(const json_t *groups)
{
	cod_json_each (group, groups) {
		printf("Group %s follows the queue, with %lld to %lld nodes.\n", cod_json_text(group, "name"),
		       (long long)cod_json_integer(group, "min_nodes"),
		       (long long)cod_json_integer(group, "max_nodes"));
		cod_autofree char *problem = cod_printable(cod_copy(cod_json_text(group, "problem")));
		if (*problem)
			printf("  It cannot now: %s\n", problem);
	}
}

static void print_spending(const json_t *status)
{
	const json_t *usage = json_object_get(status, "usage");
	long long minutes = (cod_json_integer(status, "stops_in_s") + 59) / 60;
	if (usage)
		printf("So far: %.2f node-hours, and %.2f hours of the head",
		       json_number_value(json_object_get(usage, "node_hours")),
		       json_number_value(json_object_get(usage, "head_hours")));
	if (json_object_get(usage, "dollars"))
		printf("; $%.2f for the machines, at list price", json_number_value(json_object_get(usage, "dollars")));
	if (usage)
		puts(".");
	if (json_object_get(status, "stops_in_s"))
		printf("It stops itself in %lld h %lld min.\n", minutes / 60, minutes % 60);
}

static void print_events(const json_t *events, size_t count)
{
	json_auto_t *rows = json_array();
	cod_json_each (event, events)
		if (event_index + count >= json_array_size(events))
			json_array_append(rows, event);
	if (json_array_size(rows) == 0)
		return;
	putchar('\n');
	cod_table_print(rows, COD_ARGV("time", "subject", "kind", "text"));
}

static void print_status(const json_t *status, bool with_timings)
{
	const json_t *nodes = json_object_get(status, "nodes");
	json_t *head = json_object_get(status, "head");
	printf("Cluster %s (%s) is %s, with %zu node%s.\n", cod_json_text(status, "name"),
	       cod_json_text(status, "provider"), cod_json_text(status, "state"), json_array_size(nodes),
	       cod_plural((int64_t)json_array_size(nodes)));
	cod_json_each (problem, json_object_get(status, "problems"))
		printf("Warning: %s\n", json_string_value(problem));
	print_groups(json_object_get(status, "groups"));
	print_spending(status);
	if (!json_is_object(head))
		return;
	json_auto_t *rows = json_pack("[o]", as_row(head, with_timings));
	cod_json_each (node, nodes)
		json_array_append_new(rows, as_row(node, with_timings));
	putchar('\n');
	cod_table_print(rows, COD_ARGV("name", "state", "group", "address", "instance", "boot", "note"));
}

static bool show_status(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	json_auto_t *status = NULL;
	if (!cod_remote_open_even_damaged(cod_named_cluster(arguments), arguments->flags, false, &remote, err) ||
	    !cod_status_read(&remote, &status, err))
		return false;
	cod_json_set_text(status, "damage", remote.cluster->damage);
	if (cod_flag_given(arguments, "json")) {
		cod_json_print(status);
		return true;
	}
	print_status(status, cod_flag_given(arguments, "timings"));
	print_events(json_object_get(status, "events"), cod_flag_given(arguments, "events") ? INT32_MAX : EVENTS_SHOWN);
	return true;
}

const struct cod_verb cod_list_verb = {
	.name = "list",
	.summary = "List your clusters",
	.examples = "  cod list\n"
		    "  cod list --provider aws --region eu-west-1\n",
	.flags = COD_FLAGS(COD_FLAG_CLOUD, COD_FLAG_JSON),
	COD_TAKES_ACCESS_FLAGS,
	.run = list,
};

const struct cod_verb cod_status_verb = {
	.name = "status",
	.usage = "[NAME]",
	.summary = "Show a cluster's machines, and what has happened lately",
	.examples = "  cod status\n"
		    "  cod status lab --timings\n",
	.flags = COD_FLAGS({ .name = "timings", .help = "show how long each phase of each boot took" },
	                   { .name = "events", .help = "show the last hundred events, not ten" }, COD_FLAG_CLOUD,
	                   COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = show_status,
};
