#include "cluster/spec.h"
#include "common/clock.h"
#include "head/roster/database.h"

#define STALL_MS (2 * COD_SECOND)
#define FORMER_MEMBERS_KEPT COD_NODES_MAX

#define SELECT_MEMBERS                                                                                                 \
	"SELECT instance, name, node_group, address, credential_hash, sockets, cores, threads, memory_mib, standing,"  \
	" joins, admission, phase, heard_at, changed_at, expected, lost_jobs, gpus, existing, needs_drain,"            \
	" gpu_sockets FROM members"                                                                                    \
	" LEFT JOIN live USING (instance)"

static void read_member(const struct cod_roster *roster, sqlite3_stmt *row, struct cod_member *ret)
{
	*ret = (struct cod_member){
		.shape = { sqlite3_column_int(row, 5), sqlite3_column_int(row, 6), sqlite3_column_int(row, 7),
		           sqlite3_column_int64(row, 8), sqlite3_column_int(row, 17), "" },
		.standing = (enum cod_standing)sqlite3_column_int(row, 9),
		.joins = sqlite3_column_int64(row, 10),
		.admission = sqlite3_column_int64(row, 11),
		.expected = sqlite3_column_int(row, 15),
		.lost_jobs = sqlite3_column_int(row, 16),
		.existing = sqlite3_column_int(row, 18),
		.needs_drain = sqlite3_column_int(row, 19),
		.phase = (enum cod_phase)sqlite3_column_int(row, 12),
		.heard_at = cod_max(sqlite3_column_int64(row, 13), roster->listening_since),
		.changed_at = cod_max(sqlite3_column_int64(row, 14), roster->listening_since),
	};
	if (sqlite3_column_type(row, 12) == SQLITE_NULL && ret->admission > 0)
		ret->phase = COD_PHASE_RUNNING; /* until its next heartbeat says otherwise */
	cod_shape_set_gpu_sockets(&ret->shape, cod_db_text(row, 20));
	snprintf(ret->instance, sizeof(ret->instance), "%s", cod_db_text(row, 0));
	snprintf(ret->name, sizeof(ret->name), "%s", cod_db_text(row, 1));
	snprintf(ret->group, sizeof(ret->group), "%s", cod_db_text(row, 2));
	snprintf(ret->address, sizeof(ret->address), "%s", cod_db_text(row, 3));
	snprintf(ret->credential_hash, sizeof(ret->credential_hash), "%s", cod_db_text(row, 4));
}

static bool find(struct cod_roster *roster, enum cod_member_key key, const char *value, struct cod_member *ret,
                 struct cod_error *err)
{
	static const char *const queries[] = {
		[COD_BY_INSTANCE] = SELECT_MEMBERS " WHERE instance = ?",
		[COD_BY_NAME] = SELECT_MEMBERS " WHERE name = ?",
		[COD_BY_ADDRESS] = SELECT_MEMBERS " WHERE address = ? ORDER BY heard_at DESC",
	};
	cod_autorow sqlite3_stmt *row = cod_db_bind(roster, queries[key], "s", value);
	int result = row ? sqlite3_step(row) : SQLITE_ERROR;
	if (result == SQLITE_DONE)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "%s is not in the roster", value);
	if (result != SQLITE_ROW)
		return cod_db_fail(roster, err);
	read_member(roster, row, ret);
	return true;
}

bool cod_roster_find(struct cod_roster *roster, enum cod_member_key key, const char *value, struct cod_member *ret,
                     struct cod_error *err)
{
	COD_LOCKED(roster);
	return find(roster, key, value, ret, err);
}

void cod_members_free(struct cod_members *members)
{
	free(members->items);
	*members = (struct cod_members){ 0 };
}

static void forgive_stall(struct cod_roster *roster)
{
	if (roster->listened_at && cod_now_ms() - roster->listened_at > STALL_MS)
		roster->listening_since = cod_now_ms();
}

void cod_roster_listening(struct cod_roster *roster)
{
	COD_LOCKED(roster);
	forgive_stall(roster);
	roster->listened_at = cod_now_ms();
}

bool cod_roster_list(struct cod_roster *roster, struct cod_members *ret, struct cod_error *err)
{
	COD_LOCKED(roster);
	int64_t count;
	forgive_stall(roster);
	if (!cod_db_number(roster, cod_db_bind(roster, "SELECT count(*) FROM members", ""), &count, err))
		return false;
	cod_autofree struct cod_member *items = cod_new((size_t)count, sizeof(*items));
	cod_autorow sqlite3_stmt *row = cod_db_bind(roster, SELECT_MEMBERS, "");
	for (int64_t i = 0; i < count; i++) {
		if (!row || sqlite3_step(row) != SQLITE_ROW)
			return cod_db_fail(roster, err);
		read_member(roster, row, &items[i]);
	}
	*ret = (struct cod_members){ .items = cod_take(items), .count = (size_t)count };
	return true;
}

