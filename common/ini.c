#include "common/ini.h"

#include "common/file.h"
#include "common/json.h"

#include <ctype.h>
#include <ini.h>

#define FILE_MAX (4 * COD_MIB)
#define LINE_MAX_BYTES (16 * COD_KIB)
#define BOM "\xef\xbb\xbf"
#define BLANKS " \t"

struct reading {
	const struct cod_ini_reader *reader;
	const char *path;
	char *rest, *where;
	int line;
	bool awaits_key, failed;
	struct cod_error *err;
};

static bool is_comment(char letter)
{
	return letter == '#' || letter == ';';
}

/* An SSH key's options can have \" inside their quotes. */
static char *closing_quote(char *opening)
{
	char *end = strchr(opening + 1, *opening);
	while (end && *end == '"' && end[-1] == '\\' && strchr(end + 1, '"'))
		end = strchr(end + 1, '"');
	return end;
}

/* Quotes that start further in are part of the value, but shield a # all the same. */
static char *cut_comment(char *text)
{
	for (char *at = text; *at; at++) {
		if (*at == '"' || (*at == '\'' && at > text && strchr("= ", at[-1]))) {
			at = closing_quote(at) ?: at;
		} else if (is_comment(*at) && (at == text || isblank(at[-1]))) {
			*at = '\0';
			break;
		}
	}
	return cod_trim(text);
}

/* What word processors and web pages put in looks right, and would become part of a name or a password. */
static bool check_lookalikes(const char *text, struct cod_error *err)
{
	if (strstr(text, "\u00a0"))
		return cod_fail_usage(err, "there is a no-break space here; type a plain one");
	if (cod_after(text, "\u201c") || cod_after(text, "\u2018"))
		return cod_fail_usage(err, "these are curly quotes; type straight ones");
	return true;
}

/* Also for a list whose items are quoted one by one. */
static bool unquote(char *text, char **value, struct cod_error *err)
{
	while (*text == '"' || *text == '\'') {
		char *end = strchr(text + 1, *text);
		if (!end)
			return cod_fail_usage(err, "the quote is not closed; add the other %c", *text);
		cod_append(value, "%.*s", (int)(end - text - 1), text + 1);
		text = end + 1 + strspn(end + 1, BLANKS);
		if (!*text || is_comment(*text))
			return true;
		if (*text != ',')
			return cod_fail_usage(err, "text follows the closing quote; put the whole value in quotes");
		cod_append(value, ",");
		text += 1 + strspn(text + 1, BLANKS);
	}
	cod_append(value, "%s", cut_comment(text));
	return check_lookalikes(text, err);
}

char *cod_ini_quote(const char *value)
{
	/* With a comment after it, as a quote that is left open would take that in. */
	cod_autofree char *line = cod_format("%s # \"'", value), *read = NULL;
	struct cod_error ignored;
	if (*value && unquote(line, &read, &ignored) && cod_equal(read, value))
		return cod_copy(value);
	char quote = strchr(value, '"') ? '\'' : '"';
	if (strchr(value, quote))
		return cod_copy(value);
	return cod_format("%c%s%c", quote, value, quote);
}

static bool check_text(const char *text, struct cod_error *err)
{
	json_auto_t *valid = json_string(text);
	if (!valid)
		return cod_fail_usage(err, "this is not UTF-8; save the file as that");
	for (const char *at = text; *at; at++)
		if (iscntrl(*at) && *at != '\t')
			return cod_fail_usage(err, "there is a control character here; remove it");
	return true;
}

static int take_key(void *context, const char *section, const char *key, const char *text)
{
	(void)section;
	struct reading *reading = context;
	struct cod_error *err = reading->err;
	cod_autofree char *copy = cod_copy(text), *value = NULL;
	reading->awaits_key = false;
	reading->failed = !check_text(key, err) || !check_lookalikes(key, err) || !unquote(copy, &value, err) ||
	                  !check_text(value, err) ||
	                  !reading->reader->on_key(reading->reader->context, key, value, reading->where, err);
	return true;
}

static bool take_heading(const struct reading *reading, char *text)
{
	char *end = strchr(text, ']');
	if (!end || *cut_comment(end + 1))
		return cod_fail_usage(reading->err, "expected a heading such as [cluster], on a line of its own");
	*end = '\0';
	return check_text(text, reading->err) && check_lookalikes(text, reading->err) &&
	       reading->reader->on_heading(reading->reader->context, cod_trim(text + 1), reading->where, reading->err);
}

/*
 * inih gets only the lines with keys, whole and trimmed. It would cut a long heading, skip a section that has no
 * keys, and join an indented line to the one before.
 */
static char *next_line(char *line, int size, void *context)
{
	struct reading *reading = context;
	while (reading->rest && !reading->failed && !reading->awaits_key) {
		char *text = strsep(&reading->rest, "\r\n");
		text = cod_trim(text + (cod_after(text, BOM) ? strlen(BOM) : 0));
		if (reading->line++, !*text || is_comment(*text))
			continue;
		free(reading->where);
		reading->where = cod_format("%s:%d", reading->path, reading->line);
		if (strlen(text) > LINE_MAX_BYTES) {
			cod_fail_usage(reading->err, "the line is longer than the limit of %zu bytes", LINE_MAX_BYTES);
			reading->failed = true;
		} else if (*text == '[') {
			reading->failed = !take_heading(reading, text);
		} else {
			reading->awaits_key = true;
			snprintf(line, (size_t)size, "%s\n", text);
			return line;
		}
	}
	return NULL;
}

bool cod_ini_read(const char *path, const struct cod_ini_reader *reader, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes file = { 0 };
	if (!cod_file_read(path, FILE_MAX, &file, err))
		return cod_fail_usage(err, "%s", err->message);
	if (strlen(file.data) != file.size)
		return cod_fail_usage(err, "%s is in UTF-16, or is not text; save it as UTF-8", path);

	struct reading reading = { .reader = reader, .path = path, .rest = cod_unix_lines(file.data), .err = err };
	/* These are the whole program's, and the clouds' own files are read by other rules. */
	int max_line = ini_max_line;
	bool inline_comments = ini_allow_inline_comments;
	ini_max_line = LINE_MAX_BYTES + 3;
	ini_allow_inline_comments = false;
	ini_parse_stream(next_line, &reading, take_key, &reading);
	ini_max_line = max_line;
	ini_allow_inline_comments = inline_comments;

	cod_autofree char *where = reading.where;
	if (reading.awaits_key) /* The line is not shown, as it may hold a secret. */
		return cod_fail_usage(err, "%s: expected key = value on one line, a [heading] or a # comment", where);
	return !reading.failed || cod_fail_usage(err, "%s: %s", where, err->message);
}
