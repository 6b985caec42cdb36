#include "launcher/ops/roster_cells.h"

#include <time.h>

#define BETWEEN_KEYS " \t;,|"
#define KEY_TYPE_MAX 64
#define TIME_OF_DAY "(,? +|T)[0-9]{1,2}:[0-9]{2}.*"

bool cod_roster_cell_is_blank(const char *cell)
{
	cod_autofree char *lower = cod_lower(cod_copy(cell));
	return cod_matches(lower, "-*|#?n/a|none|null|tbd|\u2013|\u2014");
}

char *cod_roster_cell_address(const char *cell)
{
	if (cod_matches(cell, "[^<>@]*<[^<>]+>")) {
		const char *address = strchr(cell, '<') + 1;
		return cod_format("%.*s", (int)strcspn(address, ">"), address);
	}
	return cod_copy(cod_after(cell, "mailto:") ?: cell);
}

/* Beside "Vorname", "Name" is the last name, and beside "Apellidos", "Nombre" is the first. */
char *cod_roster_cell_name(const char *name, const char *first, const char *last)
{
	const char *parts[] = { first, name, last };
	if (*first && *last) {
		parts[1] = "";
	} else if (strchr(name, ' ')) {
		parts[0] = strstr(name, first) ? "" : first;
		parts[2] = strstr(name, last) ? "" : last;
	}

	cod_autostrings struct cod_strings words = { 0 };
	for (size_t i = 0; i < COD_COUNT(parts); i++)
		cod_strings_split(&words, parts[i], " \t");
	return cod_strings_join(cod_strings_argv(&words), " ");
}

/* Every key's base64 starts with AAAA. */
static bool starts_key(const char *text)
{
	if (!cod_after(text, "ssh-") && !cod_after(text, "ecdsa-") && !cod_after(text, "sk-"))
		return false;

	size_t length = 0;
	while (length < KEY_TYPE_MAX && !strchr(BETWEEN_KEYS "\n", text[length]))
		length++;
	return cod_after(text + length + strspn(text + length, " \t"), "AAAA");
}

/* Blanks out the separators that come before @end, so that none is taken for a part of the key. */
static void blank_separators(const char *start, char *end)
{
	while (end > start && strchr(BETWEEN_KEYS, end[-1]))
		*--end = ' ';
}

/* In place. A second key on a line would otherwise pass for the first one's comment. */
static bool split_line(char *line, struct cod_error *err)
{
	const char *previous = NULL;
	for (char *at = line; *at; at++) {
		bool starts_word = at == line || strchr(BETWEEN_KEYS, at[-1]);
		if (!starts_word || !starts_key(at))
			continue;

		/* The options that restrict the second key would be dropped as that comment. */
		if (previous && memchr(previous, '"', (size_t)(at - previous)))
			return cod_fail_usage(err, "put a key that has options on a line of its own");
		if (previous) {
			blank_separators(line, at);
			at[-1] = '\n';
		}
		previous = at;
	}

	blank_separators(line, line + strlen(line));
	return true;
}

bool cod_roster_cell_keys(const char *cell, char **ret_lines, struct cod_error *err)
{
	cod_autostrings struct cod_strings lines = { 0 };
	cod_strings_split(&lines, cell, "\n");
	cod_each (line, lines)
		if (!split_line(*line, err))
			return false;

	*ret_lines = cod_strings_join(cod_strings_argv(&lines), "\n");
	return true;
}

/* A time after the date is dropped. */
static bool read_date(const char *cell, const char *format, struct tm *ret)
{
	*ret = (struct tm){ 0 };
	const char *rest = strptime(cell, format, ret);
	return rest && cod_matches(rest, "(" TIME_OF_DAY ")?") && ret->tm_year >= 70;
}

static bool read_plain_date(const char *cell, struct tm *ret)
{
	static const char *const formats[] = { "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",  "%d.%m.%Y",     "%d %b %Y",
		                               "%d-%b-%Y", "%b %d %Y", "%b %d, %Y", "%A, %b %d, %Y" };
	for (size_t i = 0; i < COD_COUNT(formats); i++)
		if (read_date(cell, formats[i], ret))
			return true;
	return false;
}

static char *date_text(const struct tm *day)
{
	return cod_format("%04d-%02d-%02d", day->tm_year + 1900, day->tm_mon + 1, day->tm_mday);
}

bool cod_roster_cell_date(const char *cell, char **ret_date, struct cod_error *err)
{
	struct tm day;
	if (read_plain_date(cell, &day)) {
		*ret_date = date_text(&day);
		return true;
	}

	struct tm other;
	bool is_day_first = read_date(cell, "%d/%m/%Y", &day) || read_date(cell, "%d-%m-%Y", &day);
	bool is_month_first = read_date(cell, "%m/%d/%Y", &other) || read_date(cell, "%m-%d-%Y", &other);
	if (!is_day_first && !is_month_first)
		return cod_fail_usage(err, "'%.80s' is not a date with its whole year; write it as in 2030-06-30",
		                      cell);

	cod_autofree char *first = date_text(is_day_first ? &day : &other);
	cod_autofree char *second = date_text(is_month_first ? &other : &day);
	if (!cod_equal(first, second))
		return cod_fail_usage(err, "'%.80s' could be %s or %s; write one of those", cell, first, second);

	*ret_date = cod_take(first);
	return true;
}
