/* cod stop and cod start. */
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/progress.h"
#include "launcher/commands.h"
#include "launcher/guard.h"
#include "launcher/handover.h"
#include "launcher/readiness.h"
#include "launcher/report.h"
#include "launcher/resize.h"
#include "launcher/status.h"
#include "launcher/stock.h"
#include "launcher/wait.h"

/* The nodes go first, and in good order, so that their jobs are back in the queue when Slurm saves it. */
static bool empty_groups(const struct cod_remote *remote, const json_t *instances, bool yes, struct cod_guard *guard,
                         struct cod_error *err)
{
	cod_autofree char *busy = NULL;
	if (!cod_retire(remote, instances, &busy, err)) {
		cod_autofree char *warning = cod_format("Stopping may end running jobs, since %s", err->message);
		if (err->kind == COD_ERROR_INTERRUPTED || !cod_confirm(yes, warning, err))
			return false;
		cod_guard_abandon(guard);
		return true;
	}

	if (*busy) {
		cod_autofree char *warning =
			cod_format("Stopping ends the jobs on %s; batch jobs run again from their start", busy);
		if (!cod_confirm(yes, warning, err) || !cod_evict(remote, instances, err))
			return false;
	}
	return cod_remove_machines(remote, instances, err);
}

/* Growth stays paused on a head that is going down, as it would leave new machines behind. */
static bool stop_head(const struct cod_remote *remote, struct cod_error *err)
{
	cod_progress("Stopping the head");
	if (remote->provider->stop(remote->cluster, err))
		return true;

	struct cod_error ignored;
	json_auto_t *machines = NULL;
	cod_interrupt_forget();
	if (cod_spec_autoscales(remote->cluster->spec) && cod_remote_list(remote, &machines, &ignored) &&
	    cod_json_flag(cod_machines_head(machines), "running"))
		cod_steer_growth(remote, "resume", &ignored);
	return false;
}

static bool stop(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	json_auto_t *machines = NULL;
	if (!cod_remote_open_even_damaged(cod_named_cluster(arguments), arguments->flags, true, &remote, err))
		return false;
	cod_learn_uids(&remote);

	cod_autoguard struct cod_guard guard;
	cod_guard_start(&remote, &guard);

	/* Else requeued jobs would start new machines. A head that does not answer is stopped all the same. */
	if (!cod_steer_growth(&remote, "pause", err) && err->kind == COD_ERROR_INTERRUPTED)
		return false;
	if (!cod_remote_list(&remote, &machines, err))
		return false;

	json_auto_t *instances = cod_node_instances(machines);
	bool yes = cod_flag_given(arguments, "yes");
	if (json_array_size(instances) > 0 && !empty_groups(&remote, instances, yes, &guard, err))
		return false;

	if (cod_json_flag(cod_machines_head(machines), "running"))
		cod_guard_dismiss(&guard);
	else
		cod_guard_abandon(&guard);
	return stop_head(&remote, err) && cod_cluster_set_state(remote.cluster, "stopped", err) &&
	       cod_report_state(arguments, remote.cluster->name, "stopped");
}

/*
 * After a power cut the roster still has the old nodes. They go before new ones come, which then get their names.
 * @ret_unfit lists those that still run but are not worth waiting for.
 */
static bool forget_vanished_nodes(const struct cod_remote *remote, json_t **ret_unfit, struct cod_error *err)
{
	json_auto_t *machines = NULL, *status = NULL, *vanished = json_array(), *unfit = json_array();
	if (!cod_remote_list(remote, &machines, err))
		return false;
	json_auto_t *old = cod_node_instances(machines);
	if (!cod_wait_for_nodes(remote, 0, old, &status, err) || !cod_remove_dead_machines(remote, err))
		return false;
	cod_json_each (node, json_object_get(status, "nodes")) {
		const json_t *machine = cod_json_find(machines, "instance", cod_json_text(node, "instance"));
		if (cod_group_is_external(cod_spec_group(remote->cluster->spec, cod_json_text(node, "group"))))
			continue;
		if (!cod_json_flag(machine, "running"))
			json_array_append(vanished, json_object_get(node, "instance"));
		else if (cod_machine_is(node, "draining") || cod_machine_is(node, "failed"))
			json_array_append(unfit, json_object_get(node, "instance"));
	}
	*ret_unfit = cod_take(unfit);
	return cod_remove_machines(remote, vanished, err);
}

static bool start(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	json_auto_t *image_file = NULL, *unfit = NULL;
	if (!cod_remote_open(cod_named_cluster(arguments), arguments->flags, true, &remote, err))
		return false;
	if (!remote.cluster->folder || !cod_cluster_was_launched(remote.cluster))
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS, "only the machine on which cod-launch made cluster %s can start it",
		                remote.cluster->name);
	struct cod_cluster *cluster = remote.cluster;
	const struct cod_provider *provider = remote.provider;
	cod_json_each (group, cod_spec_groups(cluster->spec))
		if (cod_group_autoscales(group))
			json_object_set(group, "nodes", json_object_get(group, "min-nodes"));
	int64_t nodes = cod_spec_total_nodes(cluster->spec);
	bool needs_image = !provider->keeps_image || !provider->keeps_image(cluster);
	if (!cod_check_before_launch(provider, nodes, err) ||
	    (needs_image && !cod_image_provide(provider, cluster->spec, &image_file, err)) ||
	    !cod_stock_keep_package(cluster, err) || !cod_cluster_set_state(cluster, "starting", err) ||
	    !provider->start(cluster, image_file, err) || !cod_hand_over_first_spec(&remote, err) ||
	    !forget_vanished_nodes(&remote, &unfit, err) || !cod_steer_growth(&remote, "resume", err) ||
	    !cod_grow_groups(&remote, err))
		return false;
	if (cod_flag_given(arguments, "no-wait"))
		return cod_report_state(arguments, cluster->name, "starting");
	return cod_wait_for_nodes(&remote, cod_max(0, nodes - (int64_t)json_array_size(unfit)), unfit, NULL, err) &&
	       cod_check_partitions(&remote, 0, err) && cod_cluster_set_state(cluster, "running", err) &&
	       cod_report_state(arguments, cluster->name, "running");
}

const struct cod_verb cod_stop_verb = {
	.name = "stop",
	.usage = "[NAME]",
	.summary = "Shut a cluster down, keeping its /home, its keys and its queue",
	.examples = "  cod stop lab\n",
	.flags = COD_FLAGS(COD_FLAG_YES, COD_FLAG_CLOUD, COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = stop,
};

const struct cod_verb cod_start_verb = {
	.name = "start",
	.usage = "[NAME]",
	.summary = "Bring a cluster back after a stop, a crash or a reboot",
	.examples = "  cod start lab\n",
	.flags = COD_FLAGS(COD_FLAG_NO_WAIT, COD_FLAG_YES, COD_FLAG_CLOUD, COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = start,
};
