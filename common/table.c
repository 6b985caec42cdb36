#include "common/table.h"

#include "common/progress.h"

#include <ctype.h>

/* A NULL @row is the heading. */
static char *cell(const json_t *row, const char *key)
{
	if (!row) {
		char *heading = cod_copy(key);
		for (char *at = heading; *at; at++)
			*at = (char)toupper(*at);
		return heading;
	}
	const json_t *value = json_object_get(row, key);
	if (json_is_string(value))
		return cod_format("%.*s", (int)strcspn(json_string_value(value), "\n"), json_string_value(value));
	if (json_is_array(value))
		return cod_json_join(value, ",");
	return value && !json_is_null(value) ? cod_json_dump(value) : cod_copy("");
}

static void print_row(const json_t *row, const char *const *keys, const int *widths)
{
	cod_autofree char *line = cod_copy("");
	for (size_t i = 0; keys[i]; i++) {
		cod_autofree char *text = cell(row, keys[i]);
		cod_append(&line, "%-*s  ", widths[i], *text || !keys[i + 1] ? text : "-");
	}
	puts(cod_trim(line));
}

void cod_table_print(const json_t *rows, const char *const *keys)
{
	size_t columns = 0;
	while (keys[columns])
		columns++;
	cod_autofree int *widths = cod_new(columns, sizeof(*widths));
	for (size_t i = 0; i < columns; i++) {
		widths[i] = (int)strlen(keys[i]);
		cod_json_each (row, rows) {
			cod_autofree char *text = cell(row, keys[i]);
			widths[i] = (int)cod_max(widths[i], (int64_t)strlen(text));
		}
	}
	cod_progress_clear();
	print_row(NULL, keys, widths);
	cod_json_each (row, rows)
		print_row(row, keys, widths);
}
