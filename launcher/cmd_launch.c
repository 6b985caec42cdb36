#include "cluster/spec.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "launcher/commands.h"
#include "cluster/file_users.h"
#include "launcher/handover.h"
#include "launcher/homes.h"
#include "launcher/plan.h"
#include "launcher/readiness.h"
#include "launcher/resize.h"
#include "launcher/status.h"
#include "launcher/stock.h"
#include "launcher/wait.h"

static bool bring_up(struct cod_remote *remote, const json_t *image_file, bool wait, json_t **ret_status,
                     struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!cod_stock_keep_package(cluster, err) || !remote->provider->start(cluster, image_file, err) ||
	    !cod_check_interrupt(err) || !cod_grow_groups(remote, err) || !cod_hand_over_first_spec(remote, err))
		return false;
	if (!wait) {
		json_auto_t *machines = NULL;
		return cod_remote_list(remote, &machines, err) &&
		       (*ret_status = cod_status_merge(cluster, machines, NULL));
	}
	if (!cod_wait_for_nodes(remote, cod_spec_total_nodes(cluster->spec), NULL, ret_status, err))
		return false;
	cod_learn_uids(remote);
	return cod_test_partitions(remote, *ret_status, err) && cod_cluster_set_state(cluster, "running", err);
}

static void mention_machines(const struct cod_remote *remote, struct cod_error *err)
{
	json_auto_t *machines = NULL;
	if (!remote->provider->service || !cod_remote_list(remote, &machines, &(struct cod_error){ 0 }))
		return;
	cod_json_each (machine, machines)
		cod_error_append(err, "%s%s", machine_index ? ", " : "\nThese machines are billed: ",
		                 cod_json_text(machine, "instance"));
}

/* Adds to @err what became of the cluster. */
static void give_up(struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	struct cod_error cleanup;
	cod_interrupt_forget();
	if (cod_equal(cod_json_text(cluster->spec, "on-error"), "cleanup")) {
		cod_progress("Cleaning up");
		cluster->keeps_home = json_object_get(cluster->spec, "home-from");
		if (cluster->keeps_home)
			cod_homes_note(remote, &cleanup);
		if (remote->provider->destroy(cluster, &cleanup) && cod_cluster_forget(cluster, &cleanup)) {
			if (err->kind == COD_ERROR_INTERRUPTED)
				cod_error_append(err, "; nothing of cluster %s is left", cluster->name);
			return;
		}
		cod_error_append(err, "\nCleaning up failed too: %s", cleanup.message);
	}
	cod_cluster_set_state(cluster, "failed", &cleanup);
	mention_machines(remote, err);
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

/* These are cm-cod's, so that its command lines work as they are typed. */
static bool heed_foreign_flags(const struct cod_arguments *arguments, struct cod_error *err)
{
	const char *manager = cod_flag_text(arguments, "wlm");
	if (manager && strcasecmp(manager, "slurm") != 0)
		return cod_fail_usage(err, "--wlm %.40s: cod runs Slurm only", manager);
	if (cod_flag_given(arguments, "license-product-key"))
		cod_note("cod needs no licence key; it is ignored.");
	return true;
}

static void mention_ignored_options(const json_t *origins, const struct cod_provider *provider)
{
	cod_autofree char *ignored = NULL;
	/* A secret may merely be in the environment. */
	for (const struct cod_option *option = cod_options; option->flag.name; option++)
		if (option->cloud_only && !provider->service && !option->flag.secret)
			cod_origins_mention(origins, option, &ignored);
	if (ignored)
		cod_note("Provider %s ignores what is for clouds: %s.", provider->name, ignored);
}

/* Shows a dry run, or asks before a launch that will be billed. */
static bool review(const struct cod_arguments *arguments, const struct cod_provider *provider, json_t *spec,
                   struct cod_error *err)
{
	bool dry_run = cod_flag_given(arguments, "dry-run");
	bool asks =
		provider->service && !cod_flag_given(arguments, "yes") && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
	json_auto_t *plan = NULL;
	if (!cod_plan_launch(provider, spec,
	                     dry_run ? COD_PLANNING_DRY_RUN
	                     : asks  ? COD_PLANNING_QUESTION
	                             : COD_PLANNING_LAUNCH,
	                     &plan, err))
		return false;
	cod_json_each (warning, json_object_get(plan, "warnings"))
		cod_note("Warning: %s", json_string_value(warning));
	cod_autofree char *text = cod_plan_describe(plan);
	if (dry_run && cod_flag_given(arguments, "json"))
		cod_json_print(plan);
	else if (dry_run)
		fputs(text, stdout);
	cod_append(&text, "The cluster is billed until you delete it");
	return dry_run || !asks || cod_confirm(false, text, err);
}

static bool launch(struct cod_arguments *arguments, struct cod_error *err)
{
	bool wait = !cod_flag_given(arguments, "no-wait");
	json_auto_t *spec = NULL, *origins = NULL, *image_file = NULL, *status = NULL;
	cod_autoremote struct cod_remote remote = { 0 };
	if (!heed_foreign_flags(arguments, err) || !cod_spec_from_flags(arguments->flags, &spec, &origins, err))
		return false;
	if (!cod_provider_find(cod_json_text(spec, "provider"), &remote.provider, err))
		return cod_fail_at(err, origins, "provider");
	if (!cod_cluster_check_unused(cod_json_text(spec, "name"), err) ||
	    !cod_process_need("ssh-keygen", "openssh-client", err))
		return false;
	mention_ignored_options(origins, remote.provider);
	if (!review(arguments, remote.provider, spec, err))
		return false;
	if (cod_flag_given(arguments, "dry-run"))
		return true;

	int64_t began = cod_now_ms();
	cod_file_users_note(spec);
	if (!cod_image_provide(remote.provider, spec, &image_file, err) ||
	    !cod_cluster_create(spec, "starting", &remote.cluster, err))
		return false;
	if (!cod_homes_mark_borrowed(&remote, true, err) || !bring_up(&remote, image_file, wait, &status, err) ||
	    !cod_homes_mark_borrowed(&remote, false, err)) {
		give_up(&remote, err);
		return false;
	}

	cod_homes_forget(cod_json_text(spec, "home-owner"));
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
		    "  cod-launch --name class --nodes 20 --discovery static\n"
		    "  cod-launch --config lab.ini\n"
		    "  cod-launch --provider aws --region eu-west-1 --node-type c7i.large,c6i.large --dry-run\n"
		    "  cod-launch --provider gcp --stock ubuntu2404\n",
	.more_flags = cod_spec_flag,
	.flags = COD_FLAGS(
		COD_FLAG_CONFIG, { .name = "dry-run", .help = "show what would be created, and create nothing" },
		COD_FLAG_NO_WAIT, { .name = "wlm", .value = "slurm", .help = "for cm-cod's sake; there is no other" },
		{ .name = "license-product-key",
	          .value = "KEY",
	          .help = "for cm-cod's sake; it is ignored",
	          .secret = true },
		COD_FLAG_YES, COD_FLAG_JSON),
	.run = launch,
};
