#include "common/table.h"

#include "common/progress.h"

#include <ctype.h>

struct cod_table cod_table_new(const char *const *headings)
{
	struct cod_table table = { 0 };
	cod_strings_extend(&table.cells, headings);
	table.columns = table.cells.count;

	cod_each (heading, table.cells)
		for (char *at = *heading; *at; at++)
			*at = (char)toupper(*at);
	return table;
}

void cod_table_add(struct cod_table *table, const char *text)
{
	text = text ?: "";
	cod_strings_addf(&table->cells, "%.*s", (int)strcspn(text, "\n"), text);
}

void cod_table_addf(struct cod_table *table, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = cod_vformat(format, arguments);
	va_end(arguments);
	cod_table_add(table, text);
}

void cod_table_add_number(struct cod_table *table, int64_t number)
{
	cod_table_addf(table, "%lld", (long long)number);
}

void cod_table_add_list(struct cod_table *table, const struct cod_strings *list)
{
	cod_autofree char *text = cod_strings_join(cod_strings_argv(list), ",");
	cod_table_add(table, text);
}

static void print_row(char *const *cells, const int *widths, size_t columns)
{
	cod_autofree char *line = cod_copy("");
	for (size_t i = 0; i < columns; i++) {
		bool needs_dash = !*cells[i] && i + 1 < columns;
		cod_append(&line, "%-*s  ", widths[i], needs_dash ? "-" : cells[i]);
	}
	puts(cod_trim(line));
}

void cod_table_print(const struct cod_table *table)
{
	const struct cod_strings *cells = &table->cells;
	if (cells->count % table->columns != 0)
		abort(); /* a row has too few cells or too many */

	cod_autofree int *widths = cod_new(table->columns, sizeof(*widths));
	for (size_t i = 0; i < cells->count; i++) {
		int *width = &widths[i % table->columns];
		*width = (int)cod_max(*width, (int64_t)strlen(cells->items[i]));
	}

	cod_progress_clear();
	for (size_t i = 0; i < cells->count; i += table->columns)
		print_row(cells->items + i, widths, table->columns);
}

void cod_table_free(struct cod_table *table)
{
	cod_strings_free(&table->cells);
}
