#include "head/roster.h"

#include "cluster/spec.h"
#include "common/clock.h"

#include <pthread.h>
#include <sqlite3.h>

#define ROSTER_VERSION 1

static const char schema[] =
	"BEGIN;"
	"CREATE TABLE members (instance TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, node_group TEXT NOT NULL,"
	" address TEXT NOT NULL, credential_hash TEXT NOT NULL, host_key TEXT NOT NULL, sockets INT, cores INT,"
	" threads INT, memory_mib INT, standing INT NOT NULL, joins INT NOT NULL, admission INT NOT NULL);"
	"CREATE INDEX members_by_address ON members (address);"
	"PRAGMA user_version = 1;"
	"COMMIT;";

#define SELECT_MEMBERS                                                                                                 \
	"SELECT instance, name, node_group, address, credential_hash, sockets, cores, threads, memory_mib, standing,"  \
	" joins, admission, phase, heard_at, changed_at, expected FROM members LEFT JOIN live USING (instance)"

struct cod_roster {
	pthread_mutex_t mutex;
	sqlite3 *db;
	int64_t opened_at;
	json_t *next_number; /* by group: no lower number is free */
};

COD_DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)
COD_DEFINE_CLEANUP(pthread_mutex_t *, pthread_mutex_unlock)
#define LOCKED(roster)                                                                                                 \
	cod_cleanup(pthread_mutex_unlockp) __attribute__((unused)) pthread_mutex_t *held = &(roster)->mutex;           \
	pthread_mutex_lock(held)

static bool fail_db(const struct cod_roster *roster, struct cod_error *err)
{
	return cod_fail(err, sqlite3_errcode(roster->db) == SQLITE_FULL ? ENOSPC : EIO, "the roster: %s",
	                sqlite3_errmsg(roster->db));
}

/* @types has a letter for each parameter: s for a string, i for an int64_t. NULL on failure. */
static sqlite3_stmt *prepare(struct cod_roster *roster, const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement = NULL;
	if (sqlite3_prepare_v2(roster->db, sql, -1, &statement, NULL) != SQLITE_OK)
		return NULL;
	va_list values;
	va_start(values, types);
	for (int i = 0; types[i]; i++) {
		if (types[i] == 's')
			sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, va_arg(values, int64_t));
	}
	va_end(values);
	return statement;
}

/* Runs and frees a statement that gives no rows. */
static bool execute(struct cod_roster *roster, sqlite3_stmt *prepared, struct cod_error *err)
{
	cod_cleanup(sqlite3_finalizep) sqlite3_stmt *statement = prepared;
	return (statement && sqlite3_step(statement) == SQLITE_DONE) || fail_db(roster, err);
}

static bool run_script(struct cod_roster *roster, const char *sql, struct cod_error *err)
{
	return sqlite3_exec(roster->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail_db(roster, err);
}

static bool read_number(struct cod_roster *roster, const char *sql, int64_t *ret, struct cod_error *err)
{
	cod_cleanup(sqlite3_finalizep) sqlite3_stmt *statement = prepare(roster, sql, "");
	if (!statement || sqlite3_step(statement) != SQLITE_ROW)
		return fail_db(roster, err);
	*ret = sqlite3_column_int64(statement, 0);
	return true;
}

bool cod_roster_open(const char *path, struct cod_roster **ret, struct cod_error *err)
{
	cod_cleanup(cod_roster_closep) struct cod_roster *roster = cod_new(1, sizeof(*roster));
	pthread_mutex_init(&roster->mutex, NULL);
	roster->opened_at = cod_now_ms();
	roster->next_number = json_object();
	if (sqlite3_open(path, &roster->db) != SQLITE_OK)
		return fail_db(roster, err);

	/* The exclusive lock keeps out a second cod-head, and spares the disk a shared-memory file. */
	int64_t version;
	if (!run_script(roster, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY", err) ||
	    !read_number(roster, "PRAGMA user_version", &version, err))
		return false;
	if (version > ROSTER_VERSION)
		return cod_fail(err, EPROTONOSUPPORT,
		                "%s has format version %lld, and cod " COD_VERSION " reads up to %d; upgrade cod", path,
		                (long long)version, ROSTER_VERSION);
	if (!run_script(roster, "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL", err) ||
	    (version == 0 && !run_script(roster, schema, err)) ||
	    !run_script(roster,
	                "CREATE TEMP TABLE live (instance TEXT PRIMARY KEY, phase INT, heard_at INT, changed_at INT,"
	                " report TEXT, expected INT)",
	                err))
		return false;
	*ret = cod_take(roster);
	return true;
}

void cod_roster_close(struct cod_roster *roster)
{
	sqlite3_close(roster->db);
	json_decref(roster->next_number);
	pthread_mutex_destroy(&roster->mutex);
	free(roster);
}

static const char *column_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column) ?: "";
}

