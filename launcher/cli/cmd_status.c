#include "cluster/units.h"
#include "common/clock.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/status.h"

#define EVENTS_SHOWN 10
#define ALERTS_SHOWN 20
#define QUOTAS_SHOWN 5
#define HOUR_S 3600
#define DAY_S 86400

static void add_boot_time(struct cod_table *table, const struct cod_named_numbers *timings, bool with_phases)
{
	cod_autofree char *phases = NULL;
	long long total = 0;
	cod_each (timing, *timings) {
		total += timing->value;
		cod_append(&phases, "%s%s %lld ms", phases ? ", " : "", timing->name, (long long)timing->value);
	}

	if (!phases)
		cod_table_add(table, NULL);
	else if (with_phases)
		cod_table_addf(table, "%lld ms (%s)", total, phases);
	else
		cod_table_addf(table, "%.1f s", (double)total / 1000);
}

static void add_machine(struct cod_table *table, const struct cod_node_status *machine, bool with_timings)
{
	cod_table_add(table, machine->name);
	cod_table_add(table, cod_node_state_names[machine->state]);
	cod_table_add(table, machine->group);
	cod_table_add(table, machine->address);
	cod_table_add(table, machine->instance);
	add_boot_time(table, &machine->timings, with_timings);
	cod_table_add(table, machine->error ?: machine->reason);
}

static void print_machines(const struct cod_status *status, bool with_timings)
{
	if (!status->head)
		return;

	cod_autotable(table, "name", "state", "group", "address", "instance", "boot", "note");
	add_machine(&table, status->head, with_timings);
	cod_each (node, status->nodes)
		add_machine(&table, node, with_timings);

	putchar('\n');
	cod_table_print(&table);
}

static void print_alerts(const struct cod_alerts *alerts)
{
	for (size_t i = 0; i < alerts->count && i < ALERTS_SHOWN; i++) {
		cod_autofree char *line =
			cod_format("Alert since %s: %s", alerts->items[i].time, alerts->items[i].text);
		puts(cod_printable(line));
	}
	if (alerts->count > ALERTS_SHOWN)
		printf("There are %zu alerts in all; --json lists them.\n", alerts->count);
}

static void print_groups(const struct cod_group_statuses *groups)
{
	cod_each (group, *groups) {
		printf("Group %s autoscales between %lld and %lld nodes.\n", group->name, (long long)group->min_nodes,
		       (long long)group->max_nodes);
		cod_autofree char *problem = cod_printable(cod_copy(group->problem ?: ""));
		if (*problem)
			printf("  It cannot autoscale at the moment: %s\n", problem);
	}
}

static void print_spending(const struct cod_overview *overview)
{
	const struct cod_usage *usage = overview->usage;
	if (usage) {
		printf("Usage so far: %.2f node-hours, and %.2f hours of the head", usage->node_hours,
		       usage->head_hours);
		if (usage->dollars > 0)
			printf("; $%.2f for the machines", usage->dollars);
		puts(".");
	}

	cod_autofree char *left = cod_span_text((overview->stops_in_s.value + 59) / 60 * 60);
	if (overview->stops_in_s.is_set)
		printf("The cluster stops itself in %s.\n", left);
}

static void print_budgets(const struct cod_budget_uses *budgets)
{
	cod_each (use, *budgets) {
		cod_autofree char *sentence = cod_printable(cod_budget_use_sentence(use));
		puts(sentence);
	}
}

static int fullest_first(const void *a, const void *b)
{
	const struct cod_disk_use *first = a;
	const struct cod_disk_use *second = b;
	if (cod_disk_use_is_quota(first) != cod_disk_use_is_quota(second))
		return cod_disk_use_is_quota(first) ? 1 : -1;
	return cod_disk_use_percent(second) - cod_disk_use_percent(first)
	               ?: strcmp(first->name ?: "", second->name ?: "");
}

