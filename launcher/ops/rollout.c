#include "launcher/ops/rollout.h"

#include "common/clock.h"
#include "common/map.h"
#include "common/progress.h"
#include "launcher/ops/cluster_budget.h"
#include "launcher/ops/handover.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/head_update.h"
#include "launcher/ops/preflight.h"
#include "launcher/ops/readiness.h"
#include "launcher/ops/resize.h"
#include "launcher/ops/sync.h"
#include "launcher/ops/update.h"
#include "launcher/ops/wait.h"

#define DRAIN_PATIENCE_MS (24 * COD_HOUR)
#define DRAIN_POLL_MAX_MS (30 * COD_SECOND)
#define RECOVERY_MS (45 * COD_SECOND) /* a daemon that has been dying is started again only now and then */

/* The move to one spec: the update itself, or its rollback. */
struct transition {
	struct cod_remote *remote;
	const struct cod_image_file *image_file;
	bool waits_for_jobs, waits_for_nodes;
	bool is_upgrade;
	bool is_out_of_budget; /* so it starts no machine, and waits for none */

	struct cod_status status_before;
	struct cod_strings instances_before;
	bool was_usable;                            /* each partition could run a job */
	const struct cod_status *status_to_restore; /* in a rollback: how things were before the update */
	size_t left;
	bool has_broken_cluster; /* it has failed for what the spec says, and not for a passing fault */
};

static void transition_free(struct transition *self)
{
	cod_status_clear(&self->status_before);
	cod_strings_free(&self->instances_before);
}

void cod_rollout_diff(const struct cod_remote *remote, const struct cod_spec *wanted, struct cod_diff *ret)
{
	struct cod_diff_rules rules = cod_update_rules(remote);
	cod_spec_diff(remote->cluster->spec, wanted, &rules, ret);
}

/* Notes whether the failure in @err calls for a rollback, and is false. */
static bool blame_spec(struct transition *self, const struct cod_error *err)
{
	bool is_silent = err->kind == COD_ERROR_TIMEOUT || err->kind == COD_ERROR_UNREACHABLE;
	self->has_broken_cluster = is_silent || err->kind == COD_ERROR_FAILED || err->kind == COD_ERROR_HEAD_DOWN;
	return false;
}

/* A rollback needs a head, so none is tried while the replacement is neither done nor undone. */
static bool replace_head(struct transition *self, struct cod_error *err)
{
	if (cod_head_update_run(self->remote, self->image_file, err))
		return true;

	bool is_under_way = self->remote->cluster->record.definition.upgrade;
	self->has_broken_cluster = !is_under_way && err->kind != COD_ERROR_INTERRUPTED;
	return false;
}

/* A head that has begun to follow a spec and fails may be left half changed, whatever the kind of its error. */
static bool hand_over(struct transition *self, struct cod_error *err)
{
	if (cod_hand_over_spec(self->remote, err))
		return true;

	self->has_broken_cluster = err->kind != COD_ERROR_INTERRUPTED;
	return false;
}

static bool await_new_nodes(struct transition *self, struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(self->remote, &machines, err))
		return false;

	const struct cod_spec *spec = self->remote->cluster->spec;
	int64_t missing = 0;
	cod_each (group, spec->groups)
		if (!cod_group_autoscales(group))
			missing += group->nodes;

	cod_automap struct cod_map old = { 0 };
	cod_map_put_strings(&old, &self->instances_before);
	cod_each (machine, machines) {
		if (machine->role != COD_ROLE_NODE || !cod_map_get(&old, machine->instance))
			continue;
		const struct cod_group *group = cod_spec_group(spec, machine->group);
		if (group && !cod_group_autoscales(group))
			missing--;
	}

	if (!cod_wait_for_nodes(self->remote, cod_max(missing, 0), &self->instances_before, NULL, err))
		return blame_spec(self, err);
	return true;
}

static bool heed_budget(struct transition *self, struct cod_error *err)
{
	cod_autofree char *spent = NULL;
	if (!cod_cluster_budget_ask(self->remote, self->remote->cluster->spec, &spent, err))
		return false;

	if (spent && !self->is_out_of_budget)
		cod_note("Warning: %s.", spent);
	self->is_out_of_budget = spent;
	return true;
}

static bool expects_nodes(const struct transition *self)
{
	return self->waits_for_nodes && !self->is_out_of_budget;
}

