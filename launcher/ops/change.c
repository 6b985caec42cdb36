#include "launcher/ops/change.h"

#include "cluster/file_users.h"
#include "cluster/partition_checks.h"
#include "cluster/stop_after.h"
#include "cluster/units.h"
#include "common/progress.h"
#include "launcher/ops/cluster_budget.h"
#include "launcher/ops/disk_quotas.h"
#include "launcher/ops/handover.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/head_update.h"
#include "launcher/ops/preflight.h"
#include "launcher/ops/reach.h"
#include "launcher/ops/regain_head.h"
#include "launcher/ops/replace_head.h"
#include "launcher/ops/rights.h"
#include "launcher/ops/rollout.h"
#include "launcher/ops/ssh_from.h"
#include "launcher/ops/start.h"
#include "launcher/ops/status.h"
#include "launcher/ops/sync.h"
#include "launcher/ops/user_change.h"

static const struct cod_field result_fields[] = {
	COD_FIELD(struct cod_change_result, name, "name", .always = true),
	COD_FIELD(struct cod_change_result, changes, "changes", .always = true),
	COD_FIELD(struct cod_change_result, nodes_to_replace, "nodes_to_replace", .always = true),
	COD_FIELD(struct cod_change_result, replaces_head, "replaces_head", .always = true),
	COD_FIELD(struct cod_change_result, description, NULL),
	{ 0 },
};

const struct cod_schema cod_change_result_schema = { .size = sizeof(struct cod_change_result),
	                                             .fields = result_fields };

static bool needs_further_features(const struct cod_spec *current, const struct cod_spec *wanted)
{
	cod_autostrings struct cod_strings had = { 0 };
	cod_autostrings struct cod_strings needed = { 0 };
	cod_spec_image_features(current, &had);
	cod_spec_image_features(wanted, &needed);
	cod_each (feature, needed)
		if (!cod_strings_contain(&had, *feature))
			return true;
	return false;
}

/* An image that was made for its features stays while it has all that are needed, and else is chosen again. */
static bool settle_image(const struct cod_remote *remote, struct cod_spec *wanted, enum cod_head_need head_need,
                         struct cod_image_file **ret_file, struct cod_error *err)
{
	const struct cod_spec *current = remote->cluster->spec;
	if (needs_further_features(current, wanted)) {
		if (cod_after(wanted->image, COD_FEATURE_IMAGE_PREFIX))
			cod_set_text(&wanted->image, COD_DEFAULT_IMAGE);
		return cod_image_provide(remote->provider, wanted, ret_file, err);
	}

	if (cod_equal(wanted->image, COD_DEFAULT_IMAGE) && cod_after(current->image, COD_FEATURE_IMAGE_PREFIX))
		cod_set_text(&wanted->image, current->image);

	const struct cod_pending_update *pending = remote->cluster->record.definition.update;
	bool is_changing_image = pending && pending->changes_image;
	if (cod_equal(wanted->image, current->image) && !is_changing_image && head_need != COD_HEAD_NEEDS_IMAGE)
		return true;
	return cod_image_provide(remote->provider, wanted, ret_file, err);
}

static bool open_cluster(const struct cod_change_request *request, struct cod_remote *ret, struct cod_error *err)
{
	struct cod_target target = request->target;
	const struct cod_origin *name_origin = cod_origin_of(request->spec, name);
	if (!target.name && name_origin && name_origin->file)
		target.name = request->spec->name;

	if (!cod_remote_open(&target, true, ret, err))
		return false;
	if (!cod_cluster_was_launched(ret->cluster))
		return cod_fail_usage(err, "cod did not launch cluster %s, so it cannot update it", ret->cluster->name);
	return true;
}

static bool reach_head(const struct cod_change_request *request, const struct cod_remote *remote,
                       struct cod_status *ret_status, struct cod_error *err)
{
	if (!request->is_dry_run && !cod_finish_replacing_head(remote, err))
		return false;
	if (!remote->cluster->is_synced && !cod_sync(remote, err))
		return false;
	if (!cod_status_read(remote, ret_status, err))
		return false;
	if (!cod_status_head_is_on(ret_status))
		return cod_remote_fail_head_down(remote, err);

	return cod_head_check_version(remote, err);
}

/* Clear *@ret after a failure too. */
static bool compare(const struct cod_remote *remote, const struct cod_spec *wanted, struct cod_diff *ret,
                    struct cod_error *err)
{
	cod_rollout_diff(remote, wanted, ret);
	/* A file that was written before another admin's change would undo that. */
	bool differs = ret->changes.count > 0 || ret->obstacles.count > 0;
	if (!differs)
		cod_sync_note_viewed(remote->cluster);
	else if (!cod_sync_check_view(remote, err))
		return false;