static void print_disks(struct cod_disk_report *report, bool all)
{
	if (report->uses.count > 0)
		qsort(report->uses.items, report->uses.count, sizeof(*report->uses.items), fullest_first);

	size_t quotas = 0;
	cod_each (use, report->uses) {
		quotas += cod_disk_use_is_quota(use);
		cod_autofree char *sentence = cod_printable(cod_disk_use_sentence(use));
		if (all || quotas <= QUOTAS_SHOWN)
			puts(sentence);
	}

	if (!all && quotas > QUOTAS_SHOWN)
		printf("Those are the fullest of %zu disk quotas; --quotas shows them all.\n", quotas);
	if (report->not_enforced)
		puts(cod_printable(report->not_enforced));
}

static void print_patches(const struct cod_patch_status *patches)
{
	if (!patches->image_age_s.is_set)
		return;

	int64_t days = patches->image_age_s.value / DAY_S;
	printf("The head's image is %lld day%s old", (long long)days, cod_plural(days));
	int64_t hours = patches->checked_ago_s.value / HOUR_S;
	if (patches->checked_ago_s.is_set && !patches->check_has_failed)
		printf("; it installed its security updates %lld hour%s ago", (long long)hours, cod_plural(hours));
	puts(".");
}

static void print_last_backup(const struct cod_overview *overview)
{
	cod_autofree char *age = cod_age_text(overview->backup_age_s.value);
	if (overview->last_backup)
		printf("The last backup, %s, is %s old.\n", overview->last_backup, age);
}

static void print_events(const struct cod_events *events, bool all)
{
	if (events->count == 0)
		return;

	cod_autotable(table, "time", "subject", "kind", "text");
	size_t first = all || events->count < EVENTS_SHOWN ? 0 : events->count - EVENTS_SHOWN;
	for (size_t i = first; i < events->count; i++) {
		const struct cod_event *event = &events->items[i];
		cod_table_add(&table, event->time);
		cod_table_add(&table, event->subject);
		cod_table_add(&table, event->kind);
		cod_table_add(&table, event->text);
	}

	putchar('\n');
	cod_table_print(&table);
}

static bool show_status(struct cod_arguments *arguments, struct cod_error *err)
{
	struct cod_target target;
	cod_auto(cod_access, access);
	if (!cod_command_target(arguments, &access, &target, err))
		return false;

	cod_auto(cod_status, status);
	if (!cod_status_of(&target, &status, err))
		return false;

	if (cod_flag_given(arguments, "json")) {
		cod_schema_print(&cod_status_schema, &status);
		return true;
	}

	printf("Cluster %s (%s) is %s, with %zu node%s.\n", status.name, status.provider,
	       cod_condition_names[status.state], status.nodes.count, cod_plural((int64_t)status.nodes.count));
	cod_each (problem, status.problems)
		printf("Warning: %s\n", *problem);
	print_alerts(&status.alerts);
	print_groups(&status.groups);
	print_spending(&status.overview);
	print_budgets(&status.budgets);
	print_disks(&status.disks, cod_flag_given(arguments, "quotas"));
	print_last_backup(&status.overview);
	print_patches(&status.overview.patches);
	print_machines(&status, cod_flag_given(arguments, "timings"));
	print_events(&status.events, cod_flag_given(arguments, "events"));
	return true;
}

const struct cod_verb cod_status_verb = {
	.name = "status",
	.usage = "[NAME]",
	.summary = "Show a cluster's nodes, problems and recent events",
	.examples = "  cod status\n"
		    "  cod status lab --timings\n",
	.flags = COD_FLAGS({ .name = "timings", .help = "show how long each phase of each machine's boot took" },
	                   { .name = "events", .help = "show the last 100 events (default: the last 10)" },
	                   { .name = "quotas", .help = "show every disk quota (default: the 5 fullest)" },
	                   COD_FLAG_CLOUD, COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = show_status,
};