/* Replaces the nodes that have drained, and waits for the new ones, so that a failure shows before any more go. */
static bool take_step(struct transition *self, struct cod_error *err)
{
	/* In a rollback, a node may still be failing of the change that is being undone. */
	bool stops_at_failure = !self->status_to_restore;
	size_t changing = 0;
	if (!cod_await_change(self->remote, &self->status_before, stops_at_failure, &changing, err))
		return blame_spec(self, err);

	if (!heed_budget(self, err))
		return false;

	size_t outdated = 0;
	if (self->remote->cluster->record.definition.update) {
		if (!cod_update_replace_drained(self->remote, !self->is_out_of_budget, &outdated, err))
			return false;
		if (expects_nodes(self) && !await_new_nodes(self, err))
			return false;
	}

	self->left = changing > outdated ? changing : outdated;
	return true;
}

/* The cluster is unlocked meanwhile, as jobs can take hours. After a failure it may be left closed. */
static bool sleep_unlocked(struct cod_remote *remote, struct cod_backoff *backoff, struct cod_error *err)
{
	cod_autofree char *name = cod_copy(remote->cluster->name);
	struct cod_token token = remote->cluster->token;
	cod_auto(cod_access, access);
	cod_schema_copy(&cod_access_schema, &remote->cluster->access, &access);
	cod_remote_close(remote);

	cod_backoff_sleep(backoff);
	if (!cod_check_interrupt(err))
		return false;

	if (!cod_remote_open(&(struct cod_target){ .name = name, .access = &access }, true, remote, err))
		return false;
	if (!cod_equal(token.id, remote->cluster->token.id))
		return cod_fail(err, COD_ERROR_STALE, "cluster %s was deleted during the update", name);
	return cod_sync(remote, err);
}

static bool follow_nodes(struct transition *self, struct cod_error *err)
{
	struct cod_backoff backoff = { 500, DRAIN_POLL_MAX_MS };
	for (int64_t deadline = cod_now_ms() + DRAIN_PATIENCE_MS;;) {
		if (!take_step(self, err))
			return false;
		if (self->left == 0 || !self->waits_for_jobs || cod_now_ms() >= deadline)
			return true;

		cod_progress("Waiting for the jobs on %zu draining node%s to end; 'cod status' shows which", self->left,
		             cod_plural((int64_t)self->left));
		if (!sleep_unlocked(self->remote, &backoff, err))
			return false;
	}
}

static bool check_partitions(const struct transition *self, struct cod_error *err)
{
	if (expects_nodes(self) && self->left == 0)
		return cod_check_partitions(self->remote, RECOVERY_MS, err);

	cod_auto(cod_status, status);
	if (!cod_status_read(self->remote, &status, err))
		return false;
	return cod_test_partitions(self->remote, &status, err);
}

static bool check_result(struct transition *self, struct cod_error *err)
{
	if (!cod_await_returning_nodes(self->remote, self->status_to_restore ?: &self->status_before, err))
		return blame_spec(self, err);

	if (check_partitions(self, err))
		return true;
	if (!self->was_usable)
		return false;
	return blame_spec(self, err);
}

/* A prolog that the update broke has drained nodes and put jobs on hold. Those that were drained before stay so. */
static bool forgive_nodes(const struct transition *self, struct cod_error *err)
{
	if (!self->status_to_restore || !self->status_to_restore->overview.head_is_current)
		return true;

	cod_autostrings struct cod_strings drained = { 0 };
	cod_each (node, self->status_to_restore->nodes)
		if (node->state == COD_NODE_DRAINING)
			cod_strings_add(&drained, cod_node_label(node));
	return cod_head_call(self->remote, &cod_route_forgive, &(struct cod_names_request){ drained }, NULL, err);
}

/* Call it while the cluster still has the spec that it is to leave. */
static bool observe(struct transition *self, struct cod_error *err)
{
	if (!cod_status_read(self->remote, &self->status_before, err))
		return false;

	self->was_usable = cod_groups_are_usable(self->remote->cluster->spec, &self->status_before);
	return true;
}

static bool carry_out(struct transition *self, struct cod_error *err)
{
	struct cod_remote *remote = self->remote;
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(remote, &machines, err))
		return false;
	cod_node_instances(&machines, &self->instances_before);

	if (remote->cluster->record.definition.update) {
		if (!cod_update_change_provider(remote, self->image_file, err))
			return false;
		if (!replace_head(self, err))
			return false;
		if (!hand_over(self, err))
			return false;
		if (!forgive_nodes(self, err))
			return false;
		if (!cod_update_remove_groups(remote, err))
			return false;
	}

	if (!follow_nodes(self, err))
		return false;
	return check_result(self, err);
}

