#include "common/clock.h"
#include "common/progress.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/usage.h"

#define DECIMALS 2
#define SMALLEST_SHOWN 0.005

static bool read_key(const char *text, enum cod_usage_key *ret, struct cod_error *err)
{
	for (*ret = 0; cod_usage_key_names[*ret]; (*ret)++)
		if (cod_equal(text, cod_usage_key_names[*ret]))
			return true;
	return cod_fail_usage(err, "--by takes user, account or group, not '%.80s'", text);
}

static bool read_period(const struct cod_arguments *arguments, struct cod_period *ret, struct cod_error *err)
{
	int64_t now_s = cod_wall_clock_ms() / COD_SECOND;
	const char *from = cod_flag_text(arguments, "from");
	const char *to = cod_flag_text(arguments, "to");
	struct cod_period first = COD_ALL_TIME;
	struct cod_period last = COD_ALL_TIME;
	if (from && !cod_period_parse(from, now_s, &first, err))
		return cod_fail_within(err, "--from");
	if (to && !cod_period_parse(to, now_s, &last, err))
		return cod_fail_within(err, "--to");

	*ret = (struct cod_period){ first.from_s, last.to_s };
	cod_autofree char *start = cod_local_time_text(ret->from_s);
	if (ret->from_s > now_s)
		return cod_fail_usage(err, "--from is %s, which is in the future", start);
	if (ret->from_s >= ret->to_s)
		return cod_fail_usage(err, "--to has to be later than --from, which is %s", start);
	return true;
}

static void add_number(struct cod_table *table, double number)
{
	cod_autofree char *text = cod_usage_number_text(number, DECIMALS);
	cod_table_add(table, text);
}

static void add_dollars(struct cod_table *table, const struct cod_usage_row *line)
{
	if (!line->lacks_price)
		add_number(table, line->known_dollars);
	else if (line->known_dollars >= SMALLEST_SHOWN)
		cod_table_addf(table, "%.2f + unknown", line->known_dollars);
	else
		cod_table_add(table, "unknown");
}

/* The last minute that it includes is what people expect to read. */
static char *describe_period(struct cod_period period)
{
	cod_autofree char *from = period.from_s ? cod_local_time_text(period.from_s) : cod_copy("the cluster's launch");
	cod_autofree char *to = cod_local_time_text(period.to_s - 1);
	return cod_format("Usage from %s through %s.", from, to);
}

static void print_table(const struct cod_usage_report *report)
{
	cod_autotable(table, cod_usage_key_names[report->by], "jobs", "cpu-hours", "gpu-hours", "node-hours",
	              "dollars");
	struct cod_usage_rows lines = cod_usage_lines(report);
	cod_each (line, lines) {
		cod_table_add(&table, line->name);
		cod_table_add_number(&table, line->jobs);
		add_number(&table, line->cpu_hours);
		if (line->lacks_gpu_hours)
			cod_table_add(&table, "unknown");
		else
			add_number(&table, line->gpu_hours);
		add_number(&table, line->node_hours);
		add_dollars(&table, line);
	}
	free(lines.items);
	cod_table_print(&table);
}

static void mention_limits(const struct cod_usage_report *report)
{
	if (report->total.lacks_price)
		cod_note("Some machines had no known price; a group's 'price' gives its nodes one from then on.");
	if (report->idle.lacks_gpu_hours)
		cod_note("Slurm counts a job's GPUs only with 'accounting = yes'; other jobs are charged by their "
		         "CPUs.");
	if (report->idle.cpu_hours < -SMALLEST_SHOWN || report->idle.node_hours < -SMALLEST_SHOWN)
		cod_note("The idle time is below zero, as jobs have shared CPUs, or have run while the head was down.");

	cod_autofree char *end = cod_local_time_text(report->estimated_before_s);
	if (report->estimated_before_s)
		cod_note("Before %s the head kept only totals, so earlier node-hours and dollars are estimates, and "
		         "earlier idle CPUs and GPUs are left out.",
		         end);
}

static bool show_usage(struct cod_arguments *arguments, struct cod_error *err)
{
	bool as_json = cod_flag_given(arguments, "json");
	bool as_csv = cod_flag_given(arguments, "csv");
	if (as_json && as_csv)
		return cod_fail_usage(err, "give either --json or --csv");

	struct cod_usage_request request;
	if (!read_key(cod_flag_text(arguments, "by") ?: "user", &request.by, err))
		return false;
	if (!read_period(arguments, &request.period, err))
		return false;

	struct cod_target target;
	cod_auto(cod_access, access);
	if (!cod_command_target(arguments, &access, &target, err))
		return false;

	cod_auto(cod_usage_report, report);
	if (!cod_usage_of(&target, &request, &report, err))
		return false;

	if (as_json) {
		cod_schema_print(&cod_usage_report_schema, &report);
		return true;
	}

	cod_autofree char *period = describe_period(report.period);
	if (as_csv) {
		cod_autofree char *csv = cod_usage_csv(&report);
		cod_note("%s", period);
		fputs(csv, stdout);
	} else {
		printf("%s\n\n", period);
		print_table(&report);
	}
	fflush(stdout);
	mention_limits(&report);
	return true;
}

const struct cod_verb cod_usage_verb = {
	.name = "usage",
	.usage = "[NAME]",
	.summary = "Show the jobs, hours and dollars that each user, account or group has used",
	.examples = "  cod usage\n"
		    "  cod usage lab --by account --from 2027-03-01 --to 2027-03-31 --csv\n"
		    "  cod usage --by group --from '7 days ago'\n",
	.flags = COD_FLAGS(
		{ .name = "by", .value = "WHAT", .help = "list each user, account or group", .fallback = "user" },
		{ .name = "from",
	          .value = "DATE",
	          .help = "start at this day, month or time, in this computer's time zone",
	          .implied = "the launch" },
		{ .name = "to", .value = "DATE", .help = "end with this day, month or time", .implied = "now" },
		{ .name = "csv", .help = "print the result as CSV, for a spreadsheet" }, COD_FLAG_CLOUD, COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = show_usage,
};
