/* cod update: shows what a cluster file would change, asks, and changes it. */
#include "cluster/image.h"
#include "cluster/protocol.h"
#include "cluster/site.h"
#include "cluster/units.h"
#include "common/progress.h"
#include "launcher/commands.h"
#include "cluster/diff.h"
#include "cluster/file_users.h"
#include "launcher/handover.h"
#include "launcher/plan.h"
#include "launcher/resize.h"
#include "launcher/rollout.h"
#include "launcher/status.h"
#include "launcher/update.h"

/* An image that was made from the default one for its features is chosen again for others. */
static bool settle_image(const struct cod_remote *remote, json_t *wanted, json_t **ret_file, struct cod_error *err)
{
	const json_t *current = remote->cluster->spec;
	json_auto_t *had = cod_spec_image_features(current), *needs = cod_spec_image_features(wanted);
	bool same_name = cod_equal(cod_json_text(wanted, "image"), cod_json_text(current, "image")), lacks = false;
	cod_json_each (feature, needs)
		lacks |= !cod_json_contains(had, json_string_value(feature));
	if (!same_name && !lacks && cod_equal(cod_json_text(wanted, "image"), COD_DEFAULT_IMAGE) &&
	    cod_after(cod_json_text(current, "image"), "with-"))
		same_name = json_object_set(wanted, "image", json_object_get(current, "image")) == 0;
	if (same_name && !lacks && !json_object_get(cod_update_pending(remote->cluster), "image"))
		return true;
	if (lacks && cod_after(cod_json_text(wanted, "image"), "with-"))
		cod_json_set_text(wanted, "image", COD_DEFAULT_IMAGE);
	return cod_image_provide(remote->provider, wanted, ret_file, err);
}

static bool open_cluster(const struct cod_arguments *arguments, const json_t *wanted, const json_t *origins,
                         struct cod_remote *ret, json_t **ret_status, struct cod_error *err)
{
	const char *in_file = strchr(cod_origin(origins, "name"), ':') ? cod_json_text(wanted, "name") : NULL;
	if (!cod_remote_open(cod_named_cluster(arguments) ?: in_file, arguments->flags, true, ret, err))
		return false;
	if (!cod_cluster_was_launched(ret->cluster))
		return cod_fail_usage(err, "cod did not launch cluster %s, so it cannot update it", ret->cluster->name);
	if (!cod_status_read(ret, ret_status, err))
		return false;
	cod_learn_uids(ret);
	const json_t *head = json_object_get(*ret_status, "head");
	return (json_is_object(head) && !cod_machine_is(head, "lost")) ||
	       cod_fail(err, COD_ERROR_HEAD_DOWN, "the head of cluster %s is not running; start it with 'cod start %s'",
	                ret->cluster->name, ret->cluster->name);
}

static bool refuse_obstacles(const json_t *difference, struct cod_error *err)
{
	cod_autofree char *obstacles = cod_json_join(json_object_get(difference, "obstacles"), "\n  ");
	return !*obstacles || cod_fail_usage(err,
	                                     "this cannot change in a running cluster, so nothing was touched:\n  %s\n"
	                                     "For a group, add another and remove this one. For the rest, use 'cod "
	                                     "delete --keep-home' and 'cod-launch --home-from'.",
	                                     obstacles);
}

/* What a changed stop-after means for the present run, as the head will have it. */
static void explain_time_limit(char **text, const json_t *status, const json_t *current, const json_t *wanted)
{
	int64_t limit_s = cod_json_integer(wanted, "stop-after"), run_s = cod_json_integer(status, "running_for_s");
	if (limit_s == 0 || limit_s == cod_json_integer(current, "stop-after"))
		return;

	int64_t in_force_s = json_object_get(status, "stops_in_s") ? run_s + cod_json_integer(status, "stops_in_s") : 0;
	cod_autofree char *run = cod_duration_text(run_s), *left = cod_duration_text(cod_max(limit_s - run_s, 0));
	if (cod_stop_timer_change_counts_now(run_s, in_force_s, limit_s))
		cod_append(text, "The cluster then stops itself in %s, and requeues the jobs that run at that time.\n",
		           left);
	else
		cod_append(text,
		           "The cluster has run for %s already, so the new stop-after counts from its next start.\n",
		           run);
}

