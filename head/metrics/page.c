#include "head/metrics/page.h"

#include "common/clock.h"

#define HOUR_S 3600

struct page {
	FILE *out;
	const char *name; /* of the family that is being written */
};

/* Prometheus has the names of counters, and no others, end in _total. */
static void begin(struct page *page, const char *name, const char *help)
{
	page->name = name;
	const char *type = cod_equal(strrchr(name, '_'), "_total") ? "counter" : "gauge";
	fprintf(page->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_label(FILE *out, const char *name, const char *value)
{
	fprintf(out, "%s=\"", name);
	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			fputc('\\', out);
		fputc(*value == '\n' ? 'n' : *value, out);
	}
	fputc('"', out);
}

/* @labels are names and values in turn, or NULL. */
static void sample(struct page *page, const char *const *labels, double value)
{
	fputs(page->name, page->out);
	for (const char *const *label = labels; label && *label; label += 2) {
		fputc(label == labels ? '{' : ',', page->out);
		write_label(page->out, label[0], label[1]);
	}
	fprintf(page->out, "%s %.15g\n", labels ? "}" : "", value);
}

static void single(struct page *page, const char *name, const char *help, double value)
{
	begin(page, name, help);
	sample(page, NULL, value);
}

static int one_node(const struct cod_node_status *node)
{
	(void)node;
	return 1;
}

static int cpus_of_node(const struct cod_node_status *node)
{
	return node->cpus;
}

static int gpus_of_node(const struct cod_node_status *node)
{
	return node->gpus;
}

static void sum_nodes(struct page *page, const struct cod_spec *spec, const struct cod_node_statuses *nodes,
                      int (*amount_of)(const struct cod_node_status *node))
{
	cod_each (group, spec->groups) {
		for (enum cod_node_state state = 0; cod_node_state_names[state]; state++) {
			double sum = 0;
			cod_each (node, *nodes)
				if (node->state == state && cod_equal(node->group, group->name))
					sum += amount_of(node);
			sample(page, COD_ARGV("group", group->name, "state", cod_node_state_names[state]), sum);
		}
	}
}

static void add_nodes(struct page *page, const struct cod_spec *spec, const struct cod_head_status *status)
{
	begin(page, "cod_nodes", "The nodes that have joined.");
	sum_nodes(page, spec, &status->nodes, one_node);
	begin(page, "cod_node_cpus", "The CPUs of those nodes.");
	sum_nodes(page, spec, &status->nodes, cpus_of_node);
	begin(page, "cod_node_gpus", "The GPUs of those nodes.");
	sum_nodes(page, spec, &status->nodes, gpus_of_node);

	begin(page, "cod_autoscaling_max_nodes", "The most nodes that an autoscaling group may have.");
	cod_each (group, status->groups)
		sample(page, COD_ARGV("group", group->name), (double)group->max_nodes);
	begin(page, "cod_autoscaling_problem", "1 if a group cannot autoscale; cod status says why.");
	cod_each (group, status->groups)
		sample(page, COD_ARGV("group", group->name), !cod_is_empty(group->problem));
}

static void add_jobs(struct page *page, const struct cod_spec *spec, const struct cod_job_counts *jobs)
{
	begin(page, "cod_jobs",
	      "The jobs and array tasks in the queue. One that waits in several partitions counts in each.");
	cod_each (count, *jobs)
		sample(page, COD_ARGV("partition", count->partition, "state", count->state), (double)count->jobs);
	begin(page, "cod_job_cpus", "The CPUs that those jobs hold, or ask for while they wait.");
	cod_each (count, *jobs)
		sample(page, COD_ARGV("partition", count->partition, "state", count->state), (double)count->cpus);

	/* Slurm counts a job's GPUs only for its accounting. */
	if (!spec->accounting)
		return;
	begin(page, "cod_job_gpus", "The GPUs that those jobs hold, or ask for while they wait.");
	cod_each (count, *jobs)
		sample(page, COD_ARGV("partition", count->partition, "state", count->state), (double)count->gpus);
}

static void add_usage(struct page *page, const struct cod_usage *usage)
{
	single(page, "cod_node_seconds_total", "How long the nodes have run, added up.", usage->node_hours * HOUR_S);
	single(page, "cod_head_seconds_total", "How long the head has run.", usage->head_hours * HOUR_S);
	if (usage->dollars > 0)
		single(page, "cod_cost_dollars_total", "What the machines have cost.", usage->dollars);
}

static void add_budget(struct page *page, const struct cod_budget_use *use, double value)
{
	const char *scope = use->account ? "account" : "cluster";
	const char *unit = cod_budget_unit_names[use->budget.unit];
	const char *period = use->budget.is_monthly ? "month" : "all";
	sample(page, COD_ARGV("scope", scope, "account", use->account ?: "", "unit", unit, "period", period), value);
}

static void add_budgets(struct page *page, const struct cod_budget_uses *budgets)
{
	begin(page, "cod_budget_limit", "The size of a budget, in its unit.");
	cod_each (use, *budgets)
		add_budget(page, use, use->budget.amount);
	begin(page, "cod_budget_used", "How much of a budget has been used, in its unit.");
	cod_each (use, *budgets)
		add_budget(page, use, use->used);
}

static void add_disk(struct page *page, const struct cod_disk_use *use, int64_t bytes)
{
	sample(page, COD_ARGV("kind", cod_disk_kind_names[use->kind], "name", use->name ?: ""), (double)bytes);
}

static void add_disks(struct page *page, const struct cod_disk_report *report)
{
	begin(page, "cod_disk_limit_bytes", "What users can fill of a disk, or the disk quota of a user or a project.");
	cod_each (use, report->uses)
		add_disk(page, use, use->limit_bytes);
	begin(page, "cod_disk_used_bytes", "How much of that is used.");
	cod_each (use, report->uses)
		add_disk(page, use, use->used_bytes);
}

static void add_alerts(struct page *page, const struct cod_head_status *status)
{
	single(page, "cod_alerts", "How many alerts stand.", (double)status->alerts.count);
	begin(page, "cod_alert", "1 for each alert that stands.");
	cod_each (alert, status->alerts)
		sample(page, COD_ARGV("kind", alert->kind, "subject", alert->subject), 1);

	begin(page, "cod_delivery_waiting",
	      "The mails that wait for the relay, and the alerts that wait for the webhook.");
	sample(page, COD_ARGV("channel", "mail"), (double)status->mail.waiting);
	sample(page, COD_ARGV("channel", "webhook"), (double)status->webhook.waiting);
	begin(page, "cod_delivery_problem", "1 if the last try of the relay or the webhook has failed.");
	sample(page, COD_ARGV("channel", "mail"), status->mail.problem != NULL);
	sample(page, COD_ARGV("channel", "webhook"), status->webhook.problem != NULL);
}

static void add_backups(struct page *page, const struct cod_backup_report *backups)
{
	single(page, "cod_backup_problem", "1 if the last scheduled backup has failed.", backups->problem != NULL);
	if (backups->last_id)
		single(page, "cod_backup_age_seconds", "The age of the newest complete backup.",
		       (double)cod_seconds_since(backups->last_s));
}

char *cod_metrics_page(const struct cod_spec *spec, const struct cod_head_status *status,
                       const struct cod_job_counts *jobs)
{
	char *text = NULL;
	size_t size;
	struct page page = { .out = cod_must(open_memstream(&text, &size)) };
	begin(&page, "cod_cluster_info", "The cluster's name and provider, and the version of cod on its head.");
	sample(&page, COD_ARGV("cluster", spec->name, "provider", spec->provider ?: "", "version", COD_VERSION), 1);
	single(&page, "cod_collected_timestamp_seconds", "When these metrics were collected.",
	       (double)cod_wall_clock_ms() / COD_SECOND);
	single(&page, "cod_slurm_up", "1 if slurmctld answers.", jobs != NULL);

	if (status->answered)
		add_nodes(&page, spec, status);
	if (jobs)
		add_jobs(&page, spec, jobs);
	if (status->usage)
		add_usage(&page, status->usage);
	add_budgets(&page, &status->budgets);
	add_disks(&page, &status->disks);
	add_alerts(&page, status);
	if (spec->backup_every_s)
		add_backups(&page, &status->backups);

	fclose(page.out);
	return cod_must(text);
}
