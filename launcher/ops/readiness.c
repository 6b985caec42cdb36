#include "launcher/ops/readiness.h"

#include "common/clock.h"
#include "common/map.h"
#include "common/progress.h"
#include "launcher/ops/head_call.h"

#define UNDRAIN_PATIENCE_MS (45 * COD_SECOND) /* which also covers the pause after a crash of slurmctld */
#define MOUNTS_PATIENCE_MS (5 * COD_MINUTE)

/* How many of a group's nodes are in each case. */
struct tally {
	int64_t working, closed_on_purpose, booting, draining;
	const struct cod_node_status *example; /* one that does not work; a failed one if there is any */
};

static struct tally count_nodes(const struct cod_group *group, const struct cod_status *status)
{
	struct tally tally = { 0 };
	cod_each (node, status->nodes) {
		if (!cod_equal(node->group, group->name))
			continue;

		tally.working += cod_node_works(node);
		tally.closed_on_purpose +=
			(node->closed_by_admin || node->is_kept_out) && node->state != COD_NODE_FAILED;
		tally.booting += node->state == COD_NODE_BOOTING;
		tally.draining += node->state == COD_NODE_DRAINING;
		if (!cod_node_works(node) && (!tally.example || node->state == COD_NODE_FAILED))
			tally.example = node;
	}
	return tally;
}

static bool should_have_nodes(const struct cod_group *group)
{
	return (cod_group_autoscales(group) ? group->min_nodes : group->nodes) > 0;
}

/* NULL if there is none. */
static const struct cod_group *find_unusable_group(const struct cod_spec *spec, const struct cod_status *status)
{
	cod_each (group, spec->groups) {
		struct tally tally = count_nodes(group, status);
		if (should_have_nodes(group) && tally.working + tally.closed_on_purpose == 0)
			return group;
	}
	return NULL;
}

bool cod_groups_are_usable(const struct cod_spec *spec, const struct cod_status *status)
{
	return !find_unusable_group(spec, status);
}

/* NULL if nothing keeps @group from growing. */
static const char *growth_problem(const struct cod_group *group, const struct cod_status *status)
{
	cod_each (entry, status->groups)
		if (cod_equal(entry->name, group->name) && !cod_is_empty(entry->problem))
			return entry->problem;
	return NULL;
}

/* How long it is worth waiting for @group to become usable. */
static int64_t patience_for(const struct cod_remote *remote, const struct cod_group *group,
                            const struct cod_status *status, int64_t recovery_ms)
{
	struct tally tally = count_nodes(group, status);
	bool will_grow = cod_group_autoscales(group) && !growth_problem(group, status) &&
	                 !cod_node_is(tally.example, COD_NODE_FAILED);
	if (tally.booting > 0 || will_grow)
		return cod_provider_boot_timeout_ms(remote->cluster->spec);
	if (tally.draining > 0)
		return UNDRAIN_PATIENCE_MS;
	return tally.example ? recovery_ms : 0;
}

static bool fail_unusable(const struct cod_remote *remote, const struct cod_group *group,
                          const struct cod_status *status, struct cod_error *err)
{
	const struct cod_node_status *node = count_nodes(group, status).example;
	const char *problem = growth_problem(group, status);
	cod_error_set(err, COD_ERROR_FAILED, "no job can run in partition %s: ", group->name);
	if (node)
		cod_error_append(err, "%s is in the state %s: %s", cod_node_label(node), cod_node_state_names[node->state],
		                 node->error ?: node->reason ?: "see 'cod logs'");
	else if (problem)
		cod_error_append(err, "%s", problem);
	else
		cod_error_append(err, "it has no nodes; 'cod start %s' starts them again", remote->cluster->name);
	return false;
}

/* Fails if the head has. One that is starting a daemon again is silent for a moment, and seems to boot. */
static bool read_status(const struct cod_remote *remote, int64_t waited_ms, struct cod_status *ret,
                        struct cod_error *err)
{
	if (!cod_status_read(remote, ret, err))
		return false;

	if (cod_node_is(ret->head, COD_NODE_IDLE))
		return true;
	if (cod_node_is(ret->head, COD_NODE_BOOTING) && waited_ms < MOUNTS_PATIENCE_MS)
		return true;
	return cod_fail(err, COD_ERROR_FAILED, "the head has failed: %s", cod_status_head_error(ret));
}

bool cod_test_partitions(const struct cod_remote *remote, const struct cod_status *status, struct cod_error *err)
{
	const struct cod_spec *spec = remote->cluster->spec;
	if (spec->slurm.count == 0 && spec->slurm_files.count == 0)
		return true;

	cod_autostrings struct cod_strings groups = { 0 };
	cod_each (group, spec->groups)
		if (cod_group_autoscales(group) || count_nodes(group, status).working > 0)
			cod_strings_add(&groups, group->name);
	if (groups.count == 0)
		return true;

	cod_progress("Running a test job");
	if (cod_head_call(remote, &cod_route_check, &(struct cod_names_request){ groups }, NULL, err))
		return true;
	if (err->kind == COD_ERROR_INTERRUPTED)
		return false;

	/* Whatever has kept the job from running, an update is to be rolled back for it. */
	return cod_fail_as(err, COD_ERROR_FAILED);
}

