#include "launcher/rollout.h"

#include "cluster/spec.h"
#include "cluster/users.h"
#include "common/clock.h"
#include "common/progress.h"
#include "cluster/diff.h"
#include "launcher/handover.h"
#include "launcher/readiness.h"
#include "launcher/resize.h"
#include "launcher/status.h"
#include "launcher/update.h"
#include "launcher/wait.h"

#define DRAIN_PATIENCE_MS (24 * COD_HOUR)
#define DRAIN_POLL_MAX_MS (30 * COD_SECOND)
#define RECOVERY_MS (45 * COD_SECOND) /* a daemon that has been dying is started again only now and then */

/* In the record: the spec to go back to, until the new one has been seen to work. */
#define EARLIER_SPEC "spec_before_update"

/* One way: there, or back. */
struct trip {
	struct cod_remote *remote;
	const json_t *image_file;
	bool waits_for_jobs, waits_for_nodes;

	json_t *status_before, *machines_before;
	const json_t *status_to_restore; /* on the way back: how things were before the update */
	size_t left;
	bool has_broken_cluster; /* it has failed for what the spec says, and not for a passing fault */
};

static void trip_free(struct trip *self)
{
	json_decref(self->status_before);
	json_decref(self->machines_before);
}

static bool blame_spec(struct trip *self, const struct cod_error *err)
{
	self->has_broken_cluster = err->kind == COD_ERROR_FAILED || err->kind == COD_ERROR_TIMEOUT || err->kind == COD_ERROR_HEAD_DOWN;
	return false;
}

static bool await_new_nodes(struct trip *self, struct cod_error *err)
{
	const json_t *spec = self->remote->cluster->spec;
	json_auto_t *machines = NULL, *old = cod_node_instances(self->machines_before);
	if (!cod_remote_list(self->remote, &machines, err))
		return false;

	int64_t missing = 0;
	cod_json_each (group, cod_spec_groups(spec))
		missing += cod_group_autoscales(group) ? 0 : cod_json_integer(group, "nodes");
	cod_json_each (machine, machines) {
		const json_t *group = cod_spec_group(spec, cod_json_text(machine, "group"));
		bool is_node = json_object_get(machine, "group") && group && !cod_group_autoscales(group);
		missing -= is_node && cod_json_contains(old, cod_json_text(machine, "instance"));
	}
	return cod_wait_for_nodes(self->remote, cod_max(missing, 0), old, NULL, err) || blame_spec(self, err);
}

/* A node that fails shows before any more are replaced. */
static bool take_step(struct trip *self, struct cod_error *err)
{
	size_t changing = 0, outdated = 0;
	/* On the way back, a node may still be failing of the change that is being undone. */
	bool is_going_back = self->status_to_restore;
	if (!cod_await_change(self->remote, self->status_before, !is_going_back, &changing, err))
		return blame_spec(self, err);

	if (cod_update_pending(self->remote->cluster)) {
		if (!cod_update_replace_drained(self->remote, &outdated, err))
			return false;
		if (self->waits_for_nodes && !await_new_nodes(self, err))
			return false;
	}
	self->left = (size_t)cod_max((int64_t)changing, (int64_t)outdated);
	return true;
}

/* Between looks the cluster is unlocked, as jobs can take hours. */
static bool follow_nodes(struct trip *self, struct cod_error *err)
{
	cod_autofree char *name = cod_copy(self->remote->cluster->name);
	struct cod_token first = self->remote->cluster->token;
	struct cod_backoff backoff = { 500, DRAIN_POLL_MAX_MS };
	for (int64_t deadline = cod_now_ms() + DRAIN_PATIENCE_MS;;) {
		if (!take_step(self, err))
			return false;
		if (self->left == 0 || !self->waits_for_jobs || cod_now_ms() >= deadline)
			return true;

		cod_progress("Waiting for the jobs on %zu node%s, which take no more", self->left,
		             cod_plural((int64_t)self->left));
		cod_cluster_free(cod_take(self->remote->cluster));
		if (!cod_backoff_sleep(&backoff) && !cod_check_interrupt(err))
			return false;
		if (!cod_remote_open(name, NULL, true, self->remote, err))
			return false;
		if (!cod_equal(first.id, self->remote->cluster->token.id))
			return cod_fail(err, COD_ERROR_STALE, "cluster %s was deleted during the update", name);
	}
}

static bool check_result(struct trip *self, bool was_usable, struct cod_error *err)
{
	if (!cod_await_returning_nodes(self->remote, self->status_to_restore ?: self->status_before, err))
		return blame_spec(self, err);

	json_auto_t *status = NULL;
	bool works;
	if (self->waits_for_nodes && self->left == 0)
		works = cod_check_partitions(self->remote, RECOVERY_MS, err);
	else
		works = cod_status_read(self->remote, &status, err) && cod_test_partitions(self->remote, status, err);
	return works || (was_usable && blame_spec(self, err));
}

/* A prolog that the update broke has drained nodes and put jobs on hold. Those that were drained before stay so. */
static bool forgive_nodes(const struct trip *self, struct cod_error *err)
{
	if (!self->status_to_restore || !cod_head_is_current(self->status_to_restore))
		return true;

	cod_cleanup(cod_strings_free) struct cod_strings words = { 0 };
	cod_strings_add(&words, "forgive");
	cod_json_each (node, json_object_get(self->status_to_restore, "nodes"))
		if (cod_machine_is(node, "draining"))
			cod_strings_add(&words, cod_machine_label(node));
	return cod_remote_tell_head(self->remote, cod_strings_argv(&words), COD_HOUR, err);
}

