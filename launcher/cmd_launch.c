#include "cluster/spec.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "launcher/commands.h"
#include "launcher/resize.h"
#include "launcher/status.h"
#include "launcher/wait.h"

static bool bring_up(struct cod_remote *remote, const json_t *image_file, bool wait, json_t **ret_status,
                     struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!remote->provider->start(cluster, image_file, err) || !cod_keep_going(err) || !cod_grow_groups(remote, err))
		return false;
	if (!wait) {
		json_auto_t *machines = NULL;
		return cod_remote_list(remote, &machines, err) &&
		       (*ret_status = cod_status_merge(cluster, machines, NULL));
	}
	return cod_wait_for_nodes(remote, cod_spec_total_nodes(cluster->spec), NULL, ret_status, err) &&
	       cod_cluster_set_state(cluster, "running", err);
}

/* Adds to @err what became of the cluster. */
static void give_up(struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	struct cod_error cleanup;
	cod_interrupt_forget();
	if (cod_equal(cod_json_text(cluster->spec, "on-error"), "cleanup")) {
		cod_progress("Cleaning up");
		if (remote->provider->destroy(cluster, &cleanup) && cod_cluster_forget(cluster, &cleanup)) {
			if (err->code == EINTR)
				cod_error_append(err, "; nothing of cluster %s is left", cluster->name);
			return;
		}
		cod_error_append(err, "\nCleaning up failed too: %s", cleanup.message);
	}
	cod_cluster_set_state(cluster, "failed", &cleanup);
	cod_error_append(err,
	                 "\nCluster %s was kept: look at it with 'cod status %s', and remove it with 'cod delete %s'.",
	                 cluster->name, cluster->name, cluster->name);
}

static void say_how_to_go_on(const struct cod_cluster *cluster, int64_t elapsed_ms)
{
	long long nodes = cod_spec_total_nodes(cluster->spec);
	const char *name = cluster->name;
	cod_progress_clear();
	printf("Cluster %s is ready: %lld node%s in %.1f s.\n", name, nodes, cod_plural(nodes),
	       (double)elapsed_ms / 1000);
	fflush(stdout);
	cod_note("  Run a job:  cod exec %s -- srun -N%lld hostname\n"
	         "  Log in:     cod ssh %s\n"
	         "  Remove it:  cod delete %s",
	         name, nodes ?: 1, name, name);
}

static bool launch(struct cod_arguments *arguments, struct cod_error *err)
{
	int64_t began = cod_now_ms();
	bool wait = !cod_flag_given(arguments, "no-wait");
	json_auto_t *spec = NULL, *image_file = NULL, *status = NULL;
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_spec_from_flags(arguments->flags, &spec, err) ||
	    !cod_provider_find(cod_json_text(spec, "provider"), &remote.provider, err) ||
	    !cod_cluster_check_unused(cod_json_text(spec, "name"), err) ||
	    !cod_process_need("ssh-keygen", "openssh-client", err) ||
	    !cod_check_before_launch(remote.provider, cod_spec_total_nodes(spec), err) ||
	    !cod_image_provide(remote.provider, spec, &image_file, err) ||
	    !cod_cluster_create(spec, "starting", &remote.cluster, err))
		return false;
	if (!bring_up(&remote, image_file, wait, &status, err)) {
		give_up(&remote, err);
		return false;
	}

	cod_json_set_text(status, "state", wait ? "running" : "starting");
	if (cod_flag_given(arguments, "json"))
		cod_json_print(status);
	else if (wait)
		say_how_to_go_on(remote.cluster, cod_now_ms() - began);
	else
		printf("Cluster %s is starting; follow it with 'cod status %s'.\n", remote.cluster->name,
		       remote.cluster->name);
	return true;
}

const struct cod_verb cod_launch_verb = {
	.summary = "Start a Slurm cluster, and wait until every node can take a job",
	.examples = "  cod-launch --nodes 5\n"
		    "  cod-launch --name class --nodes 20 --discovery static\n",
	.more_flags = cod_spec_flag,
	.flags = COD_FLAGS(COD_FLAG_NO_WAIT, COD_FLAG_YES, COD_FLAG_JSON),
	.run = launch,
};
