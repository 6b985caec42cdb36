/* A table as spreadsheets export it: CSV with commas, semicolons or tabs. */
#pragma once

#include "common/error.h"
#include "common/file.h"

#define COD_SHEET_SIZE_MAX (16 * COD_MIB)
#define COD_SHEET_ROWS_MAX 20000
#define COD_SHEET_COLUMNS_MAX 2000
#define COD_SHEET_CELL_MAX (64 * COD_KIB)

struct cod_sheet_row {
	int64_t number;           /* from 1, with the empty rows counted */
	struct cod_strings cells; /* trimmed, up to the last that is not empty */
};

/* It has no empty rows. */
struct cod_sheet {
	struct cod_sheet_row *items;
	size_t count;
};

void cod_sheet_free(struct cod_sheet *sheet);

/*
 * Gives a file's bytes as UTF-8 with LF. Text that is neither UTF-8 nor UTF-16 is taken for Windows-1252, in which
 * Excel saves CSV in western locales, and *@ret_is_guess says so. A workbook fails with a message that names its kind.
 */
bool cod_sheet_decode(const struct cod_bytes *file, char **ret_text, bool *ret_is_guess, struct cod_error *err);
/* The separators that @text may have: the one that Excel's first line "sep=;" names, or else all three. */
const char *cod_sheet_separators(const char *text);
/* Reads up to @rows_max rows that are not empty, or with 0 all of them. *@ret keeps those before a failure. */
bool cod_sheet_parse(const char *text, char separator, size_t rows_max, struct cod_sheet *ret, struct cod_error *err);