static bool forget_earlier_spec(const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!cluster->record.definition.spec_before_update)
		return true;

	cod_spec_free(cod_take(cluster->record.definition.spec_before_update));
	return cod_sync_save(remote, err);
}

void cod_rollout_keep_users(struct cod_cluster *cluster)
{
	struct cod_spec *earlier = cluster->record.definition.spec_before_update;
	if (!earlier)
		return;

	cod_spec_copy_member(earlier, cluster->spec, users);
	cod_spec_copy_member(earlier, cluster->spec, projects); /* the users name them */
	cod_spec_copy_member(earlier, cluster->spec, derived.former_users);
	cod_spec_copy_member(earlier, cluster->spec, derived.file_users);
	cod_spec_copy_member(earlier, cluster->spec, admin_ssh_keys);
	cod_spec_copy_member(earlier, cluster->spec, derived.launcher_key_is_ended);
}

/* A user whom the update has brought in leaves again, and their uid stays theirs. */
static struct cod_spec *spec_to_go_back_to(const struct cod_cluster *cluster)
{
	struct cod_spec *earlier = cod_spec_copy(cluster->record.definition.spec_before_update);
	cod_automap struct cod_map staying = { 0 };
	cod_map_index(&staying, earlier->users, name);

	cod_each (user, cluster->spec->users)
		if (user->uid && !cod_map_get(&staying, user->name))
			cod_named_numbers_set(&earlier->derived.former_users, user->name, user->uid);
	return earlier;
}

static bool roll_back(const struct transition *update, struct cod_error *err)
{
	struct cod_remote *remote = update->remote;
	cod_note("The update has failed; rolling back to the earlier settings.");

	cod_autospec struct cod_spec *earlier = spec_to_go_back_to(remote->cluster);
	cod_autoimagefile struct cod_image_file *image_file = NULL;
	bool has_new_image = !cod_equal(earlier->image, remote->cluster->spec->image);
	if (has_new_image && !cod_image_provide(remote->provider, earlier, &image_file, err))
		return false;

	cod_cleanup(transition_free) struct transition back = {
		.remote = remote,
		.image_file = image_file,
		.waits_for_nodes = true,
		.status_to_restore = &update->status_before,
	};
	if (!observe(&back, err))
		return false;

	cod_auto(cod_diff, diff);
	cod_rollout_diff(remote, earlier, &diff);
	if (!cod_update_begin(remote, earlier, &diff, err))
		return false;
	if (!forget_earlier_spec(remote, err))
		return false;

	return carry_out(&back, err);
}

/* Rolls a failed @update back if that is called for, and adds to @err how things stand. */
static void recover(const struct transition *update, struct cod_error *err)
{
	const struct cod_cluster *cluster = update->remote->cluster;
	if (update->is_upgrade)
		return;

	bool can_go_back = cluster && cluster->record.definition.spec_before_update;
	if (!update->has_broken_cluster || !can_go_back) {
		if (!cluster || can_go_back || cluster->record.definition.update)
			cod_error_append(err, "\nThe update is not complete; run it again to finish it.");
		return;
	}

	struct cod_error rolling_back;
	if (roll_back(update, &rolling_back))
		cod_error_append(err, "\nThe update was rolled back: cluster %s has its earlier settings.",
		                 update->remote->cluster->name);
	else
		cod_error_append(
			err, "\nRolling the update back failed too: %.1500s\nRun 'cod update' with the earlier file.",
			rolling_back.message);
}

bool cod_rollout_run(const struct cod_rollout *rollout, size_t *ret_left, struct cod_error *err)
{
	struct cod_remote *remote = rollout->remote;
	cod_cleanup(transition_free) struct transition update = {
		.remote = remote,
		.image_file = rollout->image_file,
		.waits_for_jobs = rollout->waits,
		.waits_for_nodes = rollout->waits,
		.is_upgrade = rollout->is_upgrade,
	};
	if (!observe(&update, err))
		return false;

	if (rollout->diff->changes.count > 0) {
		struct cod_record *record = &remote->cluster->record;
		if (!record->definition.spec_before_update)
			record->definition.spec_before_update = cod_spec_copy(remote->cluster->spec);
		if (!cod_update_begin(remote, rollout->wanted, rollout->diff, err))
			return false;
	}

	if (!carry_out(&update, err)) {
		recover(&update, err);
		return false;
	}

	*ret_left = update.left;
	if (update.left > 0)
		return true;
	if (!forget_earlier_spec(remote, err))
		return false;

	return cod_provider_release_images(remote->provider, remote->cluster, err);
}
