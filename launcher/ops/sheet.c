#include "launcher/ops/sheet.h"

#include "common/text_file.h"

#include <csv.h>
#include <iconv.h>

#define BLOCK_SIZE (4 * COD_KIB)
#define UTF8_PER_BYTE_MAX 3

void cod_sheet_free(struct cod_sheet *sheet)
{
	cod_each (row, *sheet)
		cod_strings_free(&row->cells);
	free(sheet->items);
	*sheet = (struct cod_sheet){ 0 };
}

static bool check_kind(const char *start, struct cod_error *err)
{
	static const struct {
		const char *start, *kind;
	} kinds[] = {
		{ "PK\003\004", "a workbook (.xlsx, .ods or .numbers) or a ZIP archive" },
		{ "\xd0\xcf\x11\xe0", "an Excel workbook (.xls)" },
		{ "%PDF-", "a PDF" },
		{ "{\\rtf", "rich text (.rtf)" },
		{ "\x1f\x8b", "compressed with gzip" },
		{ "<?xml", "XML" },
		{ "<!DOCTYPE", "a web page" },
		{ "<html", "a web page" },
	};
	for (size_t i = 0; i < COD_COUNT(kinds); i++)
		if (strncasecmp(start, kinds[i].start, strlen(kinds[i].start)) == 0)
			return cod_fail_usage(err, "this is %s, not CSV; export or save the sheet as CSV UTF-8",
			                      kinds[i].kind);
	return true;
}

/* NULL if @file is not in that encoding, or has a NUL, as no text does. */
static char *convert(const struct cod_bytes *file, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)converter == -1)
		return NULL;

	size_t room = UTF8_PER_BYTE_MAX * file->size;
	cod_autofree char *text = cod_new(room + 1, 1);
	char *from = file->data;
	char *to = text;
	size_t left = file->size;
	size_t outcome = iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	if (outcome == (size_t)-1 || text + strlen(text) != to)
		return NULL;
	return cod_take(text);
}

static const char *encoding_of(const struct cod_bytes *file)
{
	if (cod_bytes_are_utf16(file))
		return !file->data[0] || cod_after(file->data, "\xfe\xff") ? "UTF-16BE" : "UTF-16LE";
	return cod_text_is_utf8(file->data) ? "UTF-8" : "WINDOWS-1252";
}

/* In place. What cannot be seen in a cell, and comes along when it is pasted from a web page, is made plain. */
static void make_plain(char *text)
{
	static const struct {
		const char *from, *to;
	} changes[] = {
		{ "\r\n", "\n" },  { "\r", "\n" },   { "\u00a0", " " }, { "\u202f", " " },
		{ "\u3000", " " }, { "\u200b", "" }, { "\ufeff", "" },  { "\x1a", "" },
	};

	char *to = text;
	for (const char *at = text; *at;) {
		size_t i = 0;
		while (i < COD_COUNT(changes) && (*at != *changes[i].from || !cod_after(at, changes[i].from)))
			i++;

		if (i == COD_COUNT(changes)) {
			*to++ = *at++;
		} else {
			to = mempcpy(to, changes[i].to, strlen(changes[i].to));
			at += strlen(changes[i].from);
		}
	}
	*to = '\0';
}

bool cod_sheet_decode(const struct cod_bytes *file, char **ret_text, bool *ret_is_guess, struct cod_error *err)
{
	if (file->size == 0)
		return cod_fail_usage(err, "it is empty");
	if (file->size > COD_SHEET_SIZE_MAX)
		return cod_fail(err, COD_ERROR_TOO_LARGE, "it is larger than the limit of 16 MiB");
	if (!check_kind(cod_text_skip_bom(file->data), err))
		return false;

	const char *encoding = encoding_of(file);
	*ret_text = convert(file, encoding);
	if (!*ret_text)
		return cod_fail_usage(err, "this is not text in UTF-8 or UTF-16; save the sheet as CSV UTF-8");

	*ret_is_guess = cod_equal(encoding, "WINDOWS-1252");
	make_plain(*ret_text);
	return true;
}

