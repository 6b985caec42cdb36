#include "launcher/ops/usage.h"

#include "launcher/ops/head_call.h"

#include <csv.h>

#define CSV_DECIMALS 6

bool cod_usage_of(const struct cod_target *target, const struct cod_usage_request *request,
                  struct cod_usage_report *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_remote_open(target, false, &remote, err))
		return false;
	if (!cod_head_call(&remote, &cod_route_usage, request, ret, err))
		return false;

	cod_each (row, ret->rows)
		if (row->name)
			cod_printable(row->name);
	return true;
}

static void add_line(struct cod_usage_rows *lines, const struct cod_usage_row *row, const char *name)
{
	struct cod_usage_row *line = cod_list_add(lines);
	*line = *row;
	line->name = (char *)name;
}

struct cod_usage_rows cod_usage_lines(const struct cod_usage_report *report)
{
	struct cod_usage_rows lines = { 0 };
	cod_each (row, report->rows)
		add_line(&lines, row, row->name ?: "(none)");
	add_line(&lines, &report->idle, "(idle)");
	add_line(&lines, &report->head, "(head)");
	add_line(&lines, &report->total, "(total)");
	return lines;
}

char *cod_usage_number_text(double number, int decimals)
{
	char *text = cod_format("%.*f", decimals, number);
	if (*text == '-' && strspn(text, "-0.") == strlen(text))
		memmove(text, text + 1, strlen(text));
	return text;
}

/* Quotes do not keep a spreadsheet from running a formula, but an apostrophe before it does. */
static void put_name(FILE *csv, const char *name)
{
	bool is_like_formula = *name && strchr("=+-@\t\r\n ", *name);
	cod_autofree char *text = cod_format("%s%s", is_like_formula ? "'" : "", name);
	csv_fwrite(csv, text, strlen(text));
}

static void put_number(FILE *csv, double number, bool is_unknown)
{
	cod_autofree char *text = cod_usage_number_text(number, CSV_DECIMALS);
	fprintf(csv, ",%s", is_unknown ? "unknown" : text);
}

static void put_line(FILE *csv, const struct cod_usage_row *line)
{
	put_name(csv, line->name);
	fprintf(csv, ",%lld", (long long)line->jobs);
	put_number(csv, line->cpu_hours, false);
	put_number(csv, line->gpu_hours, line->lacks_gpu_hours);
	put_number(csv, line->node_hours, false);
	put_number(csv, line->known_dollars, line->lacks_price);
	fputc('\n', csv);
}

char *cod_usage_csv(const struct cod_usage_report *report)
{
	char *text = NULL;
	size_t size;
	FILE *csv = cod_must(open_memstream(&text, &size));
	fprintf(csv, "%s,jobs,cpu_hours,gpu_hours,node_hours,dollars\n", cod_usage_key_names[report->by]);

	struct cod_usage_rows lines = cod_usage_lines(report);
	cod_each (line, lines)
		put_line(csv, line);
	free(lines.items);
	fclose(csv);
	return text;
}
