#include "launcher/ops/problems.h"

#include "launcher/ops/upgrade_nodes.h"

static void add_short_groups(const struct cod_cluster *cluster, struct cod_status *status)
{
	cod_each (group, cluster->spec->groups) {
		if (cod_group_autoscales(group))
			continue;

		long long present = 0;
		cod_each (node, status->nodes)
			present += cod_equal(node->group, group->name) && node->state != COD_NODE_LOST;
		if (present < group->nodes)
			cod_strings_addf(
				&status->problems,
				"Group %s has %lld of its %lld node%s; 'cod start %s' starts the missing ones.",
				group->name, present, (long long)group->nodes, cod_plural(group->nodes), cluster->name);
	}
}

static char *describe_job(const struct cod_lost_job *job)
{
	const char *user = job->user ?: "";
	const char *folder = job->folder ?: "";
	char *text = cod_format("%lld", (long long)job->id);
	if (*user || *folder)
		cod_append(&text, " (%s%s%s)", user, *user && *folder ? " in " : "", folder);
	return text;
}

/* Adds one sentence for each crash. */
static void add_lost_jobs(struct cod_status *status)
{
	const struct cod_lost_jobs *jobs = &status->lost_jobs;
	cod_autofree char *list = NULL;
	for (size_t i = 0; i < jobs->count; i++) {
		const struct cod_lost_job *job = &jobs->items[i];
		cod_autofree char *text = describe_job(job);
		cod_append_item(&list, ", ", text);
		if (i + 1 < jobs->count && cod_equal(job->time, jobs->items[i + 1].time))
			continue;

		cod_strings_addf(
			&status->problems,
			"slurmctld crashed before %s and lost these jobs; resubmit any that did not finish: %s.",
			job->time ?: "", list);
		cod_set_text(&list, NULL);
	}
}

static void add_missing_patches(const struct cod_cluster *cluster, struct cod_status *status)
{
	const struct cod_patch_status *patches = &status->overview.patches;
	if (patches->check_has_failed)
		cod_strings_addf(
			&status->problems,
			"The head could not install its security updates, and tries again each hour; for the cause, "
			"run: cod exec %s --root -- journalctl -u cod-security-updates",
			cluster->name);
	if (!patches->wants_reboot)
		return;

	cod_autofree char *packages = cod_strings_join(cod_strings_argv(&patches->reboot_packages), ", ");
	cod_strings_addf(&status->problems,
	                 "The head needs a reboot to finish an update%s%s. Run 'cod upgrade %s', or 'cod exec %s "
	                 "--root -- reboot'.",
	                 *packages ? " of " : "", packages, cluster->name, cluster->name);
}

/* @thing is what the channel carries, such as "mail". */
static void add_failed_delivery(const struct cod_delivery_report *report, const char *thing,
                                struct cod_strings *problems)
{
	if (report->problem)
		cod_strings_addf(problems, "The head cannot send %lld %s%s, and keeps trying: %s.",
		                 (long long)report->waiting, thing, cod_plural(report->waiting), report->problem);

	size_t count = report->undelivered.count;
	if (count == 0)
		return;

	const struct cod_undelivered *last = &report->undelivered.items[count - 1];
	cod_strings_addf(problems, "The head gave up sending \"%s\" to %s at %s: %s.%s", last->subject, last->to,
	                 last->time, last->reason, count > 1 ? " 'cod status --json' lists the earlier ones." : "");
}

void cod_problems_add(const struct cod_cluster *cluster, struct cod_status *status)
{
	if (status->overview.scheduling_paused)
		cod_strings_add(&status->problems, "Slurm will start no jobs for a few seconds, until the nodes have "
		                                   "reconnected after slurmctld's restart.");
	if (status->overview.growth_paused)
		cod_strings_addf(&status->problems,
		                 "Autoscaling is paused, because the cluster is partly stopped; finish with 'cod stop "
		                 "%s', or undo it with 'cod start %s'.",
		                 cluster->name, cluster->name);

	const struct cod_definition *definition = &cluster->record.definition;
	bool is_replacing_head = definition->upgrade || cluster->record.migration;
	if (is_replacing_head || cod_upgrade_nodes_are_pending(cluster))
		cod_strings_addf(&status->problems,
		                 "The replacement of the %s is not complete; finish it with 'cod upgrade %s'.",
		                 is_replacing_head ? "head" : "nodes", cluster->name);
	else if (definition->update)
		cod_strings_add(&status->problems, "An update is not complete; run 'cod update' again to finish it.");
	else if (status->state == COD_CONDITION_RUNNING)
		add_short_groups(cluster, status);

	add_lost_jobs(status);
	add_missing_patches(cluster, status);
	add_failed_delivery(&status->mail, "mail", &status->problems);
	add_failed_delivery(&status->webhook, "alert", &status->problems);
	cod_each (problem, status->problems)
		cod_printable(*problem);
}
