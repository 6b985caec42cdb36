/*
 * A row of machine_time is a stretch in which a group used so much at one price, and is taken to have done so evenly.
 * While the group's machines stay the same, which their "mix" tells, the last row grows and none is added.
 */
#include "head/roster/usage.h"

#include "common/clock.h"
#include "head/roster/database.h"
#include "providers/group_provider.h"

#define MICRO 1e6
#define NO_PRICE (-1)
#define HEAD_GROUP ""
#define DAY_MS (24 * COD_HOUR)
#define EXACT_FOR_MS (2 * DAY_MS)
#define HOURLY_FOR_MS (62 * DAY_MS)
#define CLOCK_SLACK_MS (2 * COD_SECOND)
#define SAME_SIZE 1e-6

struct fleet {
	const char *group;
	int64_t machines, cpus, gpus;
	int64_t price; /* of one machine, in microdollars an hour; or NO_PRICE */
};

/* Figures that cannot be stored are lost, and hold nothing up. */
static void charge(struct cod_roster *roster, const struct fleet *fleet, struct cod_metered_time time)
{
	if (fleet->machines == 0)
		return;

	int64_t start_ms = time.end_ms - time.elapsed_ms;
	int64_t machine_ms = fleet->machines * time.elapsed_ms;
	int64_t cpu_ms = fleet->cpus * time.elapsed_ms;
	int64_t gpu_ms = fleet->gpus * time.elapsed_ms;
	cod_autofree char *mix = cod_format("%lld %lld %lld", (long long)fleet->machines, (long long)fleet->cpus,
	                                    (long long)fleet->gpus);

	struct cod_error ignored;
	sqlite3_stmt *extend = cod_db_bind(
		roster,
		"UPDATE machine_time SET end_ms = max(end_ms, ?5), machine_ms = machine_ms + ?6, cpu_ms = cpu_ms + ?7,"
		" gpu_ms = gpu_ms + ?8 WHERE price = ?2 AND mix = ?3 AND rowid = (SELECT rowid FROM machine_time"
		" WHERE node_group = ?1 AND end_ms BETWEEN ?4 - ?9 AND ?4 + ?9 ORDER BY end_ms DESC LIMIT 1)",
		"sisiiiiii", fleet->group, fleet->price, mix, start_ms, time.end_ms, machine_ms, cpu_ms, gpu_ms,
		CLOCK_SLACK_MS);
	if (!cod_db_execute(roster, extend, &ignored) || sqlite3_changes(roster->db) > 0)
		return;

	sqlite3_stmt *insert =
		cod_db_bind(roster, "INSERT INTO machine_time VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "sisiiiii",
	                    fleet->group, fleet->price, mix, start_ms, time.end_ms, machine_ms, cpu_ms, gpu_ms);
	cod_db_execute(roster, insert, &ignored);
}

static int64_t price_of(bool is_known, double dollars_per_hour)
{
	return is_known ? (int64_t)(dollars_per_hour * MICRO + 0.5) : NO_PRICE;
}

/* Off the clouds only nodes can be given a price, and then the head is to leave the total a known one. */
static int64_t price_of_head(const struct cod_spec *spec)
{
	bool has_priced_group = false;
	cod_each (group, spec->groups)
		has_priced_group |= cod_group_has_price(group);

	double dollars = spec->derived.head_dollars_per_hour;
	return price_of(dollars > 0 || (has_priced_group && !cod_provider_is_cloud(spec)), dollars);
}

/* A machine finds its GPUs only late in its boot. Until then it is taken to have as many as the others. */
static struct fleet count_members(struct cod_roster *roster, const struct cod_group *group)
{
	struct fleet fleet = { group->name,
		               .price = price_of(cod_group_has_price(group), cod_group_dollars_per_hour(group)) };
	cod_autorow sqlite3_stmt *row =
		cod_db_bind(roster,
	                    "SELECT count(*), sum(sockets * cores * threads), sum(gpus), max(gpus),"
	                    " sum(admission = 0 AND gpus = 0)"
	                    " FROM members WHERE node_group = ? AND standing != ? AND address != ''",
	                    "si", group->name, (int64_t)COD_MEMBER_GONE);
	if (!row || sqlite3_step(row) != SQLITE_ROW)
		return fleet;

	int64_t expected_gpus = cod_max(sqlite3_column_int64(row, 3), cod_group_gpus(group));
	fleet.machines = sqlite3_column_int64(row, 0);
	fleet.cpus = sqlite3_column_int64(row, 1);
	fleet.gpus = sqlite3_column_int64(row, 2) + sqlite3_column_int64(row, 4) * expected_gpus;
	return fleet;
}