bool cod_check_partitions(const struct cod_remote *remote, int64_t recovery_ms, struct cod_error *err)
{
	struct cod_backoff backoff = { 100, 2 * COD_SECOND };
	for (int64_t began = cod_now_ms();;) {
		int64_t waited_ms = cod_now_ms() - began;
		cod_auto(cod_status, status);
		if (!read_status(remote, waited_ms, &status, err))
			return false;

		const struct cod_group *group = find_unusable_group(remote->cluster->spec, &status);
		bool answers = cod_node_is(status.head, COD_NODE_IDLE);
		bool is_paused = status.overview.scheduling_paused;
		if (answers && !group && !is_paused)
			return cod_test_partitions(remote, &status, err);
		if (answers && group && waited_ms >= patience_for(remote, group, &status, recovery_ms))
			return fail_unusable(remote, group, &status, err);
		if (is_paused && waited_ms >= MOUNTS_PATIENCE_MS)
			return cod_fail(err, COD_ERROR_TIMEOUT, "Slurm does not start jobs; see 'cod logs'");

		cod_progress("Waiting until every partition can run a job");
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
}

/* How far the nodes have come with a change. */
struct uptake {
	size_t changing, waiting;
	const struct cod_node_status *straggler, *newly_failed;
};

/* It gets the change as it boots. A running node also looks as if it booted, until it has answered Slurm again. */
static bool is_new_machine(const struct cod_node_status *node, const struct cod_node_status *earlier)
{
	if (node->state != COD_NODE_BOOTING)
		return false;
	return !earlier || earlier->state == COD_NODE_BOOTING;
}

static bool fail_node(const struct cod_node_status *node, struct cod_error *err)
{
	return cod_fail(err, COD_ERROR_FAILED, "%s failed: %s", cod_node_label(node), node->error ?: "");
}

/* @before has the nodes as they were, by instance. */
static struct uptake count_uptake(const struct cod_status *status, const struct cod_map *before)
{
	struct uptake uptake = { 0 };
	cod_each (node, status->nodes) {
		const struct cod_node_status *earlier = cod_map_get(before, node->instance);
		if (is_new_machine(node, earlier) || node->state == COD_NODE_LOST)
			continue;

		if (node->needs_drain && !node->change_pending && node->has_jobs) {
			uptake.waiting++;
		} else if (node->change_pending || node->needs_drain) {
			uptake.changing++;
			uptake.straggler = node;
		} else if (node->state == COD_NODE_FAILED && !cod_node_is(earlier, COD_NODE_FAILED)) {
			uptake.newly_failed = node;
		}
	}
	return uptake;
}

bool cod_await_change(const struct cod_remote *remote, const struct cod_status *before, bool stops_at_failure,
                      size_t *ret_waiting, struct cod_error *err)
{
	cod_automap struct cod_map earlier = { 0 };
	cod_map_index(&earlier, before->nodes, instance);

	int64_t patience_ms = MOUNTS_PATIENCE_MS + remote->cluster->spec->hook_timeout_s * COD_SECOND;
	struct cod_backoff backoff = { 100, COD_SECOND };
	for (int64_t began = cod_now_ms();;) {
		int64_t waited_ms = cod_now_ms() - began;
		cod_auto(cod_status, status);
		if (!read_status(remote, waited_ms, &status, err))
			return false;

		struct uptake uptake = count_uptake(&status, &earlier);
		if (stops_at_failure && uptake.newly_failed)
			return fail_node(uptake.newly_failed, err);

		*ret_waiting = uptake.waiting;
		if (cod_node_is(status.head, COD_NODE_IDLE) && uptake.changing == 0)
			return true;
		if (waited_ms >= patience_ms)
			return cod_fail(err, COD_ERROR_TIMEOUT, "%s has not applied the change",
			                cod_node_label(uptake.straggler ?: status.head));

		cod_progress("Waiting for %zu node%s to apply the change", uptake.changing,
		             cod_plural((int64_t)uptake.changing));
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
}

/* A node that worked @before and is now in @state, or NULL. */
static const struct cod_node_status *find_fallen_node(const struct cod_status *status, const struct cod_map *before,
                                                      enum cod_node_state state)
{
	cod_each (node, status->nodes)
		if (node->state == state && cod_node_works(cod_map_get(before, node->instance)))
			return node;
	return NULL;
}

bool cod_await_returning_nodes(const struct cod_remote *remote, const struct cod_status *before, struct cod_error *err)
{
	cod_automap struct cod_map earlier = { 0 };
	cod_map_index(&earlier, before->nodes, instance);

	struct cod_backoff backoff = { 100, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + UNDRAIN_PATIENCE_MS;;) {
		cod_auto(cod_status, status);
		if (!cod_status_read(remote, &status, err))
			return false;

		const struct cod_node_status *failed = find_fallen_node(&status, &earlier, COD_NODE_FAILED);
		bool is_late = cod_now_ms() >= deadline;
		if (failed && is_late)
			return fail_node(failed, err);
		if (is_late || (!failed && !find_fallen_node(&status, &earlier, COD_NODE_BOOTING)))
			return true;

		cod_progress("Waiting for nodes to return to service");
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
}