bool cod_roster_details(struct cod_roster *roster, json_t **ret, struct cod_error *err)
{
	COD_LOCKED(roster);
	json_auto_t *details = json_object();
	cod_autorow sqlite3_stmt *row = cod_db_bind(
		roster, "SELECT instance, host_key, report FROM members LEFT JOIN live USING (instance)", "");
	int result = SQLITE_ERROR;
	while (row && (result = sqlite3_step(row)) == SQLITE_ROW) {
		json_t *detail = json_loads(cod_db_text(row, 2), 0, NULL) ?: json_object();
		cod_json_set_text(detail, "host_key", cod_db_text(row, 1));
		json_object_set_new(details, cod_db_text(row, 0), detail);
	}
	if (result != SQLITE_DONE)
		return cod_db_fail(roster, err);
	*ret = cod_take(details);
	return true;
}

static bool choose_name(struct cod_roster *roster, struct cod_member *member, struct cod_error *err)
{
	struct cod_member holder;
	if (member->existing)
		return true;
	if (cod_name_is_of_group(member->name, member->group) && !find(roster, COD_BY_NAME, member->name, &holder, err))
		return err->kind == COD_ERROR_NOT_FOUND;
	for (int64_t number = cod_json_integer(roster->next_number, member->group) ?: 1; number <= COD_NODES_MAX;
	     number++) {
		snprintf(member->name, sizeof(member->name), "%s-%lld", member->group, (long long)number);
		if (!find(roster, COD_BY_NAME, member->name, &holder, err)) {
			cod_json_set_integer(roster->next_number, member->group, number);
			return err->kind == COD_ERROR_NOT_FOUND;
		}
	}
	return cod_fail(err, COD_ERROR_QUOTA, "group %s has reached the limit of %d nodes", member->group, COD_NODES_MAX);
}

bool cod_roster_join(struct cod_roster *roster, struct cod_member *member, const char *host_key, struct cod_error *err)
{
	COD_LOCKED(roster);
	struct cod_member known;
	if (!find(roster, COD_BY_INSTANCE, member->instance, &known, err) &&
	    (err->kind != COD_ERROR_NOT_FOUND || !choose_name(roster, member, err)))
		return false;

	_Static_assert(COD_OUTDATED == 5, "the statement has this number");
	/* Only a join is worth waiting for the disk: whatever else a crash loses, the next pass decides again. */
	const struct cod_shape *shape = &member->shape;
	bool stored = cod_db_commit(
		roster,
		cod_db_bind(roster,
	                    "INSERT INTO members VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 1, 0, 0, 0, ?13,"
	                    " '')"
	                    " ON CONFLICT (instance) DO UPDATE SET address = ?4, credential_hash = ?5,"
	                    " host_key = ?6, sockets = ?7, cores = ?8, threads = ?9, memory_mib = ?10,"
	                    " standing = iif(standing = 5, 5, ?11), joins = joins + 1, admission = 0, lost_jobs = "
	                    "lost_jobs OR ?12",
	                    "ssssssiiiiiii", member->instance, member->name, member->group, member->address,
	                    member->credential_hash, host_key, (int64_t)shape->sockets, (int64_t)shape->cores,
	                    (int64_t)shape->threads, shape->memory_mib, (int64_t)COD_ACTIVE, (int64_t)member->lost_jobs,
	                    (int64_t)member->existing),
		err);
	if (!stored ||
	    !cod_db_execute(
		    roster,
		    cod_db_bind(roster,
	                        "REPLACE INTO live (instance, phase, heard_at, changed_at) VALUES (?1, ?2, ?3, ?3)",
	                        "sii", member->instance, (int64_t)COD_PHASE_PREPARING, cod_now_ms()),
		    err) ||
	    !find(roster, COD_BY_INSTANCE, member->instance, &known, err))
		return false;
	*member = known;
	return true;
}

bool cod_roster_set_shape(struct cod_roster *roster, const struct cod_member *member, const struct cod_shape *shape,
                          struct cod_error *err)
{
	COD_LOCKED(roster);
	return cod_db_commit(roster,
	                     cod_db_bind(roster,
	                                 "UPDATE members SET sockets = ?, cores = ?, threads = ?, memory_mib = ?,"
	                                 " gpus = ?, gpu_sockets = ? WHERE instance = ?",
	                                 "iiiiiss", (int64_t)shape->sockets, (int64_t)shape->cores,
	                                 (int64_t)shape->threads, shape->memory_mib, (int64_t)shape->gpus,
	                                 shape->gpu_sockets, member->instance),
	                     err);
}