	if (ret->obstacles.count == 0)
		return true;

	cod_autofree char *obstacles = cod_strings_join(cod_strings_argv(&ret->obstacles), "\n  ");
	return cod_fail_usage(err,
	                      "these settings cannot change in a running cluster, so nothing was changed:\n"
	                      "  %s\n"
	                      "To change them for a node group, add a new group and remove the old one. Otherwise, "
	                      "recreate the cluster with 'cod delete --keep-home' and 'cod-launch --home-from'.",
	                      obstacles);
}

/* Says what a changed stop-after means for the present run, as the head will have it. */
static void explain_stop_after(char **text, const struct cod_overview *overview, int64_t old_s, int64_t new_s)
{
	if (new_s == 0 || new_s == old_s)
		return;

	int64_t run_s = overview->running_for_s.value;
	int64_t in_force_s = overview->stops_in_s.is_set ? run_s + overview->stops_in_s.value : 0;
	cod_autofree char *run = cod_duration_text(run_s);
	cod_autofree char *left = cod_duration_text(cod_max(new_s - run_s, 0));
	if (cod_stop_after_change_counts_now(run_s, in_force_s, new_s))
		cod_append(text, "The cluster will stop itself in %s, and requeue the jobs that are running then.\n",
		           left);
	else
		cod_append(text,
		           "The cluster has run for %s already, so the new stop-after counts from its next start.\n",
		           run);
}

static bool takes_mount_away(const struct cod_spec *current, const struct cod_spec *wanted)
{
	cod_each (mount, current->mounts) {
		const struct cod_mount *kept = cod_mounts_find(&wanted->mounts, mount->path);
		if (!kept || !cod_schema_equal(&cod_mount_schema, mount, kept))
			return true;
	}
	return false;
}

static void explain_projects(const struct cod_spec *current, const struct cod_spec *wanted, char **text)
{
	if (current->derived.head_is_existing) {
		if (wanted->projects.count > current->projects.count)
			cod_append(text, "cod creates no groups or folders on existing machines, so [project] has no "
			                 "effect.\n");
		return;
	}

	cod_each (project, current->projects)
		if (!cod_projects_find(&wanted->projects, project->name))
			cod_append(text, COD_PROJECTS_FOLDER "/%s is kept, and its members lose their access to it.\n",
			           project->name);
}

/* Says what the changes mean for jobs, in whole lines. */
static char *explain(const struct cod_status *status, const struct cod_spec *current, const struct cod_spec *wanted,
                     const struct cod_diff *diff)
{
	char *text = cod_copy("");
	if (diff->replaced.count > 0) {
		cod_autofree char *replaced = cod_strings_join(cod_strings_argv(&diff->replaced), ", ");
		cod_append(&text, "The nodes of %s will be replaced as their jobs end.\n", replaced);
	}
	if (takes_mount_away(current, wanted))
		cod_append(&text,
		           "Busy nodes will be drained, and their mounts will change when their jobs have ended.\n");

	explain_projects(current, wanted, &text);

	if (wanted->accounting && !current->accounting)
		cod_append(&text, "Afterwards, only the cluster's users can run jobs, each in their own account.\n");
	if (current->accounting && !wanted->accounting)
		cod_append(&text, "Fair share and per-user limits will no longer apply. The accounting database is "
		                  "kept, in case you turn accounting on again.\n");
	if (current->directory && !wanted->directory)
		cod_append(&text, "The directory's users will no longer exist on the cluster. Their homes are kept.\n");

	explain_stop_after(&text, &status->overview, current->stop_after_s, wanted->stop_after_s);
	return text;
}

/* Puts the changes into @result, and asks about them unless this is a dry run. */
static bool review(const struct cod_change_request *request, const struct cod_diff *diff, const char *explanation,
                   bool replaces_head, bool locks_users, struct cod_change_result *result, struct cod_error *err)
{
	/* Others may have logged in to the head since an earlier run has asked. */
	if (diff->changes.count == 0 && !replaces_head)
		return true;

	cod_autofree char *changes = cod_strings_join(cod_strings_argv(&diff->changes), "\n  ");
	cod_strings_extend(&result->changes, cod_strings_argv(&diff->changes));
	result->replaces_head |= replaces_head;
	if (diff->changes.count > 0)
		result->description = cod_format("These settings would change:\n  %s\n%s", changes, explanation);
	else
		result->description = cod_format("An earlier update is not complete.\n%s", explanation);
	if (request->is_dry_run)
		return true;

	cod_autofree char *question = cod_format("%sNo %s%sjob will be ended", result->description,
	                                         locks_users ? "other " : "", replaces_head ? "batch " : "");
	return cod_ask(request->asker, question, err);
}

