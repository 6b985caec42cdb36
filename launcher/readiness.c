#include "launcher/readiness.h"

#include "cluster/spec.h"
#include "common/clock.h"
#include "common/progress.h"
#include "launcher/status.h"

#define UNDRAIN_PATIENCE_MS (45 * COD_SECOND) /* which also covers the pause after a crash of slurmctld */
#define MOUNTS_PATIENCE_MS (5 * COD_MINUTE)
#define TEST_TIMEOUT_MS (30 * COD_MINUTE)

/* How many of a group's nodes are in each case. */
struct tally {
	int64_t working, closed_by_admin, booting, draining;
	const json_t *example; /* one that does not work; a failed one if there is any */
};

static struct tally count_nodes(const json_t *group, const json_t *status)
{
	struct tally tally = { 0 };
	cod_json_each (node, json_object_get(status, "nodes")) {
		if (!cod_equal(cod_json_text(node, "group"), cod_json_text(group, "name")))
			continue;

		bool works = cod_machine_is(node, "idle") || cod_machine_is(node, "busy");
		tally.working += works;
		tally.closed_by_admin += cod_json_flag(node, "closed_by_admin") && !cod_machine_is(node, "failed");
		tally.booting += cod_machine_is(node, "booting");
		tally.draining += cod_machine_is(node, "draining");
		if (!works && (!tally.example || cod_machine_is(node, "failed")))
			tally.example = node;
	}
	return tally;
}

static bool should_have_nodes(const json_t *group)
{
	return cod_json_integer(group, cod_group_autoscales(group) ? "min-nodes" : "nodes") > 0;
}

/* NULL if there is none. */
static const json_t *find_unusable_group(const json_t *spec, const json_t *status)
{
	cod_json_each (group, cod_spec_groups(spec)) {
		struct tally tally = count_nodes(group, status);
		if (should_have_nodes(group) && tally.working + tally.closed_by_admin == 0)
			return group;
	}
	return NULL;
}

bool cod_groups_are_usable(const json_t *spec, const json_t *status)
{
	return !find_unusable_group(spec, status);
}

static const char *growth_problem(const json_t *group, const json_t *status)
{
	const json_t *entry = cod_json_find(json_object_get(status, "groups"), "name", cod_json_text(group, "name"));
	return cod_json_text(entry, "problem");
}

/* How long it is worth waiting for @group to become usable. */
static int64_t patience_for(const struct cod_remote *remote, const json_t *group, const json_t *status,
                            int64_t recovery_ms)
{
	struct tally tally = count_nodes(group, status);
	bool will_grow = cod_group_autoscales(group) && !*growth_problem(group, status) &&
	                 !cod_machine_is(tally.example, "failed");
	if (tally.booting > 0 || will_grow)
		return cod_provider_boot_timeout_ms(remote->cluster->spec);
	if (tally.draining > 0)
		return UNDRAIN_PATIENCE_MS;
	return tally.example ? recovery_ms : 0;
}

static bool fail_unusable(const struct cod_remote *remote, const json_t *group, const json_t *status,
                          struct cod_error *err)
{
	const json_t *node = count_nodes(group, status).example;
	cod_fail(err, COD_ERROR_FAILED, "no job can run in partition %s: ", cod_json_text(group, "name"));
	if (node)
		cod_error_append(err, "%s is in the state %s: %s", cod_machine_label(node),
		                 cod_json_text(node, "state"),
		                 json_string_value(json_object_get(node, "error") ?: json_object_get(node, "reason"))
		                         ?: "see 'cod logs'");
	else if (*growth_problem(group, status))
		cod_error_append(err, "%s", growth_problem(group, status));
	else
		cod_error_append(err, "it has no node; 'cod start %s' brings them back", remote->cluster->name);
	return false;
}

/* A head that is starting a daemon again is silent for a moment. */
static bool check_head(const json_t *status, int64_t waited_ms, bool *ret_answers, struct cod_error *err)
{
	const json_t *head = json_object_get(status, "head");
	*ret_answers = cod_machine_is(head, "idle");
	if (*ret_answers || (cod_machine_is(head, "booting") && waited_ms < MOUNTS_PATIENCE_MS))
		return true;
	return cod_fail(err, COD_ERROR_FAILED, "the head has failed: %s", cod_json_text(head, "error"));
}