static void read_member(const struct cod_roster *roster, sqlite3_stmt *row, struct cod_member *ret)
{
	*ret = (struct cod_member){
		.shape = { sqlite3_column_int(row, 5), sqlite3_column_int(row, 6), sqlite3_column_int(row, 7),
		           sqlite3_column_int64(row, 8) },
		.standing = (enum cod_standing)sqlite3_column_int(row, 9),
		.joins = sqlite3_column_int64(row, 10),
		.admission = sqlite3_column_int64(row, 11),
		.expected = sqlite3_column_int(row, 15),
		.phase = (enum cod_phase)sqlite3_column_int(row, 12),
		.heard_at = cod_max(sqlite3_column_int64(row, 13), roster->opened_at),
		.changed_at = cod_max(sqlite3_column_int64(row, 14), roster->opened_at),
	};
	if (sqlite3_column_type(row, 12) == SQLITE_NULL && ret->admission > 0)
		ret->phase = COD_PHASE_RUNNING; /* until its next heartbeat says otherwise */
	snprintf(ret->instance, sizeof(ret->instance), "%s", column_text(row, 0));
	snprintf(ret->name, sizeof(ret->name), "%s", column_text(row, 1));
	snprintf(ret->group, sizeof(ret->group), "%s", column_text(row, 2));
	snprintf(ret->address, sizeof(ret->address), "%s", column_text(row, 3));
	snprintf(ret->credential_hash, sizeof(ret->credential_hash), "%s", column_text(row, 4));
}

static bool find(struct cod_roster *roster, enum cod_member_key key, const char *value, struct cod_member *ret,
                 struct cod_error *err)
{
	static const char *const queries[] = {
		[COD_BY_INSTANCE] = SELECT_MEMBERS " WHERE instance = ?",
		[COD_BY_NAME] = SELECT_MEMBERS " WHERE name = ?",
		[COD_BY_ADDRESS] = SELECT_MEMBERS " WHERE address = ? ORDER BY heard_at DESC",
	};
	cod_cleanup(sqlite3_finalizep) sqlite3_stmt *row = prepare(roster, queries[key], "s", value);
	int result = row ? sqlite3_step(row) : SQLITE_ERROR;
	if (result == SQLITE_DONE)
		return cod_fail(err, ENOENT, "%s is not in the roster", value);
	if (result != SQLITE_ROW)
		return fail_db(roster, err);
	read_member(roster, row, ret);
	return true;
}

bool cod_roster_find(struct cod_roster *roster, enum cod_member_key key, const char *value, struct cod_member *ret,
                     struct cod_error *err)
{
	LOCKED(roster);
	return find(roster, key, value, ret, err);
}

void cod_members_free(struct cod_members *members)
{
	free(members->items);
	*members = (struct cod_members){ 0 };
}

bool cod_roster_list(struct cod_roster *roster, struct cod_members *ret, struct cod_error *err)
{
	LOCKED(roster);
	int64_t count;
	if (!read_number(roster, "SELECT count(*) FROM members", &count, err))
		return false;
	cod_autofree struct cod_member *items = cod_new((size_t)count, sizeof(*items));
	cod_cleanup(sqlite3_finalizep) sqlite3_stmt *row = prepare(roster, SELECT_MEMBERS, "");
	for (int64_t i = 0; i < count; i++) {
		if (!row || sqlite3_step(row) != SQLITE_ROW)
			return fail_db(roster, err);
		read_member(roster, row, &items[i]);
	}
	*ret = (struct cod_members){ .items = cod_take(items), .count = (size_t)count };
	return true;
}

bool cod_roster_details(struct cod_roster *roster, json_t **ret, struct cod_error *err)
{
	LOCKED(roster);
	json_auto_t *details = json_object();
	cod_cleanup(sqlite3_finalizep) sqlite3_stmt *row =
		prepare(roster, "SELECT instance, host_key, report FROM members LEFT JOIN live USING (instance)", "");
	int result = SQLITE_ERROR;
	while (row && (result = sqlite3_step(row)) == SQLITE_ROW) {
		json_t *detail = json_loads(column_text(row, 2), 0, NULL) ?: json_object();
		cod_json_set_text(detail, "host_key", column_text(row, 1));
		json_object_set_new(details, column_text(row, 0), detail);
	}
	if (result != SQLITE_DONE)
		return fail_db(roster, err);
	*ret = cod_take(details);
	return true;
}

static bool choose_name(struct cod_roster *roster, struct cod_member *member, struct cod_error *err)
{
	struct cod_member holder;
	const char *suffix = cod_after(member->name, member->group);
	int64_t wished;
	if (suffix && suffix[0] == '-' && suffix[1] >= '1' &&
	    cod_parse_integer(suffix + 1, 1, COD_NODES_MAX, &wished) &&
	    !find(roster, COD_BY_NAME, member->name, &holder, err))
		return err->code == ENOENT;
	for (int64_t number = cod_json_integer(roster->next_number, member->group) ?: 1; number <= COD_NODES_MAX;
	     number++) {
		snprintf(member->name, sizeof(member->name), "%s-%lld", member->group, (long long)number);
		if (!find(roster, COD_BY_NAME, member->name, &holder, err)) {
			cod_json_set_integer(roster->next_number, member->group, number);
			return err->code == ENOENT;
		}
	}
	return cod_fail(err, EUSERS, "group %s has reached the limit of %d nodes", member->group, COD_NODES_MAX);
}