/* What the changes mean for jobs, in whole lines. */
static char *explain(const json_t *status, const json_t *current, const json_t *wanted, const json_t *difference)
{
	char *text = cod_copy("");
	cod_autofree char *replaced = cod_json_join(json_object_get(difference, "replaced"), ", ");
	if (*replaced)
		cod_append(&text, "The nodes of %s are replaced as their jobs end.\n", replaced);

	bool takes_mount_away = false;
	cod_json_each (mount, json_object_get(current, "mounts"))
		takes_mount_away |= !json_equal(
			mount, cod_json_find(json_object_get(wanted, "mounts"), "path", cod_json_text(mount, "path")));
	if (takes_mount_away)
		cod_append(&text, "A busy node takes no more jobs, and its mounts change when its jobs have ended.\n");

	explain_time_limit(&text, status, current, wanted);
	return text;
}

/* The head of an earlier release would stop at once, or take a mount from under its jobs. */
static bool check_head_can_wait(const json_t *status, const json_t *current, const json_t *wanted,
                                struct cod_error *err)
{
	if (cod_head_is_current(status))
		return true;

	int64_t old_limit = cod_json_integer(current, "stop-after"), limit = cod_json_integer(wanted, "stop-after");
	bool stops_sooner = limit > 0 && (old_limit == 0 || limit < old_limit);
	bool changes_mounts = json_array_size(json_object_get(current, "mounts")) > 0 &&
	                      !json_equal(json_object_get(current, "mounts"), json_object_get(wanted, "mounts"));
	bool has_jobs = false;
	cod_json_each (node, json_object_get(status, "nodes"))
		has_jobs |= cod_json_flag(node, "has_jobs");

	if (has_jobs && (stops_sooner || changes_mounts))
		return cod_fail(err, COD_ERROR_BUSY,
		                "this cluster's head is from an earlier cod, in which changing %s could end jobs; wait "
		                "until none runs",
		                stops_sooner ? "stop-after" : "a mount");
	return true;
}

static bool review(const struct cod_arguments *arguments, const json_t *difference, const char *explanation,
                   struct cod_error *err)
{
	cod_autofree char *changes = cod_json_join(json_object_get(difference, "changes"), "\n  ");
	if (!*changes)
		return true;
	cod_autofree char *text = cod_format("These would change:\n  %s\n%s", changes, explanation);
	if (cod_flag_given(arguments, "dry-run"))
		return cod_flag_given(arguments, "json") || fputs(text, stdout) >= 0;
	cod_append(&text, "No job is ended");
	return cod_confirm(cod_flag_given(arguments, "yes"), text, err);
}

static void report(const struct cod_arguments *arguments, const char *name, const json_t *difference, size_t left)
{
	json_auto_t *result = json_pack("{s:s, s:O, s:I}", "name", name, "changes",
	                                json_object_get(difference, "changes"), "nodes_to_replace", (json_int_t)left);
	cod_progress_clear();
	if (cod_flag_given(arguments, "json"))
		cod_json_print(result);
	else if (left > 0)
		printf("Cluster %s is updated, but for %zu node%s with jobs; run this again once those have ended.\n",
		       name, left, cod_plural((int64_t)left));
	else if (!cod_flag_given(arguments, "dry-run") || json_array_size(json_object_get(difference, "changes")) == 0)
		printf("Cluster %s is as the file has it.\n", name);
}