static bool await_usable_groups(const struct cod_remote *remote, int64_t recovery_ms, json_t **ret_status,
                                struct cod_error *err)
{
	struct cod_backoff backoff = { 100, 2 * COD_SECOND };
	for (int64_t began = cod_now_ms();;) {
		json_auto_t *status = NULL;
		bool answers;
		int64_t waited_ms = cod_now_ms() - began;
		if (!cod_status_read(remote, &status, err) || !check_head(status, waited_ms, &answers, err))
			return false;

		const json_t *group = find_unusable_group(remote->cluster->spec, status);
		bool is_paused = cod_json_flag(status, "scheduling_paused");
		if (answers && !group && !is_paused) {
			*ret_status = cod_take(status);
			return true;
		}
		if (answers && group && waited_ms >= patience_for(remote, group, status, recovery_ms))
			return fail_unusable(remote, group, status, err);
		if (is_paused && waited_ms >= MOUNTS_PATIENCE_MS)
			return cod_fail(err, COD_ERROR_TIMEOUT, "Slurm starts no job; see 'cod logs'");

		cod_progress("Waiting until every partition can run a job");
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
}

bool cod_test_partitions(const struct cod_remote *remote, const json_t *status, struct cod_error *err)
{
	const json_t *spec = remote->cluster->spec;
	bool has_own_settings =
		json_object_size(json_object_get(spec, "slurm")) > 0 || json_object_get(spec, "slurm-file");
	if (!has_own_settings || !cod_head_is_current(status))
		return true;

	cod_cleanup(cod_strings_free) struct cod_strings words = { 0 };
	cod_strings_add(&words, "check");
	cod_json_each (group, cod_spec_groups(spec))
		if (cod_group_autoscales(group) || count_nodes(group, status).working > 0)
			cod_strings_add(&words, cod_json_text(group, "name"));
	if (words.count == 1)
		return true;

	cod_progress("Trying a job");
	return cod_remote_tell_head(remote, cod_strings_argv(&words), TEST_TIMEOUT_MS, err);
}

bool cod_check_partitions(const struct cod_remote *remote, int64_t recovery_ms, struct cod_error *err)
{
	json_auto_t *status = NULL;
	return await_usable_groups(remote, recovery_ms, &status, err) && cod_test_partitions(remote, status, err);
}

/* How far the nodes have come with a change. */
struct uptake {
	size_t changing, waiting;
	const json_t *straggler, *newly_failed;
};

static const json_t *node_before(const json_t *before, const json_t *node)
{
	return cod_json_find(json_object_get(before, "nodes"), "instance", cod_json_text(node, "instance"));
}

/* It gets the change as it boots. A running node also looks as if it booted, until it has answered Slurm again. */
static bool is_new_machine(const json_t *before, const json_t *node)
{
	if (!cod_machine_is(node, "booting"))
		return false;
	const json_t *earlier = node_before(before, node);
	return !earlier || cod_machine_is(earlier, "booting");
}

static bool fail_node(const json_t *node, struct cod_error *err)
{
	return cod_fail(err, COD_ERROR_FAILED, "%s failed: %s", cod_machine_label(node), cod_json_text(node, "error"));
}

static struct uptake count_uptake(const json_t *status, const json_t *before)
{
	struct uptake uptake = { 0 };
	cod_json_each (node, json_object_get(status, "nodes")) {
		if (is_new_machine(before, node) || cod_machine_is(node, "lost"))
			continue;

		bool is_pending = cod_json_flag(node, "change_pending"),
		     needs_drain = cod_json_flag(node, "needs_drain");
		if (needs_drain && !is_pending && cod_json_flag(node, "has_jobs")) {
			uptake.waiting++;
		} else if (is_pending || needs_drain) {
			uptake.changing++;
			uptake.straggler = node;
		} else if (cod_machine_is(node, "failed") && !cod_machine_is(node_before(before, node), "failed")) {
			uptake.newly_failed = node;
		}
	}
	return uptake;
}

bool cod_await_change(const struct cod_remote *remote, const json_t *before, bool stops_at_failure, size_t *ret_waiting,
                      struct cod_error *err)
{
	int64_t patience_ms = MOUNTS_PATIENCE_MS + cod_json_integer(remote->cluster->spec, "hook-timeout") * COD_SECOND;
	struct cod_backoff backoff = { 100, COD_SECOND };
	for (int64_t began = cod_now_ms();;) {
		json_auto_t *status = NULL;
		bool answers;
		int64_t waited_ms = cod_now_ms() - began;
		if (!cod_status_read(remote, &status, err) || !check_head(status, waited_ms, &answers, err))
			return false;

		struct uptake uptake = count_uptake(status, before);
		if (stops_at_failure && uptake.newly_failed)
			return fail_node(uptake.newly_failed, err);

		*ret_waiting = uptake.waiting;
		if (answers && uptake.changing == 0)
			return true;
		if (waited_ms >= patience_ms)
			return cod_fail(err, COD_ERROR_TIMEOUT, "%s has not taken the change",
			                cod_machine_label(uptake.straggler));

		cod_progress("Waiting for %zu node%s to take the change", uptake.changing,
		             cod_plural((int64_t)uptake.changing));
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
}

/* One that worked in @before and is now in @state, or NULL. */
static const json_t *find_fallen_node(const json_t *status, const json_t *before, const char *state)
{
	cod_json_each (node, json_object_get(status, "nodes")) {
		if (!cod_machine_is(node, state))
			continue;
		const json_t *earlier = node_before(before, node);
		if (cod_machine_is(earlier, "idle") || cod_machine_is(earlier, "busy"))
			return node;
	}
	return NULL;
}

bool cod_await_returning_nodes(const struct cod_remote *remote, const json_t *before, struct cod_error *err)
{
	struct cod_backoff backoff = { 100, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + UNDRAIN_PATIENCE_MS;;) {
		json_auto_t *status = NULL;
		if (!cod_status_read(remote, &status, err))
			return false;

		const json_t *failed = find_fallen_node(status, before, "failed");
		if (!failed && !find_fallen_node(status, before, "booting"))
			return true;
		if (cod_now_ms() >= deadline)
			return !failed || fail_node(failed, err);

		cod_progress("Waiting for nodes to return to service");
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
}
