#include "head/roster/database.h"

#include "common/clock.h"

/* The first release had this version. No roster has had a lower one. */
#define FIRST_VERSION 2
#define LATEST_VERSION (FIRST_VERSION + (int64_t)COD_COUNT(migrations))

static const char first_tables[] =
	"BEGIN;"
	"CREATE TABLE members (instance TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, node_group TEXT NOT NULL,"
	" address TEXT NOT NULL, credential_hash TEXT NOT NULL, host_key TEXT NOT NULL, sockets INT, cores INT,"
	" threads INT, memory_mib INT, standing INT NOT NULL, joins INT NOT NULL, admission INT NOT NULL,"
	" lost_jobs INT NOT NULL DEFAULT 0, gpus INT NOT NULL DEFAULT 0, existing INT NOT NULL DEFAULT 0);"
	"CREATE INDEX members_by_address ON members (address);"
	"CREATE TABLE former_members (instance TEXT UNIQUE, credential_hash TEXT NOT NULL);"
	"CREATE TABLE usage (node_ms INT, head_ms INT, unpriced_ms INT, microdollars INT);"
	"INSERT INTO usage VALUES (0, 0, 0, 0);"
	"CREATE TABLE secrets (hash TEXT PRIMARY KEY, revoked_at INT);"
	"CREATE TABLE events (time INT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, text TEXT NOT NULL);"
	"PRAGMA user_version = 2;"
	"COMMIT;";

/* Each leads from one version to the next, starting with the first. */
static const char *const migrations[] = {
	"BEGIN;"
	"ALTER TABLE members ADD COLUMN gpu_sockets TEXT NOT NULL DEFAULT '';"
	"PRAGMA user_version = 3;"
	"COMMIT;",

	/* The totals stay as they are, and the history goes on from their end. */
	"BEGIN;"
	"ALTER TABLE usage ADD COLUMN end_ms INT;"
	"UPDATE usage SET end_ms = 1000 * strftime('%s', 'now');"
	"CREATE TABLE machine_time (node_group TEXT NOT NULL, price INT NOT NULL, mix TEXT NOT NULL,"
	" start_ms INT NOT NULL, end_ms INT NOT NULL, machine_ms INT NOT NULL, cpu_ms INT NOT NULL,"
	" gpu_ms INT NOT NULL);"
	"CREATE INDEX machine_time_by_end ON machine_time (node_group, end_ms);"
	"CREATE TABLE existing_machines (name TEXT PRIMARY KEY, node_group TEXT NOT NULL);"
	"PRAGMA user_version = 4;"
	"COMMIT;",
};

/* What heartbeats tell. It is kept in memory. */
static const char live_table[] =
	"CREATE TEMP TABLE live (instance TEXT PRIMARY KEY, phase INT, heard_at INT, changed_at INT, report TEXT,"
	" expected INT, needs_drain INT, evicting INT, activity TEXT, activity_at INT,"
	" verdict INT, sickness TEXT, owner INT, sick_at INT, replacing INT)";

bool cod_db_fail(struct cod_roster *roster, struct cod_error *err)
{
	int result = sqlite3_errcode(roster->db);
	enum cod_error_kind kind = result == SQLITE_FULL ? COD_ERROR_NO_SPACE : COD_ERROR_FAILED;
	if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
		roster->is_damaged = true;
		kind = COD_ERROR_DAMAGED;
	}
	return cod_fail(err, kind, "the roster: %s", sqlite3_errmsg(roster->db));
}

static sqlite3_stmt *prepare(struct cod_roster *roster, const char *sql)
{
	size_t i = 0;
	while (roster->statements[i].sql && roster->statements[i].sql != sql)
		if (++i == COD_STATEMENTS_MAX)
			abort();

	if (!roster->statements[i].sql &&
	    sqlite3_prepare_v2(roster->db, sql, -1, &roster->statements[i].prepared, NULL) == SQLITE_OK)
		roster->statements[i].sql = sql;
	return roster->statements[i].prepared;
}