/* Without this, a file server that has gone would keep a stopped cluster from ever starting again. */
static bool repair_head(const struct cod_change_request *request, const struct cod_remote *remote,
                        const struct cod_status *status, const struct cod_spec *wanted,
                        struct cod_change_result *result, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	cod_autospec struct cod_spec *repaired = cod_spec_with_head_setup(cluster->spec, wanted);
	cod_auto(cod_diff, diff);
	cod_rollout_diff(remote, repaired, &diff);

	const char *cause = cod_status_head_error(status);
	if (diff.changes.count == 0)
		return cod_fail(err, COD_ERROR_HEAD_DOWN,
		                "the head of cluster %s is not ready, so only the mounts, its hook and Slurm's "
		                "settings can change: %s",
		                cluster->name, *cause ? cause : "it is booting");

	result->is_repair = true;
	if (!review(request, &diff, "", false, false, result, err))
		return false;
	if (request->is_dry_run)
		return true;

	cod_cluster_set_spec(cluster, cod_take(repaired));
	if (!cod_repair_head(remote, err))
		return false;

	cod_note("The head is retrying its boot with the new settings. Run 'cod start %s', and then run this command "
	         "again for any other change.",
	         cluster->name);
	return true;
}

static void mention_kept_users(const struct cod_spec *wanted)
{
	cod_autostrings struct cod_strings notes = { 0 };
	cod_file_users_describe_kept(wanted, &notes);
	cod_each (note, notes)
		cod_note("%s", *note);
}

/* A file that changes nothing still decides whom a later one removes. */
static bool save_file_users(const struct cod_remote *remote, const struct cod_spec *wanted, struct cod_error *err)
{
	struct cod_spec *spec = remote->cluster->spec;
	cod_autospec struct cod_spec *before = cod_spec_copy(spec);
	cod_spec_copy_member(spec, wanted, derived.file_users);
	cod_spec_copy_member(spec, wanted, derived.file_has_admin_keys);
	return cod_spec_equal(before, spec) || cod_sync_save(remote, err);
}

/* An earlier update may have been interrupted between storing its ssh-from and giving that to the provider. */
static bool settle_unchanged(const struct cod_remote *remote, const struct cod_spec *wanted, struct cod_error *err)
{
	if (!save_file_users(remote, wanted, err))
		return false;

	return !remote->provider->admit_ssh || remote->provider->admit_ssh(remote->cluster, err);
}

static bool roll_out(struct cod_rollout rollout, struct cod_change_result *result, struct cod_error *err)
{
	size_t left;
	if (!cod_rollout_run(&rollout, &left, err))
		return false;

	result->nodes_to_replace = (int64_t)left;
	return true;
}

/* Each step of an update and of its rollback needs SSH, so a range that shuts this computer out comes after all. */
static bool roll_out_then_narrow(struct cod_rollout rollout, struct cod_change_result *result, struct cod_error *err)
{
	const char *range = rollout.wanted->ssh_from;
	cod_autospec struct cod_spec *still_open = cod_spec_copy(rollout.wanted);
	cod_spec_copy_member(still_open, rollout.remote->cluster->spec, ssh_from);
	cod_auto(cod_diff, diff);
	cod_rollout_diff(rollout.remote, still_open, &diff);

	rollout.wanted = still_open;
	rollout.diff = &diff;
	if (!roll_out(rollout, result, err))
		return false;

	if (result->nodes_to_replace == 0)
		return cod_ssh_from_change(rollout.remote, range, err);

	cod_note("ssh-from keeps its old value until the update is complete.");
	return true;
}

