#include "head/roster/usage.h"

#include "common/clock.h"
#include "head/roster/database.h"

#define MICRO 1e6

/* Figures that cannot be stored are lost, and hold nothing up. */
static void charge(struct cod_roster *roster, bool is_head, int64_t ms, double dollars_per_hour)
{
	if (ms <= 0)
		return;

	int64_t head_ms = is_head ? ms : 0;
	int64_t unpriced_ms = dollars_per_hour > 0 ? 0 : ms;
	int64_t microdollars = (int64_t)(dollars_per_hour * MICRO * (double)ms / COD_HOUR + 0.5);
	sqlite3_stmt *update = cod_db_bind(roster,
	                                   "UPDATE usage SET node_ms = node_ms + ?, head_ms = head_ms + ?,"
	                                   " unpriced_ms = unpriced_ms + ?, microdollars = microdollars + ?",
	                                   "iiii", ms - head_ms, head_ms, unpriced_ms, microdollars);
	cod_db_execute(roster, update, &(struct cod_error){ 0 });
}

void cod_usage_add(struct cod_roster *roster, const struct cod_spec *spec, int64_t elapsed_ms)
{
	COD_LOCKED(roster);
	charge(roster, true, elapsed_ms, spec->derived.head_dollars_per_hour);

	cod_each (group, spec->groups) {
		sqlite3_stmt *count = cod_db_bind(
			roster, "SELECT count(*) FROM members WHERE node_group = ? AND standing != ? AND address != ''",
			"si", group->name, (int64_t)COD_MEMBER_GONE);
		int64_t members;
		if (cod_db_number(roster, count, &members, &(struct cod_error){ 0 }))
			charge(roster, false, members * elapsed_ms, group->derived.dollars_per_hour);
	}
}

struct cod_usage *cod_usage_describe(struct cod_roster *roster)
{
	COD_LOCKED(roster);
	cod_autorow sqlite3_stmt *row =
		cod_db_bind(roster, "SELECT node_ms, head_ms, unpriced_ms, microdollars FROM usage", "");
	if (!row || sqlite3_step(row) != SQLITE_ROW)
		return NULL;

	struct cod_usage *usage = cod_new(1, sizeof(*usage));
	usage->node_hours = sqlite3_column_double(row, 0) / COD_HOUR;
	usage->head_hours = sqlite3_column_double(row, 1) / COD_HOUR;
	if (sqlite3_column_int64(row, 2) == 0)
		usage->dollars = sqlite3_column_double(row, 3) / MICRO;
	return usage;
}