sqlite3_stmt *cod_db_bind(struct cod_roster *roster, const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement = prepare(roster, sql);
	va_list values;
	va_start(values, types);
	for (int i = 0; statement && types[i]; i++) {
		if (types[i] == 's')
			sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, va_arg(values, int64_t));
	}
	va_end(values);
	return statement;
}

bool cod_db_execute(struct cod_roster *roster, sqlite3_stmt *bound, struct cod_error *err)
{
	cod_autorow sqlite3_stmt *statement = bound;
	if (!statement || sqlite3_step(statement) != SQLITE_DONE)
		return cod_db_fail(roster, err);
	return true;
}

static bool run_script(struct cod_roster *roster, const char *sql, struct cod_error *err)
{
	if (sqlite3_exec(roster->db, sql, NULL, NULL, NULL) != SQLITE_OK)
		return cod_db_fail(roster, err);
	return true;
}

bool cod_db_commit(struct cod_roster *roster, sqlite3_stmt *bound, struct cod_error *err)
{
	if (!run_script(roster, "PRAGMA synchronous = FULL", err))
		return false;

	bool stored = cod_db_execute(roster, bound, err);
	run_script(roster, "PRAGMA synchronous = NORMAL", &(struct cod_error){ 0 });
	return stored;
}

bool cod_db_number(struct cod_roster *roster, sqlite3_stmt *bound, int64_t *ret, struct cod_error *err)
{
	cod_autorow sqlite3_stmt *statement = bound;
	if (!statement || sqlite3_step(statement) != SQLITE_ROW)
		return cod_db_fail(roster, err);
	*ret = sqlite3_column_int64(statement, 0);
	return true;
}

const char *cod_db_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column) ?: "";
}

static bool migrate(struct cod_roster *roster, const char *path, struct cod_error *err)
{
	int64_t version = 0;
	if (!cod_db_number(roster, cod_db_bind(roster, "PRAGMA user_version", ""), &version, err))
		return false;
	bool is_new = version == 0;
	if (!is_new && (version < FIRST_VERSION || version > LATEST_VERSION))
		return cod_fail(err, COD_ERROR_TOO_NEW,
		                "%s has format version %lld, and cod " COD_VERSION " reads up to %lld; upgrade cod",
		                path, (long long)version, (long long)LATEST_VERSION);

	if (!run_script(roster, "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL", err))
		return false;
	if (is_new && !run_script(roster, first_tables, err))
		return false;

	for (version = cod_max(version, FIRST_VERSION); version < LATEST_VERSION; version++)
		if (!run_script(roster, migrations[version - FIRST_VERSION], err))
			return false;
	return true;
}

bool cod_roster_open(const char *path, struct cod_roster **ret, struct cod_error *err)
{
	cod_cleanup(cod_roster_closep) struct cod_roster *roster = cod_new(1, sizeof(*roster));
	pthread_mutex_init(&roster->mutex, NULL);
	roster->listening_since = cod_now_ms();
	if (sqlite3_open(path, &roster->db) != SQLITE_OK)
		return cod_db_fail(roster, err);

	/* The exclusive lock keeps out a second cod-head, and spares the disk a shared-memory file. */
	if (!run_script(roster, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY", err))
		return false;
	if (!migrate(roster, path, err))
		return false;
	if (!run_script(roster, live_table, err))
		return false;

	*ret = cod_take(roster);
	return true;
}

void cod_roster_close(struct cod_roster *roster)
{
	for (size_t i = 0; i < COD_STATEMENTS_MAX; i++)
		sqlite3_finalize(roster->statements[i].prepared);
	sqlite3_close(roster->db);
	cod_named_numbers_free(&roster->next_number);
	pthread_mutex_destroy(&roster->mutex);
	free(roster);
}
