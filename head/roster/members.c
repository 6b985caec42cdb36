#include "cluster/identifiers.h"
#include "cluster/options.h"
#include "common/clock.h"
#include "head/roster/database.h"

#define STALL_MS (2 * COD_SECOND)
#define FORMER_MEMBERS_KEPT COD_NODES_MAX

#define SELECT_MEMBERS                                                                                                 \
	"SELECT instance, name, node_group, address, credential_hash, sockets, cores, threads, memory_mib, standing,"  \
	" joins, admission, phase, heard_at, changed_at, expected, lost_jobs, gpus, existing, needs_drain,"            \
	" gpu_sockets, evicting, verdict, sickness, owner, sick_at, replacing FROM members"                            \
	" LEFT JOIN live USING (instance)"

static void read_member(const struct cod_roster *roster, sqlite3_stmt *row, struct cod_member *ret)
{
	*ret = (struct cod_member){
		.shape = { sqlite3_column_int(row, 5), sqlite3_column_int(row, 6), sqlite3_column_int(row, 7),
		           sqlite3_column_int64(row, 8), sqlite3_column_int(row, 17), "" },
		.state = (enum cod_member_state)sqlite3_column_int(row, 9),
		.joins = sqlite3_column_int64(row, 10),
		.admission = sqlite3_column_int64(row, 11),
		.expected = sqlite3_column_int(row, 15),
		.lost_jobs = sqlite3_column_int(row, 16),
		.existing = sqlite3_column_int(row, 18),
		.needs_drain = sqlite3_column_int(row, 19),
		.evicting = sqlite3_column_int(row, 21),
		.health.verdict = (enum cod_health_verdict)sqlite3_column_int(row, 22),
		.health.owner = (enum cod_owner)sqlite3_column_int(row, 24),
		.sick_at = sqlite3_column_int64(row, 25),
		.replacing = sqlite3_column_int(row, 26),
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
	snprintf(ret->health.reason, sizeof(ret->health.reason), "%s", cod_db_text(row, 23));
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
		return cod_fail(err, COD_ERROR_NOT_FOUND, "%s has not joined the cluster", value);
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

void cod_member_details_free(struct cod_member_details *details)
{
	cod_each (detail, *details) {
		free(detail->instance);
		free(detail->host_key);
		cod_node_report_clear(&detail->report);
	}
	free(details->items);
	*details = (struct cod_member_details){ 0 };
}

static void read_detail(sqlite3_stmt *row, struct cod_member_detail *ret)
{
	ret->instance = cod_copy(cod_db_text(row, 0));
	ret->host_key = cod_copy(cod_db_text(row, 1));

	struct cod_error ignored;
	const char *report = cod_db_text(row, 2);
	if (*report)
		cod_schema_parse(&cod_node_report_schema, report, strlen(report), &ret->report, &ignored);
}

bool cod_roster_details(struct cod_roster *roster, struct cod_member_details *ret, struct cod_error *err)
{
	COD_LOCKED(roster);
	*ret = (struct cod_member_details){ 0 };
	cod_autorow sqlite3_stmt *row = cod_db_bind(
		roster, "SELECT instance, host_key, report FROM members LEFT JOIN live USING (instance)", "");
	if (!row)
		return cod_db_fail(roster, err);

	int result = sqlite3_step(row);
	for (; result == SQLITE_ROW; result = sqlite3_step(row))
		read_detail(row, cod_list_add(ret));

	if (result != SQLITE_DONE) {
		cod_member_details_free(ret);
		return cod_db_fail(roster, err);
	}
	return true;
}

static bool choose_name(struct cod_roster *roster, struct cod_member *member, struct cod_error *err)
{
	if (member->existing)
		return true;

	struct cod_member holder;
	if (cod_name_is_of_group(member->name, member->group) && !find(roster, COD_BY_NAME, member->name, &holder, err))
		return err->kind == COD_ERROR_NOT_FOUND;

	const struct cod_named_number *lowest = cod_named_numbers_find(&roster->next_number, member->group);
	for (int64_t number = lowest ? lowest->value : 1; number <= COD_NODES_MAX; number++) {
		snprintf(member->name, sizeof(member->name), "%s-%lld", member->group, (long long)number);
		if (!find(roster, COD_BY_NAME, member->name, &holder, err)) {
			cod_named_numbers_set(&roster->next_number, member->group, number);
			return err->kind == COD_ERROR_NOT_FOUND;
		}
	}
	return cod_fail(err, COD_ERROR_QUOTA, "group %s has reached the limit of %d nodes", member->group,
	                COD_NODES_MAX);
}

/* Only a join is worth waiting for the disk: whatever else a crash loses, the next pass decides again. */
static bool store_join(struct cod_roster *roster, const struct cod_member *member, const char *host_key,
                       struct cod_error *err)
{
	const struct cod_shape *shape = &member->shape;
	sqlite3_stmt *insert = cod_db_bind(
		roster,
		"INSERT INTO members VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 1, 0, 0, 0, ?13, '')"
		" ON CONFLICT (instance) DO UPDATE SET address = ?4, credential_hash = ?5, host_key = ?6, sockets = ?7,"
		" cores = ?8, threads = ?9, memory_mib = ?10, standing = iif(standing = ?14, ?14, ?11), joins = joins "
		"+ 1,"
		" admission = 0, lost_jobs = lost_jobs OR ?12",
		"ssssssiiiiiiii", member->instance, member->name, member->group, member->address,
		member->credential_hash, host_key, (int64_t)shape->sockets, (int64_t)shape->cores,
		(int64_t)shape->threads, shape->memory_mib, (int64_t)COD_MEMBER_ACTIVE, (int64_t)member->lost_jobs,
		(int64_t)member->existing, (int64_t)COD_MEMBER_OUTDATED);
	if (!cod_db_commit(roster, insert, err))
		return false;

	sqlite3_stmt *replace =
		cod_db_bind(roster, "REPLACE INTO live (instance, phase, heard_at, changed_at) VALUES (?1, ?2, ?3, ?3)",
	                    "sii", member->instance, (int64_t)COD_PHASE_PREPARING, cod_now_ms());
	return cod_db_execute(roster, replace, err);
}

bool cod_roster_join(struct cod_roster *roster, struct cod_member *member, const char *host_key, struct cod_error *err)
{
	COD_LOCKED(roster);
	struct cod_member known;
	if (!find(roster, COD_BY_INSTANCE, member->instance, &known, err)) {
		if (err->kind != COD_ERROR_NOT_FOUND)
			return false;
		if (!choose_name(roster, member, err))
			return false;
	}

	if (!store_join(roster, member, host_key, err))
		return false;
	if (!find(roster, COD_BY_INSTANCE, member->instance, &known, err))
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
	if (!row || sqlite3_step(row) != SQLITE_ROW)
		return cod_copy("");
	return cod_copy(cod_db_text(row, 0));
}

bool cod_roster_heard(struct cod_roster *roster, const struct cod_member *member, enum cod_phase phase,
                      const struct cod_node_report *report, struct cod_error *err)
{
	cod_autofree char *text = cod_schema_dump(&cod_node_report_schema, report);
	COD_LOCKED(roster);
	return cod_db_execute(roster,
	                      cod_db_bind(roster,
	                                  "INSERT INTO live (instance, phase, heard_at, report) VALUES (?1, ?2, ?3, ?4)"
	                                  " ON CONFLICT DO UPDATE SET phase = ?2, heard_at = ?3, report = ?4",
	                                  "siis", member->instance, (int64_t)phase, cod_now_ms(), text),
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

bool cod_roster_set_health(struct cod_roster *roster, const struct cod_member *member, const struct cod_health *health,
                           struct cod_error *err)
{
	COD_LOCKED(roster);
	int64_t sick_at = health->verdict == member->health.verdict ? member->sick_at : cod_now_ms();
	sqlite3_stmt *update = cod_db_bind(
		roster, "UPDATE live SET verdict = ?, sickness = ?, owner = ?, sick_at = ? WHERE instance = ?", "isiis",
		(int64_t)health->verdict, health->reason, (int64_t)health->owner, sick_at, member->instance);
	return cod_db_execute(roster, update, err);
}

bool cod_roster_set_replacing(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	COD_LOCKED(roster);
	sqlite3_stmt *update = cod_db_bind(roster,
	                                   "UPDATE live SET replacing = 1 WHERE instance ="
	                                   " (SELECT instance FROM members WHERE instance = ? AND standing = ?)",
	                                   "si", member->instance, (int64_t)COD_MEMBER_RETIRING);
	return cod_db_execute(roster, update, err);
}

bool cod_roster_set_evicting(struct cod_roster *roster, const struct cod_member *member, bool evicting,
                             struct cod_error *err)
{
	COD_LOCKED(roster);
	sqlite3_stmt *update = cod_db_bind(
		roster, "INSERT INTO live (instance, evicting) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET evicting = ?2",
		"si", member->instance, (int64_t)evicting);
	return cod_db_execute(roster, update, err);
}

/* Runs @update on @member, and notes when that took effect. */
static bool change(struct cod_roster *roster, sqlite3_stmt *update, const struct cod_member *member,
                   struct cod_error *err)
{
	if (!cod_db_execute(roster, update, err))
		return false;
	if (sqlite3_changes(roster->db) == 0)
		return true;

	sqlite3_stmt *note = cod_db_bind(roster,
	                                 "INSERT INTO live (instance, changed_at) VALUES (?1, ?2)"
	                                 " ON CONFLICT DO UPDATE SET changed_at = ?2, evicting = 0, replacing = 0",
	                                 "si", member->instance, cod_now_ms());
	return cod_db_execute(roster, note, err);
}

bool cod_roster_set_state(struct cod_roster *roster, const struct cod_member *member, enum cod_member_state state,
                          struct cod_error *err)
{
	COD_LOCKED(roster);
	/* Only a join brings back a member that is gone (?4) or off (?5). */
	sqlite3_stmt *update = cod_db_bind(roster,
	                                   "UPDATE members SET standing = ?3, address = iif(?3 = ?5, '', address)"
	                                   " WHERE instance = ?1 AND joins = ?2 AND standing != ?4"
	                                   " AND (standing != ?5 OR ?3 = ?4)",
	                                   "siiii", member->instance, member->joins, (int64_t)state,
	                                   (int64_t)COD_MEMBER_GONE, (int64_t)COD_MEMBER_OFF);
	return change(roster, update, member, err);
}

static bool expect(struct cod_roster *roster, const struct cod_member *member, bool expected, struct cod_error *err)
{
	return cod_db_execute(roster,
	                      cod_db_bind(roster, "UPDATE live SET expected = ? WHERE instance = ?", "is",
	                                  (int64_t)expected, member->instance),
	                      err);
}

bool cod_roster_admit(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	COD_LOCKED(roster);
	sqlite3_stmt *update =
		cod_db_bind(roster, "UPDATE members SET admission = ?, lost_jobs = 0 WHERE instance = ? AND joins = ?",
	                    "isi", member->admission + 1, member->instance, member->joins);
	if (!change(roster, update, member, err))
		return false;

	return expect(roster, member, true, err);
}

bool cod_roster_confirm(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	COD_LOCKED(roster);
	return expect(roster, member, false, err);
}

static bool remember(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	sqlite3_stmt *add = cod_db_bind(roster, "REPLACE INTO former_members VALUES (?, ?)", "ss", member->instance,
	                                member->credential_hash);
	if (!cod_db_execute(roster, add, err))
		return false;

	sqlite3_stmt *trim = cod_db_bind(roster, "DELETE FROM former_members WHERE rowid <= last_insert_rowid() - ?",
	                                 "i", (int64_t)FORMER_MEMBERS_KEPT);
	return cod_db_execute(roster, trim, err);
}

bool cod_roster_remembers(struct cod_roster *roster, const char *instance, const char *credential_hash)
{
	COD_LOCKED(roster);
	sqlite3_stmt *query =
		cod_db_bind(roster, "SELECT count(*) FROM former_members WHERE instance = ? AND credential_hash = ?",
	                    "ss", instance, credential_hash);
	int64_t count;
	if (!cod_db_number(roster, query, &count, &(struct cod_error){ 0 }))
		return false;
	return count > 0;
}

bool cod_roster_forget(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err)
{
	COD_LOCKED(roster);
	cod_named_numbers_set(&roster->next_number, member->group, 1);
	if (!remember(roster, member, err))
		return false;

	sqlite3_stmt *delete = cod_db_bind(roster, "DELETE FROM members WHERE instance = ? AND joins = ?", "si",
	                                   member->instance, member->joins);
	if (!cod_db_execute(roster, delete, err))
		return false;
	if (sqlite3_changes(roster->db) == 0)
		return true;

	return cod_db_execute(roster, cod_db_bind(roster, "DELETE FROM live WHERE instance = ?", "s", member->instance),
	                      err);
}
