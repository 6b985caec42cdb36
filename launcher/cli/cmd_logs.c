#include "common/progress.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/logs.h"
#include "launcher/ops/lookup.h"

static bool print_news(struct cod_logs_reader *reader, bool as_json, struct cod_error *err)
{
	cod_auto(cod_logs, logs);
	if (!cod_logs_read(reader, &logs, err))
		return false;

	if (logs.kept_at && !as_json)
		cod_note("This is the end of the log of %s (machine %s), as the head received it at %s.", logs.name,
		         logs.instance, logs.kept_at);
	if (as_json)
		cod_schema_print(&cod_logs_schema, &logs);
	else
		fputs(logs.console, stdout);
	return true;
}

static bool show_changes(const struct cod_arguments *arguments, const struct cod_target *target, size_t count,
                         struct cod_error *err)
{
	if (cod_flag_given(arguments, "node") || cod_flag_given(arguments, "follow"))
		return cod_fail_usage(err, "--changes cannot be used with --node or --follow");

	cod_auto(cod_changes_reply, log);
	if (!cod_lookup_changes(target, &log, err))
		return false;

	size_t skipped = log.changes.count > count ? log.changes.count - count : 0;
	struct cod_changes last = { .items = skipped ? &log.changes.items[skipped] : log.changes.items,
		                    .count = log.changes.count - skipped };
	if (cod_flag_given(arguments, "json")) {
		cod_schema_print_array(&cod_change_schema, last.items, last.count);
		return true;
	}

	cod_autotable(table, "time", "admin", "generation", "change");
	cod_each (change, last) {
		cod_each (line, change->lines) {
			cod_table_add(&table, change->time);
			cod_table_add(&table, change->admin);
			cod_command_add_optional(&table,
			                         (struct cod_optional){ change->generation > 0, change->generation });
			cod_table_add(&table, *line);
		}
	}
	cod_table_print(&table);
	return true;
}

static bool show_logs(struct cod_arguments *arguments, struct cod_error *err)
{
	int64_t lines;
	if (!cod_parse_integer(cod_flag_text(arguments, "lines") ?: "200", 0, INT32_MAX, &lines))
		return cod_fail_usage(err, "--lines takes a whole number");

	bool follows = cod_flag_given(arguments, "follow");
	bool as_json = cod_flag_given(arguments, "json");
	if (follows && as_json)
		return cod_fail_usage(err, "--follow cannot be used with --json");

	struct cod_logs_request request = { .node = cod_flag_text(arguments, "node"), .lines = (unsigned)lines };
	request.previous = cod_flag_given(arguments, "previous");
	cod_auto(cod_access, access);
	if (!cod_command_target(arguments, &access, &request.target, err))
		return false;

	if (cod_flag_given(arguments, "changes"))
		return show_changes(arguments, &request.target, (size_t)lines, err);

	cod_cleanup(cod_logs_close) struct cod_logs_reader reader = { 0 };
	if (!cod_logs_open(&request, &reader, err))
		return false;

	do {
		if (!print_news(&reader, as_json, err))
			return false;
		if (!follows || fflush(stdout) != 0)
			return true;
	} while (cod_logs_wait(&reader));
	return true;
}

const struct cod_verb cod_logs_verb = {
	.name = "logs",
	.usage = "[NAME]",
	.summary = "Show a machine's console log, with its boot messages and its daemons' output",
	.examples = "  cod logs\n"
		    "  cod logs --node compute-2 --follow\n"
		    "  cod logs --node compute-2 --previous\n",
	.flags = COD_FLAGS(COD_FLAG_NODE,
	                   { .name = "lines",
	                     .value = "N",
	                     .help = "show this many lines from the end of the log",
	                     .fallback = "200",
	                     .letter = 'n' },
	                   { .name = "follow", .letter = 'f', .help = "keep printing new lines as they arrive" },
	                   { .name = "previous",
	                     .help = "show the log of the machine that had the node's name before it was replaced" },
	                   { .name = "changes",
	                     .help = "show the audit log of who changed the cluster, rather than a console log" },
	                   COD_FLAG_CLOUD, COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = show_logs,
};
