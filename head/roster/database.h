/* The SQLite database under the roster's tables. */
#pragma once

#include "common/thread.h"
#include "head/roster/roster.h"

#include <sqlite3.h>

#define COD_STATEMENTS_MAX 64

struct cod_roster {
	pthread_mutex_t mutex;
	sqlite3 *db;
	struct {
		const char *sql;
		sqlite3_stmt *prepared;
	} statements[COD_STATEMENTS_MAX];
	int64_t listening_since, listened_at;
	bool is_damaged;
	struct cod_named_numbers next_number; /* by group: no lower number is free */
};

COD_DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_reset)
#define cod_autorow cod_cleanup(sqlite3_resetp)

/* Each of the functions below needs the lock. */
/* The kind is COD_ERROR_DAMAGED if the database is damaged. */
bool cod_db_fail(struct cod_roster *roster, struct cod_error *err);
/* @sql is a constant. @types has a letter for each parameter: s for a string, i for an int64_t. NULL on failure. */
sqlite3_stmt *cod_db_bind(struct cod_roster *roster, const char *sql, const char *types, ...);
/* Runs a statement that gives no rows. */
bool cod_db_execute(struct cod_roster *roster, sqlite3_stmt *bound, struct cod_error *err);
/* The same, and has it on disk before returning. */
bool cod_db_commit(struct cod_roster *roster, sqlite3_stmt *bound, struct cod_error *err);
/* Runs a statement that gives one number. */
bool cod_db_number(struct cod_roster *roster, sqlite3_stmt *bound, int64_t *ret, struct cod_error *err);
const char *cod_db_text(sqlite3_stmt *row, int column);