static bool travel(struct trip *self, const json_t *from, struct cod_error *err)
{
	struct cod_remote *remote = self->remote;
	if (!cod_remote_list(remote, &self->machines_before, err))
		return false;
	bool was_usable = cod_groups_are_usable(from, self->status_before);

	if (cod_update_pending(remote->cluster)) {
		if (!cod_update_change_provider(remote, self->image_file, err))
			return false;
		if (!cod_hand_over_spec(remote, remote->cluster->spec, false, err))
			return blame_spec(self, err);
		if (!forgive_nodes(self, err) || !cod_update_resize_groups(remote, err))
			return false;
	}
	return follow_nodes(self, err) && check_result(self, was_usable, err);
}

static bool forget_earlier_spec(struct cod_cluster *cluster, struct cod_error *err)
{
	return json_object_del(cluster->record, EARLIER_SPEC) < 0 || cod_cluster_save(cluster, err);
}

static void copy_member(json_t *to, const json_t *from, const char *key)
{
	json_object_del(to, key);
	json_object_set_new(to, key, json_deep_copy(json_object_get(from, key)));
}

void cod_rollout_keep_users(struct cod_cluster *cluster)
{
	json_t *earlier = json_object_get(cluster->record, EARLIER_SPEC);
	for (const char *const *key = COD_ARGV("users", COD_FORMER_USERS, COD_FILE_USERS); earlier && *key; key++)
		copy_member(earlier, cluster->spec, *key);
}

/* A user whom the update has brought in leaves again, and their uid stays theirs. */
static json_t *spec_to_go_back_to(const struct cod_cluster *cluster)
{
	json_t *earlier = json_deep_copy(json_object_get(cluster->record, EARLIER_SPEC));
	json_auto_t *staying = json_object();
	cod_json_each (user, json_object_get(earlier, "users"))
		json_object_set(staying, cod_json_text(user, "name"), user);

	cod_json_each (user, json_object_get(cluster->spec, "users"))
		if (!json_object_get(staying, cod_json_text(user, "name")))
			cod_users_retire(earlier, cod_json_text(user, "name"), json_object_get(user, "uid"));
	return earlier;
}

static bool roll_back(const struct trip *there, struct cod_error *err)
{
	struct cod_remote *remote = there->remote;
	struct cod_cluster *cluster = remote->cluster;
	json_auto_t *earlier = spec_to_go_back_to(cluster), *failed = json_incref(cluster->spec), *image_file = NULL;
	cod_cleanup(trip_free) struct trip back = { .remote = remote,
		                                    .waits_for_nodes = true,
		                                    .status_to_restore = there->status_before };
	cod_note("The update has failed; going back to the earlier settings.");

	bool has_new_image = !cod_equal(cod_json_text(earlier, "image"), cod_json_text(failed, "image"));
	if (has_new_image && !cod_image_provide(remote->provider, earlier, &image_file, err))
		return false;
	back.image_file = image_file;

	json_auto_t *difference = cod_spec_difference(remote->provider, failed, earlier);
	if (!cod_status_read(remote, &back.status_before, err) || !cod_update_begin(remote, earlier, difference, err))
		return false;
	return forget_earlier_spec(cluster, err) && travel(&back, failed, err);
}

static bool fail_and_roll_back(const struct trip *there, struct cod_error *err)
{
	struct cod_error rolling_back;
	const struct cod_remote *remote = there->remote;
	if (roll_back(there, &rolling_back))
		cod_error_append(err, "\nThe update was rolled back: cluster %s has its earlier settings.",
		                 remote->cluster->name);
	else
		cod_error_append(
			err, "\nRolling the update back failed too: %.1500s\nRun 'cod update' with the earlier file.",
			rolling_back.message);
	return false;
}

bool cod_rollout_run(const struct cod_rollout *rollout, size_t *ret_left, struct cod_error *err)
{
	struct cod_remote *remote = rollout->remote;
	json_auto_t *current = json_incref(remote->cluster->spec);
	cod_cleanup(trip_free) struct trip there = { .remote = remote,
		                                     .image_file = rollout->image_file,
		                                     .waits_for_jobs = rollout->waits,
		                                     .waits_for_nodes = rollout->waits };
	if (!cod_status_read(remote, &there.status_before, err))
		return false;

	if (json_array_size(json_object_get(rollout->difference, "changes")) > 0) {
		if (!json_object_get(remote->cluster->record, EARLIER_SPEC))
			json_object_set(remote->cluster->record, EARLIER_SPEC, current);
		if (!cod_update_begin(remote, rollout->wanted, rollout->difference, err))
			return false;
	}

	if (travel(&there, current, err)) {
		*ret_left = there.left;
		return there.left > 0 || forget_earlier_spec(remote->cluster, err);
	}

	bool can_go_back = remote->cluster && json_object_get(remote->cluster->record, EARLIER_SPEC);
	if (there.has_broken_cluster && can_go_back)
		return fail_and_roll_back(&there, err);
	if (!remote->cluster || can_go_back || cod_update_pending(remote->cluster))
		cod_error_append(err, "\nThe update is not complete; run it again to finish it.");
	return false;
}