static void note_existing_machines(struct cod_roster *roster)
{
	sqlite3_stmt *note = cod_db_bind(roster,
	                                 "REPLACE INTO existing_machines SELECT name, node_group FROM members"
	                                 " WHERE existing EXCEPT SELECT name, node_group FROM existing_machines",
	                                 "");
	cod_db_execute(roster, note, &(struct cod_error){ 0 });
}

void cod_usage_add(struct cod_roster *roster, const struct cod_spec *spec, struct cod_metered_time time)
{
	if (time.elapsed_ms <= 0)
		return;

	COD_LOCKED(roster);
	charge(roster, &(struct fleet){ HEAD_GROUP, .machines = 1, .price = price_of_head(spec) }, time);
	cod_each (group, spec->groups) {
		struct fleet fleet = count_members(roster, group);
		charge(roster, &fleet, time);
	}
	note_existing_machines(roster);
}

/* Sums the rows that lie within one @step_ms of the clock. A longer row stays, as it is small for its time. */
static bool merge_rows(struct cod_roster *roster, int64_t step_ms, int64_t before_ms, struct cod_error *err)
{
	cod_autofree char *chosen = cod_format("end_ms < %lld AND start_ms / %lld = (end_ms - 1) / %lld",
	                                       (long long)before_ms, (long long)step_ms, (long long)step_ms);
	cod_autofree char *script = cod_format(
		"BEGIN; CREATE TEMP TABLE merged AS SELECT node_group, price, '', min(start_ms), max(end_ms),"
		" sum(machine_ms), sum(cpu_ms), sum(gpu_ms) FROM machine_time WHERE %s"
		" GROUP BY node_group, price, start_ms / %lld;"
		"DELETE FROM machine_time WHERE %s;"
		"INSERT INTO machine_time SELECT * FROM merged; DROP TABLE merged; COMMIT",
		chosen, (long long)step_ms, chosen);
	if (sqlite3_exec(roster->db, script, NULL, NULL, NULL) == SQLITE_OK)
		return true;

	cod_db_fail(roster, err);
	sqlite3_exec(roster->db, "ROLLBACK", NULL, NULL, NULL);
	return false;
}

bool cod_usage_compact(struct cod_roster *roster, int64_t now_ms, struct cod_error *err)
{
	COD_LOCKED(roster);
	if (!merge_rows(roster, COD_HOUR, now_ms - EXACT_FOR_MS, err))
		return false;
	return merge_rows(roster, DAY_MS, now_ms - HOURLY_FOR_MS, err);
}

static double share_within(struct cod_period period, int64_t start_ms, int64_t end_ms)
{
	int64_t within_ms = cod_min(end_ms, period.to_s * COD_SECOND) - cod_max(start_ms, period.from_s * COD_SECOND);
	return within_ms > 0 ? (double)within_ms / (double)(end_ms - start_ms) : 0;
}

static bool is_about(double a, double b)
{
	return a - b < SAME_SIZE && b - a < SAME_SIZE;
}

static bool is_alike(const struct cod_machine_span *a, const struct cod_machine_span *b)
{
	if (!cod_equal(a->group ?: HEAD_GROUP, b->group ?: HEAD_GROUP))
		return false;
	if (a->lacks_price != b->lacks_price || a->dollars_per_hour != b->dollars_per_hour)
		return false;
	return is_about(a->cpus_each, b->cpus_each) && is_about(a->gpus_each, b->gpus_each);
}

static void add_span(sqlite3_stmt *row, struct cod_period period, struct cod_machine_spans *spans)
{
	const char *group = cod_db_text(row, 0);
	int64_t price = sqlite3_column_int64(row, 1);
	int64_t start_ms = sqlite3_column_int64(row, 2);
	double machine_ms = sqlite3_column_double(row, 4);
	struct cod_machine_span span = {
		.group = cod_equal(group, HEAD_GROUP) ? NULL : (char *)group,
		.start_s = start_ms / COD_SECOND,
		.hours = machine_ms * share_within(period, start_ms, sqlite3_column_int64(row, 3)) / COD_HOUR,
		.cpus_each = sqlite3_column_double(row, 5) / machine_ms,
		.gpus_each = sqlite3_column_double(row, 6) / machine_ms,
		.dollars_per_hour = (double)cod_max(price, 0) / MICRO,
		.lacks_price = price == NO_PRICE,
	};

	if (spans->count > 0 && is_alike(&spans->items[spans->count - 1], &span)) {
		spans->items[spans->count - 1].hours += span.hours;
		return;
	}
	span.group = span.group ? cod_copy(group) : NULL;
	*cod_list_add(spans) = span;
}

