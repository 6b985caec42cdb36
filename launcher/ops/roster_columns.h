/* Finds the header of a roster, and what each of its columns holds. */
#pragma once

#include "launcher/ops/sheet.h"

enum cod_column_kind {
	COD_COLUMN_IGNORED,
	COD_COLUMN_LOGIN,
	COD_COLUMN_NAME,
	COD_COLUMN_FIRST_NAME,
	COD_COLUMN_LAST_NAME,
	COD_COLUMN_EMAIL,
	COD_COLUMN_SSH_KEY, /* the only kind that several columns can have */
	COD_COLUMN_ACCOUNT,
	COD_COLUMN_PROJECTS,
	COD_COLUMN_EXPIRES,
	COD_COLUMN_KINDS,
};

struct cod_roster_columns {
	char separator;
	int64_t header_row;
	struct cod_strings headings;
	enum cod_column_kind kinds[COD_SHEET_COLUMNS_MAX];
};

void cod_roster_columns_free(struct cod_roster_columns *columns);
/* @text is as cod_sheet_decode() gives it. The header is the early row that has the most headings that cod knows. */
bool cod_roster_columns_find(const char *text, struct cod_roster_columns *ret, struct cod_error *err);
bool cod_roster_columns_have(const struct cod_roster_columns *columns, enum cod_column_kind kind);
/* The cell of @row in the first column of that kind; "" if there is none. */
const char *cod_roster_columns_cell(const struct cod_roster_columns *columns, const struct cod_sheet_row *row,
                                    enum cod_column_kind kind);
