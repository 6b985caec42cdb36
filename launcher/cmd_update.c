/* cod update: shows what a cluster file would change, asks, and changes it. */
#include "cluster/image.h"
#include "cluster/site.h"
#include "common/clock.h"
#include "common/progress.h"
#include "launcher/commands.h"
#include "launcher/difference.h"
#include "launcher/file_users.h"
#include "launcher/handover.h"
#include "launcher/plan.h"
#include "launcher/resize.h"
#include "launcher/status.h"
#include "launcher/update.h"
#include "launcher/wait.h"

#define DRAIN_PATIENCE_MS (24 * COD_HOUR)
#define DRAIN_POLL_MAX_MS (30 * COD_SECOND)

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
                         struct cod_remote *ret, json_t **ret_head, struct cod_error *err)
{
	const char *in_file = strchr(cod_origin(origins, "name"), ':') ? cod_json_text(wanted, "name") : NULL;
	if (!cod_remote_open(cod_named_cluster(arguments) ?: in_file, arguments->flags, true, ret, err))
		return false;
	if (!cod_cluster_was_launched(ret->cluster))
		return cod_fail_usage(err, "cod did not launch cluster %s, so it cannot update it", ret->cluster->name);
	json_auto_t *status = NULL;
	if (!cod_status_read(ret, &status, err))
		return false;
	cod_learn_uids(ret);
	*ret_head = json_incref(json_object_get(status, "head"));
	return (json_is_object(*ret_head) && !cod_machine_is(*ret_head, "lost")) ||
	       cod_fail(err, EHOSTDOWN, "the head of cluster %s is not running; start it with 'cod start %s'",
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

static bool review(const struct cod_arguments *arguments, const json_t *difference, struct cod_error *err)
{
	cod_autofree char *changes = cod_json_join(json_object_get(difference, "changes"), "\n  ");
	cod_autofree char *replaced = cod_json_join(json_object_get(difference, "replaced"), ", ");
	if (!*changes)
		return true;
	cod_autofree char *text = cod_format("These would change:\n  %s\n", changes);
	if (*replaced)
		cod_append(&text, "The nodes of %s are replaced as their jobs end.\n", replaced);
	if (cod_flag_given(arguments, "dry-run"))
		return cod_flag_given(arguments, "json") || fputs(text, stdout) >= 0;
	cod_append(&text, "No job is ended");
	return cod_confirm(cod_flag_given(arguments, "yes"), text, err);
}

/* Between looks the cluster is unlocked, as jobs can take hours. */
static bool finish(const struct cod_arguments *arguments, struct cod_remote *remote, size_t *ret_left,
                   struct cod_error *err)
{
	cod_autofree char *name = cod_copy(remote->cluster->name);
	struct cod_backoff backoff = { 500, DRAIN_POLL_MAX_MS };
	for (int64_t deadline = cod_now_ms() + DRAIN_PATIENCE_MS; cod_update_pending(remote->cluster);) {
		if (!cod_update_replace_drained(remote, ret_left, err))
			return false;
		if (*ret_left == 0 || cod_flag_given(arguments, "no-wait") || cod_now_ms() >= deadline)
			return true;
		cod_progress("Waiting for the jobs on %zu node%s, which take no more", *ret_left,
		             cod_plural((int64_t)*ret_left));
		cod_cluster_free(cod_take(remote->cluster));
		if ((!cod_backoff_sleep(&backoff) && !cod_keep_going(err)) ||
		    !cod_remote_open(name, NULL, true, remote, err))
			return false;
	}
	*ret_left = 0;
	return true;
}

static bool await_new_nodes(const struct cod_remote *remote, const json_t *old_machines, struct cod_error *err)
{
	json_auto_t *machines = NULL, *old = cod_node_instances(old_machines);
	if (!cod_remote_list(remote, &machines, err))
		return false;
	int64_t missing = 0;
	cod_json_each (group, cod_spec_groups(remote->cluster->spec))
		missing += cod_group_autoscales(group) ? 0 : cod_json_integer(group, "nodes");
	cod_json_each (machine, machines) {
		const json_t *group = cod_spec_group(remote->cluster->spec, cod_json_text(machine, "group"));
		missing -= group && !cod_group_autoscales(group) &&
		           cod_json_contains(old, cod_json_text(machine, "instance"));
	}
	return cod_wait_for_nodes(remote, cod_max(missing, 0), old, NULL, err);
}

static bool carry_out(const struct cod_arguments *arguments, struct cod_remote *remote, const json_t *image_file,
                      size_t *ret_left, struct cod_error *err)
{
	json_auto_t *machines = NULL;
	if (cod_remote_list(remote, &machines, err) && cod_update_apply(remote, image_file, err) &&
	    finish(arguments, remote, ret_left, err))
		return cod_flag_given(arguments, "no-wait") || await_new_nodes(remote, machines, err);
	cod_error_append(err, "\nThe update is not complete; run it again to finish it.");
	return false;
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
		return cod_fail(err, EHOSTDOWN,
		                "the head of cluster %s is not ready, so only the mounts and its hook can change: %s",
		                cluster->name, *cause ? cause : "it is booting");
	if (!review(arguments, difference, err))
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
	json_auto_t *wanted = NULL, *origins = NULL, *head = NULL, *plan = NULL, *image_file = NULL;
	if (!cod_spec_from_flags(arguments->flags, &wanted, &origins, err) ||
	    !open_cluster(arguments, wanted, origins, &remote, &head, err) ||
	    !cod_spec_carry_over(remote.cluster->spec, wanted, origins, err))
		return false;
	/* The name that was typed counts, whatever the file calls the cluster. */
	cod_json_set_text(wanted, "name", remote.cluster->name);
	json_auto_t *first_look = cod_spec_difference(remote.provider, remote.cluster->spec, wanted);
	if (!refuse_obstacles(first_look, err))
		return false;
	if (!cod_machine_is(head, "idle"))
		return mend_head(arguments, &remote, head, wanted, err);
	if (!cod_plan_launch(remote.provider, wanted, COD_PLANNING_UPDATE, &plan, err) ||
	    !settle_image(&remote, wanted, &image_file, err))
		return false;
	json_auto_t *difference = cod_spec_difference(remote.provider, remote.cluster->spec, wanted);
	cod_file_users_mention_kept(wanted);
	if (!refuse_obstacles(difference, err) || !review(arguments, difference, err))
		return false;

	size_t left = 0;
	bool has_changes = json_array_size(json_object_get(difference, "changes")) > 0;
	if (!has_changes && !cod_flag_given(arguments, "dry-run") && !cod_file_users_save(remote.cluster, wanted, err))
		return false;
	if (!cod_flag_given(arguments, "dry-run") && (has_changes || cod_update_pending(remote.cluster)) &&
	    !((!has_changes || cod_update_begin(&remote, wanted, difference, err)) &&
	      carry_out(arguments, &remote, image_file, &left, err)))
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
