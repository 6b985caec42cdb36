#include "launcher/ops/scale.h"

#include "common/progress.h"
#include "launcher/ops/cluster_budget.h"
#include "launcher/ops/guard.h"
#include "launcher/ops/preflight.h"
#include "launcher/ops/resize.h"
#include "launcher/ops/status.h"
#include "launcher/ops/sync.h"
#include "launcher/ops/wait.h"

#define SHRINK_ATTEMPTS 3

static bool check_head_sees_jobs(const struct cod_remote *remote, struct cod_error *err)
{
	cod_auto(cod_status, status);
	if (!cod_status_read(remote, &status, err))
		return false;
	if (!cod_node_is(status.head, COD_NODE_IDLE))
		return cod_fail(err, COD_ERROR_HEAD_DOWN, "the head cannot tell which nodes have jobs: %s",
		                cod_status_head_error(&status));
	return true;
}

/* Fails with COD_ERROR_TRY_AGAIN if a job reached one of the chosen nodes before it was drained. */
static bool try_shrink(const struct cod_remote *remote, const struct cod_group *group, bool force,
                       struct cod_error *err)
{
	if (!check_head_sees_jobs(remote, err))
		return false;

	cod_auto(cod_resize_request, request);
	request.busy_policy = force ? COD_BUSY_ALLOW : COD_BUSY_REFUSE;
	cod_named_numbers_set(&request.shrink_to, group->name, group->nodes);
	if (!cod_remote_list(remote, &request.machines, err))
		return false;

	cod_autoguard struct cod_guard guard;
	cod_guard_start(remote, &guard);

	cod_auto(cod_resize_reply, reply);
	if (!cod_drain_machines(remote, &request, &reply, err))
		return false;
	if (reply.refused_busy > 0) {
		cod_guard_dismiss(&guard);
		return cod_fail(err, COD_ERROR_BUSY,
		                "jobs are running on %lld node%s, so nothing was removed; wait for them, or end and "
		                "requeue them with --force",
		                (long long)reply.refused_busy, cod_plural(reply.refused_busy));
	}

	if (reply.draining.count > 0) {
		cod_autofree char *busy = cod_strings_join(cod_strings_argv(&reply.busy_names), ", ");
		if (!force)
			return cod_fail(err, COD_ERROR_TRY_AGAIN,
			                "jobs keep arriving on %s, or are slow to end; try again, or use --force",
			                busy);

		cod_note("Ending the jobs on %s.", busy);
		if (!cod_evict(remote, &reply.draining, err))
			return false;
		cod_strings_extend(&reply.remove, cod_strings_argv(&reply.draining));
	}

	if (!cod_remove_machines(remote, &reply.remove, err))
		return false;

	cod_guard_dismiss(&guard);
	return true;
}

static bool shrink(const struct cod_remote *remote, const struct cod_group *group, bool force, struct cod_error *err)
{
	for (int attempt = 1; !try_shrink(remote, group, force, err); attempt++)
		if (err->kind != COD_ERROR_TRY_AGAIN || attempt == SHRINK_ATTEMPTS)
			return false;
	return true;
}

/* There is nothing to choose and new machines join by themselves, so this works even while the head is booting,
 * unless that has to be asked about a budget. */
static bool grow(const struct cod_remote *remote, const struct cod_group *group, const struct cod_machines *present,
                 int64_t added, bool waits, struct cod_error *err)
{
	if (!cod_cluster_budget_check(remote, remote->cluster->spec, err))
		return false;
	if (!cod_check_before_launch(remote->provider, cod_spec_total_nodes(remote->cluster->spec), err))
		return false;
	if (!remote->provider->groups->grow(remote->cluster, group->name, group->nodes, err))
		return false;
	if (!cod_sync_save(remote, err))
		return false;
	if (!waits)
		return true;

	cod_autostrings struct cod_strings ignored = { 0 };
	cod_node_instances(present, &ignored);
	return cod_wait_for_nodes(remote, added, &ignored, NULL, err);
}

bool cod_scale_group(const struct cod_remote *remote, const struct cod_scale_request *request,
                     const struct cod_group **ret_group, int64_t *ret_size_before, struct cod_error *err)
{
	struct cod_group *group;
	if (!cod_spec_need_group(remote->cluster->spec, request->group, &group, err))
		return false;
	if (group->is_external)
		return cod_fail_usage(err,
		                      "group %s is external, so cod does not start or remove its machines; resize it "
		                      "where you created them",
		                      group->name);
	*ret_group = group;

	cod_auto(cod_machine, head);
	if (!cod_remote_head(remote, &head, err))
		return false;
	if (!cod_remove_dead_machines(remote, err))
		return false;

	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(remote, &machines, err))
		return false;

	int64_t running = 0;
	cod_each (machine, machines)
		running += cod_equal(machine->group, group->name);

	*ret_size_before = running;
	group->nodes = request->size;
	if (request->size > running)
		return grow(remote, group, &machines, request->size - running, request->waits, err);
	if (request->size < running && !shrink(remote, group, request->force, err))
		return false;

	return cod_sync_save(remote, err);
}
