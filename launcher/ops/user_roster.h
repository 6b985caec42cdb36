/* A roster: a list of users as a spreadsheet or a course system exports it. Reading one needs no cluster. */
#pragma once

#include "cluster/users.h"
#include "common/file.h"

struct cod_roster_user {
	int64_t row;
	struct cod_user user; /* with only what the row says */
};

struct cod_bad_row {
	int64_t row;
	char *problem;
};

struct cod_bad_rows {
	struct cod_bad_row *items;
	size_t count;
};

extern const struct cod_schema cod_bad_row_schema;

struct cod_user_roster {
	struct {
		struct cod_roster_user *items;
		size_t count;
	} users; /* of the good rows, each once */
	struct cod_bad_rows bad_rows;
	struct cod_strings ignored_columns;
	struct cod_strings notes; /* whole sentences on what was skipped or guessed */
};

void cod_user_roster_free(struct cod_user_roster *roster);
/* It fails only if the file as a whole is of no use. No cell is ever taken for the name of a file. */
bool cod_user_roster_read(const struct cod_bytes *file, struct cod_user_roster *ret, struct cod_error *err);

/* What is not printable ASCII in the problem is replaced, as it may quote a cell. */
void cod_bad_rows_add(struct cod_bad_rows *rows, int64_t row, const char *format, ...) COD_PRINTF(3);