/* A file server that has gone, say, would else keep a stopped cluster from ever starting again. */
static bool mend_head(const struct cod_arguments *arguments, const struct cod_remote *remote, const json_t *head,
                      const json_t *wanted, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	json_auto_t *mended = cod_spec_with_head_setup(cluster->spec, wanted);
	json_auto_t *difference = cod_spec_difference(remote->provider, cluster->spec, mended);
	const char *cause = cod_json_text(head, "error");
	if (json_array_size(json_object_get(difference, "changes")) == 0)
		return cod_fail(err, COD_ERROR_HEAD_DOWN,
		                "the head of cluster %s is not ready, so only the mounts, its hook and Slurm's "
		                "settings can change: %s",
		                cluster->name, *cause ? cause : "it is booting");
	if (!review(arguments, difference, "", err))
		return false;
	if (!cod_flag_given(arguments, "dry-run")) {
		cod_cluster_set_spec(cluster, mended);
		if (!cod_mend_head(remote, mended, err) || !cod_cluster_save(cluster, err))
			return false;
		cod_note("The head tries again with those. Run 'cod start %s', and then this again for any other "
		         "change.",
		         cluster->name);
	}
	if (cod_flag_given(arguments, "json"))
		report(arguments, cluster->name, difference, 0);
	return true;
}

static bool update(struct cod_arguments *arguments, struct cod_error *err)
{
	if (!cod_flag_given(arguments, "config"))
		return cod_fail_usage(
			err, "name the cluster file with --config FILE; 'cod config NAME' prints one to start from");
	cod_autoremote struct cod_remote remote = { 0 };
	json_auto_t *wanted = NULL, *origins = NULL, *status = NULL, *plan = NULL, *image_file = NULL;
	if (!cod_spec_from_flags(arguments->flags, &wanted, &origins, err) ||
	    !open_cluster(arguments, wanted, origins, &remote, &status, err) ||
	    !cod_spec_carry_over(remote.cluster->spec, wanted, origins, err))
		return false;
	/* The name that was typed counts, whatever the file calls the cluster. */
	cod_json_set_text(wanted, "name", remote.cluster->name);
	json_auto_t *first_look = cod_spec_difference(remote.provider, remote.cluster->spec, wanted);
	if (!refuse_obstacles(first_look, err))
		return false;
	const json_t *head = json_object_get(status, "head");
	if (!cod_machine_is(head, "idle"))
		return mend_head(arguments, &remote, head, wanted, err);
	if (!cod_plan_launch(remote.provider, wanted, COD_PLANNING_UPDATE, &plan, err) ||
	    !settle_image(&remote, wanted, &image_file, err))
		return false;
	json_auto_t *difference = cod_spec_difference(remote.provider, remote.cluster->spec, wanted);
	cod_file_users_mention_kept(wanted);
	cod_autofree char *explanation = explain(status, remote.cluster->spec, wanted, difference);
	if (!refuse_obstacles(difference, err) || !check_head_can_wait(status, remote.cluster->spec, wanted, err) ||
	    !review(arguments, difference, explanation, err))
		return false;

	size_t left = 0;
	bool has_changes = json_array_size(json_object_get(difference, "changes")) > 0;
	if (!has_changes && !cod_flag_given(arguments, "dry-run") && !cod_file_users_save(remote.cluster, wanted, err))
		return false;
	struct cod_rollout rollout = { .remote = &remote,
		                       .wanted = wanted,
		                       .difference = difference,
		                       .image_file = image_file,
		                       .waits = !cod_flag_given(arguments, "no-wait") };
	if (!cod_flag_given(arguments, "dry-run") && !cod_rollout_run(&rollout, &left, err))
		return false;
	report(arguments, remote.cluster->name, difference, left);
	return true;
}

const struct cod_verb cod_update_verb = {
	.name = "update",
	.usage = "[NAME] --config FILE",
	.summary = "Change a running cluster to match its file, ending no job",
	.examples = "  cod update lab --config lab.ini --dry-run\n"
		    "  cod update lab --config lab.ini\n",
	.flags =
		COD_FLAGS({ .name = "config", .value = "FILE", .help = "the cluster file" },
	                  { .name = "dry-run", .help = "only show what would change" },
	                  { .name = "no-wait", .help = "do not wait for busy nodes to drain, or for new ones to boot" },
	                  COD_FLAG_YES, COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = update,
};