char *cod_roster_host_key(struct cod_roster *roster, const char *name)
{
	COD_LOCKED(roster);
	cod_autorow sqlite3_stmt *row = cod_db_bind(roster, "SELECT host_key FROM members WHERE name = ?", "s", name);
	return cod_copy(row && sqlite3_step(row) == SQLITE_ROW ? cod_db_text(row, 0) : "");
}

bool cod_roster_heard(struct cod_roster *roster, const struct cod_member *member, enum cod_phase phase,
                      const char *report, struct cod_error *err)
{
	COD_LOCKED(roster);
	return cod_db_execute(roster,
	                      cod_db_bind(roster,
	                                  "INSERT INTO live (instance, phase, heard_at, report) VALUES (?1, ?2, ?3, ?4)"
	                                  " ON CONFLICT DO UPDATE SET phase = ?2, heard_at = ?3, report = ?4",
	                                  "siis", member->instance, (int64_t)phase, cod_now_ms(), report),
	                      err);
}

bool cod_roster_set_needs_drain(struct cod_roster *roster, const struct cod_member *member, bool needs_drain,
                                struct cod_error *err)
{
	COD_LOCKED(roster);
	sqlite3_stmt *update = cod_db_bind(roster, "UPDATE live SET needs_drain = ? WHERE instance = ?", "is",
	                                   (int64_t)needs_drain, member->instance);
	return cod_db_execute(roster, update, err);
}

/* Runs @sql, whose parameters are the instance, its count of joins and @value, and notes when that took effect. */
static bool change(struct cod_roster *roster, const char *sql, const struct cod_member *member, int64_t value,
                   struct cod_error *err)
{
	COD_LOCKED(roster);
	return cod_db_execute(roster, cod_db_bind(roster, sql, "sii", member->instance, member->joins, value), err) &&
	       (sqlite3_changes(roster->db) == 0 ||
	        cod_db_execute(roster,
	                       cod_db_bind(roster,
	                                   "INSERT INTO live (instance, changed_at) VALUES (?1, ?2)"
	                                   " ON CONFLICT DO UPDATE SET changed_at = ?2",
	                                   "si", member->instance, cod_now_ms()),
	                       err));
}

bool cod_roster_set_standing(struct cod_roster *roster, const struct cod_member *member, enum cod_standing standing,
                             struct cod_error *err)
{
	/* Only a join brings back a member that is gone or off. */
	_Static_assert(COD_GONE == 2 && COD_OFF == 6, "the statement has these numbers");
	return change(roster,
	              "UPDATE members SET standing = ?3, address = iif(?3 = 6, '', address)"
	              " WHERE instance = ?1 AND joins = ?2 AND standing != 2 AND (standing != 6 OR ?3 = 2)",
	              member, standing, err);
}

static bool expect(struct cod_roster *roster, const struct cod_member *member, bool expected, struct cod_error *err)
{
	COD_LOCKED(roster);
	return cod_db_execute(roster,
	                      cod_db_bind(roster, "UPDATE live SET expected = ? WHERE instance = ?", "is",
	                                  (int64_t)expected, member->instance),
	                      err);
}

bool cod_roster_admit(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	return change(roster, "UPDATE members SET admission = ?3, lost_jobs = 0 WHERE instance = ?1 AND joins = ?2",
	              member, member->admission + 1, err) &&
	       expect(roster, member, true, err);
}

bool cod_roster_confirm(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	return expect(roster, member, false, err);
}

static bool remember(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	return cod_db_execute(roster,
	                      cod_db_bind(roster, "REPLACE INTO former_members VALUES (?, ?)", "ss", member->instance,
	                                  member->credential_hash),
	                      err) &&
	       cod_db_execute(roster,
	                      cod_db_bind(roster, "DELETE FROM former_members WHERE rowid <= last_insert_rowid() - ?",
	                                  "i", (int64_t)FORMER_MEMBERS_KEPT),
	                      err);
}

bool cod_roster_remembers(struct cod_roster *roster, const char *instance, const char *credential_hash)
{
	COD_LOCKED(roster);
	int64_t count;
	return cod_db_number(
		       roster,
		       cod_db_bind(roster,
	                           "SELECT count(*) FROM former_members WHERE instance = ? AND credential_hash = ?",
	                           "ss", instance, credential_hash),
		       &count, &(struct cod_error){ 0 }) &&
	       count > 0;
}

bool cod_roster_forget(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	COD_LOCKED(roster);
	json_object_del(roster->next_number, member->group);
	return remember(roster, member, err) &&
	       cod_db_execute(roster,
	                      cod_db_bind(roster, "DELETE FROM members WHERE instance = ? AND joins = ?", "si",
	                                  member->instance, member->joins),
	                      err) &&
	       (sqlite3_changes(roster->db) == 0 ||
	        cod_db_execute(roster,
	                       cod_db_bind(roster, "DELETE FROM live WHERE instance = ?", "s", member->instance), err));
}