bool cod_roster_join(struct cod_roster *roster, struct cod_member *member, const char *host_key, struct cod_error *err)
{
	LOCKED(roster);
	struct cod_member known;
	if (!find(roster, COD_BY_INSTANCE, member->instance, &known, err) &&
	    (err->code != ENOENT || !choose_name(roster, member, err)))
		return false;

	/* Only a join is worth waiting for the disk: whatever else a crash loses, the next pass decides again. */
	const struct cod_shape *shape = &member->shape;
	bool stored = run_script(roster, "PRAGMA synchronous = FULL", err) &&
	              execute(roster,
	                      prepare(roster,
	                              "INSERT INTO members VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 1, 0)"
	                              " ON CONFLICT (instance) DO UPDATE SET address = ?4, credential_hash = ?5,"
	                              " host_key = ?6, sockets = ?7, cores = ?8, threads = ?9, memory_mib = ?10,"
	                              " standing = ?11, joins = joins + 1, admission = 0",
	                              "ssssssiiiii", member->instance, member->name, member->group, member->address,
	                              member->credential_hash, host_key, (int64_t)shape->sockets, (int64_t)shape->cores,
	                              (int64_t)shape->threads, shape->memory_mib, (int64_t)COD_ACTIVE),
	                      err);
	sqlite3_exec(roster->db, "PRAGMA synchronous = NORMAL", NULL, NULL, NULL);
	if (!stored ||
	    !execute(roster,
	             prepare(roster, "REPLACE INTO live VALUES (?1, ?2, ?3, ?3, NULL, 0)", "sii", member->instance,
	                     (int64_t)COD_PHASE_PREPARING, cod_now_ms()),
	             err) ||
	    !find(roster, COD_BY_INSTANCE, member->instance, &known, err))
		return false;
	*member = known;
	return true;
}

bool cod_roster_heard(struct cod_roster *roster, const struct cod_member *member, enum cod_phase phase,
                      const char *report, struct cod_error *err)
{
	LOCKED(roster);
	return execute(roster,
	               prepare(roster,
	                       "INSERT INTO live VALUES (?1, ?2, ?3, 0, ?4, 0)"
	                       " ON CONFLICT DO UPDATE SET phase = ?2, heard_at = ?3, report = ?4",
	                       "siis", member->instance, (int64_t)phase, cod_now_ms(), report),
	               err);
}

/* Runs @sql, whose parameters are the instance, its count of joins and @value, and notes when that took effect. */
static bool change(struct cod_roster *roster, const char *sql, const struct cod_member *member, int64_t value,
                   struct cod_error *err)
{
	LOCKED(roster);
	return execute(roster, prepare(roster, sql, "sii", member->instance, member->joins, value), err) &&
	       (sqlite3_changes(roster->db) == 0 ||
	        execute(roster,
	                prepare(roster,
	                        "INSERT INTO live (instance, changed_at) VALUES (?1, ?2)"
	                        " ON CONFLICT DO UPDATE SET changed_at = ?2",
	                        "si", member->instance, cod_now_ms()),
	                err));
}

bool cod_roster_set_standing(struct cod_roster *roster, const struct cod_member *member, enum cod_standing standing,
                             struct cod_error *err)
{
	/* Only a join brings back a member that is gone. */
	_Static_assert(COD_GONE == 2, "the statement has this number");
	return change(roster, "UPDATE members SET standing = ?3 WHERE instance = ?1 AND joins = ?2 AND standing != 2",
	              member, standing, err);
}

static bool expect(struct cod_roster *roster, const struct cod_member *member, bool expected, struct cod_error *err)
{
	LOCKED(roster);
	return execute(roster,
	               prepare(roster, "UPDATE live SET expected = ? WHERE instance = ?", "is", (int64_t)expected,
	                       member->instance),
	               err);
}

bool cod_roster_admit(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	return change(roster, "UPDATE members SET admission = ?3 WHERE instance = ?1 AND joins = ?2", member,
	              member->admission + 1, err) &&
	       expect(roster, member, true, err);
}

bool cod_roster_confirm(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	return expect(roster, member, false, err);
}

bool cod_roster_forget(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	LOCKED(roster);
	json_object_del(roster->next_number, member->group);
	return execute(roster,
	               prepare(roster, "DELETE FROM members WHERE instance = ? AND joins = ?", "si", member->instance,
	                       member->joins),
	               err) &&
	       (sqlite3_changes(roster->db) == 0 ||
	        execute(roster, prepare(roster, "DELETE FROM live WHERE instance = ?", "s", member->instance), err));
}