static bool update(const struct cod_change_request *request, struct cod_remote *remote, const struct cod_status *status,
                   struct cod_spec *wanted, struct cod_change_result *result, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	cod_auto(cod_preview, preview);
	if (!cod_check_spec_with_provider(remote->provider, &cluster->access, wanted, COD_PREVIEW_UPDATE, &preview,
	                                  err))
		return false;

	cod_autostrings struct cod_strings warnings = { 0 };
	cod_partitions_warn(wanted, &warnings);
	cod_each (warning, warnings)
		cod_note("Warning: %s", *warning);

	enum cod_head_need head_need;
	if (!cod_head_update_find_need(remote, wanted, &head_need, err))
		return false;

	cod_autoimagefile struct cod_image_file *image_file = NULL;
	if (!settle_image(remote, wanted, head_need, &image_file, err))
		return false;

	result->finishes_earlier_update = cluster->record.definition.update != NULL;
	mention_kept_users(wanted);
	cod_disk_quotas_warn(remote, wanted, status);
	cod_auto(cod_diff, diff);
	if (!compare(remote, wanted, &diff, err))
		return false;

	if (!cod_rights_review_change(cluster, cluster->spec, wanted, err))
		return false;
	if (!cod_cluster_budget_check_update(remote, wanted, &diff, err))
		return false;

	cod_autofree char *shut_out = NULL;
	if (!cod_ssh_from_find_lockout(remote, wanted->ssh_from, &shut_out, err))
		return false;
	if (shut_out)
		cod_note("Warning: the head sees this computer as %s, which ssh-from = %s blocks, so that setting is "
		         "changed last. To get back in, update the cluster with a range that includes your address.",
		         shut_out, wanted->ssh_from);

	cod_autofree char *explanation = explain(status, cluster->spec, wanted, &diff);
	if (!cod_head_update_explain(remote, wanted, head_need, &explanation, err))
		return false;
	bool locks_users = cod_user_change_explain_locks(cluster->spec, wanted, &explanation);
	if (!review(request, &diff, explanation, head_need != COD_HEAD_STAYS, locks_users, result, err))
		return false;
	if (request->is_dry_run)
		return true;
	if (diff.changes.count == 0 && !settle_unchanged(remote, wanted, err))
		return false;

	struct cod_rollout rollout = {
		.remote = remote, .wanted = wanted, .diff = &diff, .image_file = image_file, .waits = request->waits
	};
	return shut_out ? roll_out_then_narrow(rollout, result, err) : roll_out(rollout, result, err);
}

/* The start takes the cluster's lock itself. */
static bool start_cluster(const struct cod_change_request *request, struct cod_remote *remote, struct cod_error *err)
{
	cod_autofree char *name = cod_copy(remote->cluster->name);
	struct cod_start_request start = { .target = request->target, .waits = true, .head_will_do = true };
	start.target.name = name;
	cod_remote_close(remote);

	cod_auto(cod_state_change, started);
	if (!cod_start_cluster(&start, &started, err))
		return false;
	return cod_remote_open(&start.target, true, remote, err);
}

/* @err says why the head has not answered, and stands if the file offers no way to it. */
static bool regain_head(const struct cod_change_request *request, struct cod_remote *remote,
                        struct cod_change_result *result, struct cod_error *err)
{
	bool is_silent = err->kind != COD_ERROR_INTERRUPTED && !remote->cluster->is_synced;
	enum cod_regain_way way = is_silent ? cod_regain_way_of(remote, request->spec) : COD_REGAIN_NONE;
	if (way == COD_REGAIN_NONE)
		return false;

	cod_autofree char *explanation = cod_regain_explain(remote, request->spec, way);
	cod_autofree char *question = cod_format("%sThe rest of the file can be compared only after that", explanation);
	result->replaces_head = way == COD_REGAIN_BY_TYPE;
	cod_strings_add(&result->changes, cod_trim(explanation));
	if (request->is_dry_run) {
		result->description = cod_format("%s.\n", question);
		return true;
	}

	if (!cod_ask(request->asker, question, err))
		return false;
	if (!cod_regain_head(remote, request->spec, way, err))
		return false;

	return way != COD_REGAIN_BY_TYPE || start_cluster(request, remote, err);
}

bool cod_change_cluster(const struct cod_change_request *request, struct cod_change_result *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!open_cluster(request, &remote, err))
		return false;
	ret->name = cod_copy(remote.cluster->name);
	cod_reach_mention_ignored(remote.cluster, request->spec);

	cod_auto(cod_status, status);
	if (!reach_head(request, &remote, &status, err)) {
		if (!regain_head(request, &remote, ret, err))
			return false;
		if (request->is_dry_run)
			return true;

		cod_status_clear(&status);
		if (!reach_head(request, &remote, &status, err))
			return false;
	}

	cod_autospec struct cod_spec *wanted = cod_spec_copy(request->spec);
	if (!cod_spec_carry_over(remote.cluster->spec, wanted, err))
		return false;
	/* The name that was typed counts, whatever the file calls the cluster. */
	cod_set_text(&wanted->name, remote.cluster->name);

	/* What can never change is refused before the provider is asked or an image is built. */
	cod_auto(cod_diff, first_look);
	if (!compare(&remote, wanted, &first_look, err))
		return false;

	if (!cod_node_is(status.head, COD_NODE_IDLE))
		return repair_head(request, &remote, &status, wanted, ret, err);
	return update(request, &remote, &status, wanted, ret, err);
}
