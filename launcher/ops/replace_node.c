#include "launcher/ops/replace_node.h"

#include "common/progress.h"
#include "launcher/ops/cluster_budget.h"
#include "launcher/ops/guard.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/resize.h"
#include "launcher/ops/status.h"
#include "launcher/ops/sync.h"
#include "launcher/ops/wait.h"

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_replacement, name, "name", .always = true),
	COD_FIELD(struct cod_replacement, instance, "instance", .always = true),
	COD_FIELD(struct cod_replacement, group, "group", .always = true),
	COD_FIELD(struct cod_replacement, is_refilled, "refilled", .always = true),
	{ 0 },
};

const struct cod_schema cod_replacement_schema = { .size = sizeof(struct cod_replacement), .fields = fields };

static bool remove_node(const struct cod_remote *remote, const struct cod_node_status *node, bool force,
                        struct cod_error *err)
{
	cod_autoguard struct cod_guard guard;
	cod_guard_start(remote, &guard);

	cod_autostrings struct cod_strings instances = { 0 };
	cod_strings_add(&instances, node->instance);
	cod_autofree char *busy = NULL;
	if (!cod_retire(remote, &instances, &busy, err))
		return false;
	if (*busy && !force)
		return cod_fail(err, COD_ERROR_BUSY,
		                "jobs are running on %s, so it was not replaced; wait for them, or end and requeue "
		                "them with --force",
		                busy);

	if (*busy) {
		cod_note("Ending the jobs on %s.", busy);
		if (!cod_evict(remote, &instances, err))
			return false;
	}
	if (!cod_remove_machines(remote, &instances, err))
		return false;

	cod_guard_dismiss(&guard);
	return true;
}

/* @before has the machines from before the removal. */
static bool refill(const struct cod_remote *remote, const struct cod_node_status *node,
                   const struct cod_machines *before, bool waits, struct cod_error *err)
{
	int64_t size = 1;
	cod_each (machine, *before)
		if (cod_equal(machine->group, node->group) && !cod_equal(machine->instance, node->instance))
			size += machine->running;

	if (!remote->provider->groups->grow(remote->cluster, node->group, size, err))
		return cod_fail_within(err, "%s is removed, but has no successor until 'cod start %s' is run",
		                       cod_node_label(node), remote->cluster->name);
	if (!waits)
		return true;

	cod_autostrings struct cod_strings ignored = { 0 };
	cod_node_instances(before, &ignored);
	return cod_wait_for_nodes(remote, 1, &ignored, NULL, err);
}

bool cod_replace_node(const struct cod_replace_request *request, struct cod_replacement *ret, struct cod_error *err)
{
	if (cod_equal(request->node, COD_HEAD_NAME))
		return cod_fail_usage(err, "this replaces only nodes; 'cod upgrade' replaces the head");

	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_remote_open(&request->target, true, &remote, err))
		return false;
	if (!cod_sync(&remote, err))
		return false;
	if (!cod_head_check_version(&remote, err))
		return false;

	cod_auto(cod_node_status, node);
	if (!cod_status_find_node(&remote, request->node, &node, err))
		return false;

	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(&remote, &machines, err))
		return false;

	const struct cod_group *group = cod_groups_find(&remote.cluster->spec->groups, node.group);
	if (!group || group->is_external || !cod_machines_find(&machines, node.instance))
		return cod_fail(err, COD_ERROR_INVALID,
		                "%s is not a machine that cod has started, so cod cannot replace it",
		                cod_node_label(&node));

	if (cod_group_is_fixed(group) && !cod_cluster_budget_check(&remote, remote.cluster->spec, err))
		return false;
	if (!remove_node(&remote, &node, request->force, err))
		return false;

	ret->name = cod_copy(cod_node_label(&node));
	ret->instance = cod_copy(node.instance);
	ret->group = cod_copy(node.group);
	ret->is_refilled = cod_group_is_fixed(group);
	return !ret->is_refilled || refill(&remote, &node, &machines, request->waits, err);
}
