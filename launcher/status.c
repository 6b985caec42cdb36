#include "launcher/status.h"

#include "cluster/protocol.h"
#include "launcher/problems.h"

const char *cod_machine_label(const json_t *machine)
{
	return json_string_value(json_object_get(machine, "name")) ?: cod_json_text(machine, "instance");
}

bool cod_machine_is(const json_t *machine, const char *state)
{
	return cod_equal(cod_json_text(machine, "state"), state);
}

bool cod_head_is_current(const json_t *status)
{
	return json_object_get(status, "scheduling_paused");
}

static json_t *describe(const json_t *machine, const char *state)
{
	return json_pack("{s:n, s:s, s:s, s:O?, s:s, s:{}, s:O*}", "name", "instance",
	                 cod_json_text(machine, "instance"), "address", cod_json_text(machine, "address"), "group",
	                 json_object_get(machine, "group"), "state", state, "timings", "pid",
	                 json_object_get(machine, "pid"));
}

static int by_label(const json_t *first, const json_t *second)
{
	int unnamed = json_is_null(json_object_get(first, "name")) - json_is_null(json_object_get(second, "name"));
	return unnamed ?: strverscmp(cod_machine_label(first), cod_machine_label(second));
}

static json_t *merge_nodes(const json_t *machines, const json_t *roster)
{
	/* What the provider does not list has joined by itself, and only the head can speak for it. */
	json_auto_t *by_instance = json_object();
	cod_json_each (member, json_object_get(roster, "nodes"))
		json_object_set_new(by_instance, cod_json_text(member, "instance"), json_copy(member));
	cod_json_each (machine, machines) {
		const char *instance = cod_json_text(machine, "instance");
		json_t *node = json_object_get(by_instance, instance);
		if (node && cod_json_flag(machine, "running"))
			json_object_set(node, "pid", json_object_get(machine, "pid"));
		else if (node)
			cod_json_set_text(node, "state", "lost");
		else if (json_object_get(machine, "group") && cod_json_flag(machine, "running"))
			json_object_set_new(by_instance, instance, describe(machine, "booting"));
	}

	const char *instance;
	json_t *node, *nodes = json_array();
	json_object_foreach (by_instance, instance, node)
		json_array_append(nodes, node);
	cod_json_sort(nodes, by_label);
	return nodes;
}

static json_t *merge_head(const json_t *machine, const json_t *roster)
{
	if (!machine)
		return json_null();
	const json_t *boot = json_object_get(roster, "boot");
	json_t *failure = json_object_get(boot, "error") ?: json_object_get(roster, "daemon_failure");
	const char *state = !cod_json_flag(machine, "running") ? "lost"
	                    : failure                          ? "failed"
	                    : cod_json_flag(roster, "slurm_answers") && !cod_json_flag(roster, "opening") &&
	                                    !json_is_string(json_object_get(boot, "phase"))
	                            ? "idle"
	                            : "booting";
	json_t *head = describe(machine, state);
	json_object_set(head, "public_address", json_object_get(machine, "public_address"));
	cod_json_set_text(head, "name", COD_HEAD_NAME);
	json_object_set(head, "timings", json_object_get(boot, "timings"));
	json_object_set(head, "error", failure ?: json_object_get(roster, "error"));
	return head;
}

static const char *cluster_state(const char *recorded, const json_t *head, const json_t *nodes)
{
	bool head_is_on = json_is_object(head) && !cod_machine_is(head, "lost");
	if (cod_equal(recorded, "failed") || cod_machine_is(head, "failed"))
		return "failed";
	if (!head_is_on)
		return json_array_size(nodes) > 0 ? "unreachable" : "stopped";
	if (cod_equal(recorded, "starting") &&
	    (cod_machine_is(head, "booting") || cod_json_find(nodes, "state", "booting")))
		return "starting";
	return cod_machine_is(head, "idle") ? "running" : "unreachable";
}

json_t *cod_status_merge(const struct cod_cluster *cluster, const json_t *machines, const json_t *roster)
{
	json_t *head = merge_head(cod_machines_head(machines), roster), *nodes = merge_nodes(machines, roster);
	json_t *status =
		json_pack("{s:s, s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:o}", "name", cluster->name, "id",
	                  cluster->token.id, "provider", cod_json_text(cluster->spec, "provider"), "created",
	                  cod_json_text(cluster->record, "created"), "state",
	                  cluster_state(cod_json_text(cluster->record, "state"), head, nodes), "head", head, "nodes",
	                  nodes, "groups", json_incref(json_object_get(roster, "groups")) ?: json_array(), "events",
	                  json_incref(json_object_get(roster, "events")) ?: json_array());
	for (const char *const *detail = COD_ARGV("usage", "stops_in_s", "running_for_s", "scheduling_paused",
	                                          "growth_paused", "lost_jobs");
	     *detail; detail++)
		json_object_set(status, *detail, json_object_get(roster, *detail));
	json_object_set_new(status, "problems", cod_status_problems(cluster, status));
	return status;
}

bool cod_status_read(const struct cod_remote *remote, json_t **ret, struct cod_error *err)
{
	json_auto_t *machines = NULL, *roster = NULL;
	if (!cod_remote_list(remote, &machines, err))
		return false;
	if (cod_json_flag(cod_machines_head(machines), "running") &&
	    !cod_remote_ask_head(remote, COD_ARGV("status"), &roster, err)) {
		if (err->kind == COD_ERROR_INTERRUPTED)
			return false;
		roster = json_object();
		cod_json_set_text(roster, "error", err->message);
	}
	*ret = cod_status_merge(remote->cluster, machines, roster);
	return true;
}

bool cod_status_find_machine(const struct cod_remote *remote, const char *wanted, json_t **ret, struct cod_error *err)
{
	if (!wanted || cod_equal(wanted, COD_HEAD_NAME))
		return cod_remote_head(remote, ret, err);
	json_auto_t *status = NULL;
	if (!cod_status_read(remote, &status, err))
		return false;
	const json_t *nodes = json_object_get(status, "nodes");
	*ret = json_incref(cod_json_find(nodes, "name", wanted) ?: cod_json_find(nodes, "instance", wanted));
	return *ret || cod_fail(err, COD_ERROR_NOT_FOUND, "cluster %s has no node '%.80s'; 'cod status' lists them",
	                        remote->cluster->name, wanted);
}
