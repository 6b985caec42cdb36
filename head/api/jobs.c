#include "head/api/jobs.h"

#include "common/clock.h"
#include "common/map.h"
#include "head/api/daemon.h"
#include "head/head.h"
#include "head/slurm/scontrol.h"
#include "head/slurm/test_job.h"

#define PROLOG_WAIT_MS (20 * COD_SECOND)

static bool has_idle_node(const struct cod_head_status *status, const char *group)
{
	cod_each (node, status->nodes)
		if (cod_equal(node->group, group) && node->state == COD_NODE_IDLE)
			return true;
	return false;
}

static bool is_drained_by_script(const struct cod_node_status *node)
{
	return node && node->reason && cod_matches(node->reason, "(Prolog|Epilog) error.*");
}

static bool check_none_drained(const struct cod_head_status *before, struct cod_error *err)
{
	cod_auto(cod_head_status, after);
	if (!cod_daemon_read_status(&after, err))
		return false;

	cod_automap struct cod_map earlier = { 0 };
	cod_map_index(&earlier, before->nodes, name);
	cod_each (node, after.nodes)
		if (is_drained_by_script(node) && !is_drained_by_script(cod_map_get(&earlier, node->name)))
			return cod_fail(
				err, COD_ERROR_FAILED,
				"a job cannot run in partition %s without draining its node: %s has the reason '%s'",
				node->group, node->name, node->reason);
	return true;
}

bool cod_head_api_run_check(const void *request, void *reply, struct cod_error *err)
{
	(void)reply;
	const struct cod_names_request *groups = request;
	cod_auto(cod_head_status, status);
	if (!cod_daemon_read_status(&status, err))
		return false;

	cod_each (group, groups->names)
		if (!cod_slurm_test_partition(*group, has_idle_node(&status, *group), err))
			return false;

	return check_none_drained(&status, err);
}

static bool release_held_jobs(struct cod_error *err)
{
	cod_cleanup(cod_jobs_free) struct cod_jobs jobs = { 0 };
	if (!cod_slurm_read_jobs(&jobs, err))
		return false;

	cod_each (job, jobs)
		if (job->state == COD_JOB_LAUNCH_FAILED && !cod_slurm_release(job->name, err))
			return false;
	return true;
}

bool cod_head_api_run_forgive(const void *request, void *reply, struct cod_error *err)
{
	(void)reply;
	const struct cod_names_request *exceptions = request;
	cod_auto(cod_head_status, status);
	if (!cod_daemon_read_status(&status, err))
		return false;

	cod_automap struct cod_map stays_drained = { 0 };
	cod_map_put_strings(&stays_drained, &exceptions->names);

	bool found = false;
	cod_each (node, status.nodes) {
		if (!is_drained_by_script(node) || cod_map_get(&stays_drained, node->name))
			continue;

		if (!cod_slurm_set_state(node->name, "UNDRAIN", NULL, err))
			return false;
		found = true;
	}

	if (!found)
		return true;
	return release_held_jobs(err);
}

/* Drops nodes from the end of @nodes for as long as they are up, so that no later look has to go over them again. */
static void drop_nodes_that_are_up(struct cod_strings *nodes, const struct cod_view *view)
{
	while (nodes->count > 0) {
		const struct cod_slurm_node *node = cod_view_find(view, nodes->items[nodes->count - 1]);
		if (!node || (node->flags & COD_SLURM_NODE_UNTAKEN))
			return;

		nodes->count--;
		free(cod_take(nodes->items[nodes->count]));
	}
}

/* Whether the job has nothing left to wait for: all its nodes are up, or it has lost one. */
static bool wait_is_over(struct cod_call *call, const struct cod_outcome *outcome)
{
	struct cod_strings *nodes = &((struct cod_prolog_request *)call->request)->nodes;
	drop_nodes_that_are_up(nodes, &outcome->view);
	if (nodes->count == 0)
		return true;

	/* Only a pass that began after the job's start can show that it has lost a node. */
	if (!call->awaited_pass || outcome->pass < call->awaited_pass || !outcome->view.items)
		return false;

	const struct cod_slurm_node *node = cod_view_find(&outcome->view, nodes->items[nodes->count - 1]);
	return !node || !(node->flags & COD_SLURM_NODE_ALLOCATED);
}

static bool answer_when_up(struct cod_call *call, bool out_of_time)
{
	struct cod_reconciler *reconciler = call->head->reconciler;
	bool is_over = wait_is_over(call, cod_reconciler_hold(reconciler));
	cod_reconciler_release(reconciler);

	if (!is_over && !call->awaited_pass)
		call->awaited_pass = cod_reconciler_wake(reconciler);
	if (!is_over && !out_of_time)
		return false;

	cod_call_answer(call, &(struct cod_prolog_reply){ .waiting = !is_over });
	return true;
}

void cod_head_api_serve_prolog(struct cod_call *call)
{
	cod_call_hold(call, answer_when_up, PROLOG_WAIT_MS);
}