/* Each group's first row comes too, so that a job from before the history has a price to go by. */
static bool read_spans(struct cod_roster *roster, struct cod_period period, struct cod_machine_spans *spans,
                       struct cod_error *err)
{
	cod_autorow sqlite3_stmt *row = cod_db_bind(
		roster,
		"SELECT node_group, price, start_ms, end_ms, machine_ms, cpu_ms, gpu_ms FROM machine_time"
		" WHERE (end_ms > ? AND start_ms < ?)"
		" OR (node_group, end_ms) IN (SELECT node_group, min(end_ms) FROM machine_time GROUP BY node_group)"
		" ORDER BY node_group, start_ms",
		"ii", period.from_s * COD_SECOND, period.to_s * COD_SECOND);
	if (!row)
		return cod_db_fail(roster, err);

	int result = sqlite3_step(row);
	for (; result == SQLITE_ROW; result = sqlite3_step(row))
		add_span(row, period, spans);
	return result == SQLITE_DONE || cod_db_fail(roster, err);
}

static bool read_early_time(struct cod_roster *roster, struct cod_period period, struct cod_early_time *ret,
                            struct cod_error *err)
{
	cod_autorow sqlite3_stmt *row =
		cod_db_bind(roster, "SELECT node_ms, head_ms, unpriced_ms, microdollars, end_ms FROM usage", "");
	if (!row || sqlite3_step(row) != SQLITE_ROW)
		return cod_db_fail(roster, err);

	int64_t head_ms = sqlite3_column_int64(row, 1);
	int64_t end_ms = sqlite3_column_int64(row, 4);
	if (head_ms == 0 || period.from_s * COD_SECOND >= end_ms)
		return true;

	double share = share_within(period, end_ms - head_ms, end_ms);
	*ret = (struct cod_early_time){
		.end_s = end_ms / COD_SECOND,
		.node_hours = share * sqlite3_column_double(row, 0) / COD_HOUR,
		.head_hours = share * (double)head_ms / COD_HOUR,
		.dollars = share * sqlite3_column_double(row, 3) / MICRO,
		.lacks_price = sqlite3_column_int64(row, 2) > 0,
	};
	return true;
}

static bool read_existing_machines(struct cod_roster *roster, struct cod_pairs *groups, struct cod_error *err)
{
	cod_autorow sqlite3_stmt *row = cod_db_bind(roster, "SELECT name, node_group FROM existing_machines", "");
	if (!row)
		return cod_db_fail(roster, err);

	int result = sqlite3_step(row);
	for (; result == SQLITE_ROW; result = sqlite3_step(row))
		cod_pairs_add(groups, cod_db_text(row, 0), cod_db_text(row, 1));
	return result == SQLITE_DONE || cod_db_fail(roster, err);
}

bool cod_usage_read(struct cod_roster *roster, struct cod_period period, struct cod_machine_time *ret,
                    struct cod_error *err)
{
	COD_LOCKED(roster);
	*ret = (struct cod_machine_time){ 0 };
	if (!read_spans(roster, period, &ret->spans, err))
		return false;
	if (!read_early_time(roster, period, &ret->early, err))
		return false;
	return read_existing_machines(roster, &ret->existing_machines, err);
}

bool cod_usage_measure_budget(struct cod_roster *roster, const char *text, struct cod_budget_use *ret,
                              struct cod_error *err)
{
	struct cod_budget budget;
	if (!cod_budget_parse(text, &budget, err))
		return false;

	cod_auto(cod_machine_time, time);
	struct cod_period period = cod_cluster_budget_period(&budget, cod_wall_clock_ms() / COD_SECOND);
	if (!cod_usage_read(roster, period, &time, err))
		return false;

	*ret = cod_cluster_budget_use(&budget, &time);
	return true;
}

struct cod_usage *cod_usage_describe(struct cod_roster *roster)
{
	cod_auto(cod_machine_time, time);
	if (!cod_usage_read(roster, COD_ALL_TIME, &time, &(struct cod_error){ 0 }))
		return NULL;

	struct cod_machine_totals totals = cod_machine_time_add_up(&time);
	struct cod_usage *usage = cod_new(1, sizeof(*usage));
	usage->node_hours = totals.node_hours;
	usage->head_hours = totals.head_hours;
	if (!totals.nodes_lack_price && !totals.head_lacks_price)
		usage->dollars = totals.node_dollars + totals.head_dollars;
	return usage;
}