const char *cod_sheet_separators(const char *text)
{
	const char *line = cod_after(text, "\"") ?: text;
	if (strncasecmp(line, "sep=", strlen("sep=")) != 0)
		return ",;\t";

	for (const char *const *known = (const char *const[]){ ",", ";", "\t", "|", NULL }; *known; known++)
		if (cod_after(line + strlen("sep="), *known))
			return *known;
	return ",;\t";
}

struct parsing {
	struct cod_sheet *sheet;
	struct cod_sheet_row row;
	size_t empty_cells; /* since the last that has text */
	bool is_too_large;
};

static void add_cell(void *data, size_t size, void *context)
{
	struct parsing *self = context;
	cod_autofree char *copy = cod_format("%.*s", (int)size, data ? (const char *)data : "");
	const char *cell = cod_trim(copy);
	if (!*cell) {
		self->empty_cells++;
		return;
	}

	self->is_too_large |= size > COD_SHEET_CELL_MAX;
	self->is_too_large |= self->row.cells.count + self->empty_cells >= COD_SHEET_COLUMNS_MAX;
	if (self->is_too_large)
		return;

	for (; self->empty_cells > 0; self->empty_cells--)
		cod_strings_add(&self->row.cells, "");
	cod_strings_add(&self->row.cells, cell);
}

static void end_row(int terminator, void *context)
{
	(void)terminator;
	struct parsing *self = context;
	if (self->is_too_large)
		return;

	if (self->row.cells.count > 0)
		*cod_list_add(self->sheet) = self->row;
	self->row = (struct cod_sheet_row){ .number = self->row.number + 1 };
	self->empty_cells = 0;
}

/* libcsv's own would also drop tabs, which may be the separator. */
static int is_space(unsigned char character)
{
	return character == ' ';
}

static bool parse(struct csv_parser *parser, struct parsing *self, const char *text, size_t rows_max,
                  struct cod_error *err)
{
	for (size_t size; (size = strnlen(text, BLOCK_SIZE)) > 0; text += size) {
		if (csv_parse(parser, text, size, add_cell, end_row, self) != size)
			return cod_fail_usage(err, "row %lld: %s", (long long)self->row.number,
			                      csv_strerror(csv_error(parser)));
		if (self->is_too_large)
			break;
		if (rows_max > 0 && self->sheet->count >= rows_max)
			return true;
		if (self->sheet->count > COD_SHEET_ROWS_MAX)
			return cod_fail_usage(err, "it has more than %d rows", COD_SHEET_ROWS_MAX);
	}

	/* A quote within a cell is let pass, but one that is never closed would swallow the rows below it. */
	csv_set_opts(parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
	bool is_whole = csv_fini(parser, add_cell, end_row, self) == 0;
	if (self->is_too_large)
		return cod_fail_usage(err, "row %lld has more than %d columns, or a cell of more than 64 KiB",
		                      (long long)self->row.number, COD_SHEET_COLUMNS_MAX);
	if (!is_whole)
		return cod_fail_usage(err, "row %lld has a quotation mark that is never closed",
		                      (long long)self->row.number);
	return true;
}

bool cod_sheet_parse(const char *text, char separator, size_t rows_max, struct cod_sheet *ret, struct cod_error *err)
{
	cod_cleanup(csv_free) struct csv_parser parser;
	csv_init(&parser, CSV_REPALL_NL);
	csv_set_delim(&parser, (unsigned char)separator);
	csv_set_space_func(&parser, is_space);
	csv_set_blk_size(&parser, COD_SHEET_CELL_MAX);

	struct parsing self = { .sheet = ret, .row.number = 1 };
	bool is_parsed = parse(&parser, &self, text, rows_max, err);
	cod_strings_free(&self.row.cells);
	return is_parsed;
}
