#include "cluster/spec.h"
#include "common/progress.h"
#include "launcher/commands.h"
#include "launcher/guard.h"
#include "launcher/resize.h"
#include "launcher/status.h"
#include "launcher/wait.h"

#define SHRINK_ATTEMPTS 3

/* The group's running machines, the most dispensable first: broken before idle before busy, the highest number first.
 */
static bool rank_nodes(const struct cod_remote *remote, const char *group, json_t **ret, struct cod_error *err)
{
	json_auto_t *status = NULL, *machines = NULL, *ranked = json_array();
	if (!cod_status_read(remote, &status, err) || !cod_remote_list(remote, &machines, err))
		return false;
	const json_t *head = json_object_get(status, "head"), *nodes = json_object_get(status, "nodes");
	if (!cod_machine_is(head, "idle"))
		return cod_fail(err, COD_ERROR_HEAD_DOWN, "the head cannot tell which nodes have jobs: %s",
		                cod_json_text(head, "error"));
	for (int with_jobs = 0; with_jobs <= 1; with_jobs++) {
		for (const char *const *state = COD_ARGV("failed", "lost", "booting", "draining", "idle", "busy");
		     *state; state++) {
			for (size_t i = json_array_size(nodes); i-- > 0;) {
				json_t *node = json_array_get(nodes, i);
				if (cod_machine_is(node, *state) && cod_json_flag(node, "has_jobs") == with_jobs &&
				    cod_equal(cod_json_text(node, "group"), group) &&
				    cod_json_flag(cod_json_find(machines, "instance", cod_json_text(node, "instance")),
				                  "running"))
					json_array_append(ranked, node);
			}
		}
	}
	*ret = cod_take(ranked);
	return true;
}

/* Fails with EAGAIN if a job reached one of the chosen nodes before it was drained. */
static bool try_shrink(const struct cod_remote *remote, const char *group, int64_t size, bool force,
                       struct cod_error *err)
{
	json_auto_t *nodes = NULL;
	if (!rank_nodes(remote, group, &nodes, err))
		return false;
	long long with_jobs = 0;
	cod_json_each (node, nodes)
		with_jobs += cod_json_flag(node, "has_jobs");
	if (with_jobs > size && !force)
		return cod_fail(err, COD_ERROR_BUSY,
		                "jobs are running on %lld node%s, so nothing was removed; wait for them, or end and "
		                "requeue them with --force",
		                with_jobs, cod_plural(with_jobs));
	for (int64_t kept = 0; kept < size; kept++)
		json_array_remove(nodes, json_array_size(nodes) - 1);

	json_auto_t *instances = cod_node_instances(nodes);
	cod_autofree char *busy = NULL;
	cod_autoguard struct cod_guard guard;
	cod_guard_start(remote, &guard);
	if (!cod_retire(remote, instances, &busy, err))
		return false;
	if (*busy && !force)
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "jobs keep arriving on %s; try again, or use --force", busy);

	if (*busy)
		cod_note("Ending the jobs on %s.", busy);
	if ((*busy && !cod_evict(remote, instances, err)) || !cod_remove_machines(remote, instances, err))
		return false;
	cod_guard_dismiss(&guard);
	return true;
}

static bool shrink(const struct cod_remote *remote, const char *group, int64_t size, bool force, struct cod_error *err)
{
	for (int attempt = 1; !try_shrink(remote, group, size, force, err); attempt++)
		if (err->kind != COD_ERROR_TRY_AGAIN || attempt == SHRINK_ATTEMPTS)
			return false;
	return true;
}

/* The head is told nothing: new machines join by themselves. */
static bool grow(const struct cod_remote *remote, const char *group, int64_t size, json_t *present, int64_t added,
                 bool wait, struct cod_error *err)
{
	json_auto_t *ignored = cod_node_instances(present);
	return cod_check_before_launch(remote->provider, cod_spec_total_nodes(remote->cluster->spec), err) &&
	       remote->provider->groups->grow(remote->cluster, group, size, err) &&
	       cod_cluster_save(remote->cluster, err) &&
	       (!wait || cod_wait_for_nodes(remote, added, ignored, NULL, err));
}

static bool scale(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *count = arguments->words[arguments->word_count - 1];
	int64_t size, running = 0;
	if (!cod_parse_integer(count, 0, COD_NODES_MAX, &size))
		return cod_fail_usage(err, "'%.80s' is no number of nodes: use 0 to %d", count, COD_NODES_MAX);
	cod_autoremote struct cod_remote remote = { 0 };
	json_auto_t *head = NULL, *machines = NULL, *status = NULL;
	json_t *settings;
	if (!cod_remote_open(arguments->word_count > 1 ? arguments->words[0] : NULL, arguments->flags, true, &remote,
	                     err) ||
	    !cod_spec_need_group(remote.cluster->spec, cod_flag_text(arguments, "group"), &settings, err))
		return false;
	if (cod_group_is_external(settings))
		return cod_fail_usage(err,
		                      "group %s is external, so cod starts and removes none of its machines; resize it "
		                      "where you made them",
		                      cod_json_text(settings, "name"));
	if (!cod_remote_head(&remote, &head, err) || !cod_remove_dead_machines(&remote, err) ||
	    !cod_remote_list(&remote, &machines, err))
		return false;

	const char *group = cod_json_text(settings, "name");
	cod_json_each (machine, machines)
		running += cod_equal(cod_json_text(machine, "group"), group);
	cod_json_set_integer(settings, "nodes", size);
	if (size > running
	            ? !grow(&remote, group, size, machines, size - running, !cod_flag_given(arguments, "no-wait"), err)
	            : (size < running && !shrink(&remote, group, size, cod_flag_given(arguments, "force"), err)) ||
	                      !cod_cluster_save(remote.cluster, err))
		return false;

	cod_progress_clear();
	if (!cod_flag_given(arguments, "json"))
		printf("Group %s has %lld node%s.\n", group, (long long)size, cod_plural(size));
	else if (cod_status_read(&remote, &status, err))
		cod_json_print(status);
	else
		return false;
	return true;
}

const struct cod_verb cod_scale_verb = {
	.name = "scale",
	.usage = "[NAME] N",
	.summary = "Grow or shrink a group to N nodes; only idle ones are removed",
	.examples = "  cod scale 8\n"
		    "  cod scale lab 0 --group gpu\n",
	.flags = COD_FLAGS({ .name = "group", .value = "GROUP", .help = "instead of the default group" },
	                   { .name = "force", .help = "remove busy nodes too if need be, requeuing their jobs" },
	                   COD_FLAG_NO_WAIT, COD_FLAG_YES, COD_FLAG_JSON),
	.min_words = 1,
	.max_words = 2,
	COD_TAKES_ACCESS_FLAGS,
	.run = scale,
};
