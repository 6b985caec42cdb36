#include "cluster/diff.h"
#include "common/clock.h"
#include "head/roster/database.h"
#include "head/roster/rebuild.h"
#include "head/roster/usage.h"
#include "head/slurm/job_records.h"
#include "head/usage_tally.h"
#include "launcher/ops/usage.h"
#include "tests/unit/specs.h"

#define autoroster cod_cleanup(cod_roster_closep) struct cod_roster
#define assert_about(got, wanted) assert_float_equal(got, wanted, 1e-4)

#define HOUR_S ((int64_t)3600)
#define DAY_S (24 * HOUR_S)
#define NEW_YEAR ((int64_t)1767225600) /* of 2026, in UTC */
#define HOURS(from, to) ((struct cod_period){ NEW_YEAR + HOUR_S * (from), NEW_YEAR + HOUR_S * (to) })

static const char priced[] = "[group cpu]\nprice = 1\n[group gpu]\nprice = 8\n";

static struct cod_roster *open_roster(const char *path)
{
	struct cod_roster *roster = NULL;
	assert_true(cod_roster_open(path, &roster, &err));
	return roster;
}

/* One with a @name is an existing machine. */
static struct cod_member join(struct cod_roster *roster, const char *group, const char *name, int cpus, int gpus)
{
	static int machines;
	struct cod_member member = { .address = "10.0.0.9", .shape = { 1, cpus, 1, 1000, gpus, "" }, .existing = name };
	struct cod_shape shape = member.shape;
	snprintf(member.instance, sizeof(member.instance), "i-%d", ++machines);
	snprintf(member.group, sizeof(member.group), "%s", group);
	snprintf(member.name, sizeof(member.name), "%s", name ?: "");
	assert_true(cod_roster_join(roster, &member, "", &err));
	assert_true(cod_roster_set_shape(roster, &member, &shape, &err));
	return member;
}

static void leave(struct cod_roster *roster, const struct cod_member *member)
{
	assert_true(cod_roster_set_state(roster, member, COD_MEMBER_GONE, &err));
	assert_true(cod_roster_forget(roster, member, &err));
}

static void meter(struct cod_roster *roster, const struct cod_spec *spec, struct cod_period time)
{
	cod_usage_add(roster, spec,
	              (struct cod_metered_time){ time.to_s * COD_SECOND, (time.to_s - time.from_s) * COD_SECOND });
}

static struct cod_machine_totals totals_of(struct cod_roster *roster, struct cod_period period)
{
	cod_auto(cod_machine_time, time);
	assert_true(cod_usage_read(roster, period, &time, &err));
	return cod_machine_time_add_up(&time);
}

static int64_t count_rows(struct cod_roster *roster)
{
	int64_t rows = 0;
	assert_true(cod_db_number(roster, cod_db_bind(roster, "SELECT count(*) FROM machine_time", ""), &rows, &err));
	return rows;
}

static struct cod_job_run run_of(int64_t id, const char *user, const char *nodes, int cpus, int gpus,
                                 struct cod_period time)
{
	return (struct cod_job_run){ id, id, 2000, user, "lab", "all", nodes, cpus, gpus, .time = time };
}

/* @runs ends with one of zeros. The report goes through JSON, as it does on its way from the head. */
static void make_report(struct cod_roster *roster, struct cod_usage_request request, const struct cod_job_run *runs,
                        struct cod_usage_report *ret)
{
	cod_autospec struct cod_spec *spec = spec_of_file(priced);
	cod_auto(cod_machine_time, time);
	assert_true(cod_usage_read(roster, request.period, &time, &err));
	cod_cleanup(cod_usage_tally_freep) struct cod_usage_tally *tally = cod_usage_tally_new(&request, spec, &time);
	for (const struct cod_job_run *run = runs; run->id; run++)
		cod_usage_tally_add(run, tally);

	cod_auto(cod_usage_report, report);
	cod_usage_tally_finish(tally, &report);
	cod_autofree char *text = cod_schema_dump(&cod_usage_report_schema, &report);
	assert_true(cod_schema_parse(&cod_usage_report_schema, text, strlen(text), ret, &err));
}

static void assert_report(struct cod_roster *roster, enum cod_usage_key by, struct cod_period period,
                          const struct cod_job_run *runs, const char *wanted)
{
	cod_auto(cod_usage_report, report);
	make_report(roster, (struct cod_usage_request){ by, period }, runs, &report);
	cod_autofree char *text = NULL;
	struct cod_usage_rows lines = cod_usage_lines(&report);
	cod_each (line, lines)
		cod_append(&text, "%s %lld %g %g%s %g %g%s; ", line->name, (long long)line->jobs, line->cpu_hours,
		           line->gpu_hours, line->lacks_gpu_hours ? "?" : "", line->node_hours, line->known_dollars,
		           line->lacks_price ? "?" : "");
	free(lines.items);
	assert_string_equal(cod_trim(text), wanted);
}

TEST(jobs_pay_the_price_of_their_time_and_of_their_nodes_groups)
{
	cod_autospec struct cod_spec *spec = spec_of_file(priced);
	cod_autospec struct cod_spec *dearer = spec_of_file("[group cpu]\nprice = 3\n");
	autoroster *roster = open_roster("prices.db");
	join(roster, "cpu", NULL, 4, 0);
	struct cod_member desk = join(roster, "cpu", "gpu-07", 4, 0);
	struct cod_member gpu = join(roster, "gpu", NULL, 8, 2);
	meter(roster, spec, HOURS(0, 2));
	leave(roster, &desk);
	leave(roster, &gpu);
	meter(roster, dearer, HOURS(2, 4));

	const struct cod_job_run runs[] = {
		run_of(1, "ada", "gpu-[1,07]", 6, 1, HOURS(0, 2)),
		run_of(2, "bob", "cpu-1", 2, 0, HOURS(1, 3)),
		{ 0 },
	};
	assert_report(roster, COD_USAGE_BY_USER, COD_ALL_TIME, runs,
	              "ada 1 12 2 2 9; bob 1 4 0 1 2; (idle) 0 24 2 5 15; (head) 0 0 0 0 0; (total) 2 40 4 8 26;");
	assert_report(roster, COD_USAGE_BY_GROUP, COD_ALL_TIME, runs,
	              "cpu 1 8 0 2 3; gpu 1 8 2 1 8; (idle) 0 24 2 5 15; (head) 0 0 0 0 0; (total) 2 40 4 8 26;");
	assert_report(roster, COD_USAGE_BY_ACCOUNT, HOURS(1, 2), runs,
	              "lab 2 8 1 1.5 5; (idle) 0 8 1 1.5 5; (head) 0 0 0 0 0; (total) 2 16 2 3 10;");
}

TEST(a_job_counts_once_and_not_while_it_is_suspended)
{
	cod_autospec struct cod_spec *spec = spec_of_file(priced);
	autoroster *roster = open_roster("once.db");
	join(roster, "cpu", NULL, 4, 0);
	meter(roster, spec, HOURS(0, 4));

	struct cod_job_run runs[] = {
		run_of(1, "requeued", "cpu-1", 1, 0, HOURS(0, 1)),  run_of(1, "requeued", "cpu-1", 1, 0, HOURS(2, 3)),
		run_of(2, "mixed", "cpu-1", 1, 0, HOURS(0, 1)),     run_of(3, "mixed", "cpu-1", 2, 0, HOURS(0, 1)),
		run_of(4, "suspended", "cpu-1", 1, 0, HOURS(1, 4)), { 0 },
	};
	runs[3].leader = 2;
	runs[4].suspended_s = 2 * HOUR_S;
	assert_report(roster, COD_USAGE_BY_USER, COD_ALL_TIME, runs,
	              "mixed 1 3 0 0.75 0.75; requeued 1 2 0 0.5 0.5; suspended 1 1 0 0.25 0.25; "
	              "(idle) 0 10 0 2.5 2.5; (head) 0 0 0 0 0; (total) 3 16 0 4 4;");
}

TEST(what_is_not_known_is_not_zero)
{
	cod_autospec struct cod_spec *spec =
		spec_of_file("[group free]\nprice = 0\n[group gpu]\nprice = 8\n[group x]\n");
	autoroster *roster = open_roster("unknown.db");
	join(roster, "free", NULL, 4, 0);
	join(roster, "gpu", NULL, 4, 2);
	join(roster, "x", NULL, 4, 0);
	meter(roster, spec, HOURS(0, 1));

	struct cod_job_run runs[] = {
		run_of(1, "=1+1", "free-1", 4, 0, HOURS(0, 1)),
		run_of(2, "@a,\"b\"", "gpu-1", 1, 0, HOURS(0, 1)),
		run_of(3, "cy", "x-1", 2, 0, HOURS(0, 1)),
		{ 0 },
	};
	runs[0].lacks_gpus = runs[1].lacks_gpus = true;
	cod_auto(cod_usage_report, report);
	make_report(roster, (struct cod_usage_request){ COD_USAGE_BY_USER, COD_ALL_TIME }, runs, &report);
	cod_autofree char *csv = cod_usage_csv(&report);
	assert_string_equal(csv, "user,jobs,cpu_hours,gpu_hours,node_hours,dollars\n"
	                         "\"'=1+1\",1,4.000000,0.000000,1.000000,0.000000\n"
	                         "\"'@a,\"\"b\"\"\",1,1.000000,unknown,0.250000,2.000000\n"
	                         "\"cy\",1,2.000000,0.000000,0.500000,unknown\n"
	                         "\"(idle)\",0,5.000000,unknown,1.250000,unknown\n"
	                         "\"(head)\",0,0.000000,0.000000,0.000000,0.000000\n"
	                         "\"(total)\",3,12.000000,2.000000,3.000000,unknown\n");
}

TEST(the_history_stays_small_and_keeps_its_sums)
{
	cod_autospec struct cod_spec *spec = spec_of_file(priced);
	autoroster *roster = open_roster(":memory:");
	join(roster, "gpu", NULL, 8, 2);
	struct cod_member changing = join(roster, "cpu", NULL, 4, 0);
	int64_t step_s = HOUR_S / 2;
	int64_t end_s = NEW_YEAR + 100 * DAY_S;
	for (int64_t at = NEW_YEAR; at < end_s; at += step_s) {
		struct cod_shape shape = { 1, at % HOUR_S ? 2 : 4, 1, 1000, 0, "" };
		assert_true(cod_roster_set_shape(roster, &changing, &shape, &err));
		meter(roster, spec, (struct cod_period){ at, at + step_s });
	}
	assert_int_equal(count_rows(roster), 100 * 48 + 2);

	for (int64_t later_s = 1; later_s < 200 * DAY_S; later_s += 100 * DAY_S) {
		assert_true(cod_usage_compact(roster, (end_s + later_s) * COD_SECOND, &err));
		assert_int_equal(count_rows(roster), later_s == 1 ? 38 + 60 * 24 + 2 * 48 + 2 : 100 + 2);
		assert_about(totals_of(roster, COD_ALL_TIME).node_dollars, 2400 * 9);
		assert_about(totals_of(roster, COD_ALL_TIME).cpu_hours, 2400 * 11);
		assert_about(totals_of(roster, HOURS(24, 48)).gpu_hours, 48);
	}
}

TEST(the_totals_of_release_0_1_0_count_on)
{
	cod_roster_close(open_roster("released.db"));
	sqlite3 *db;
	sqlite3_open("released.db", &db);
	static const char as_released[] =
		"DROP TABLE machine_time; DROP TABLE existing_machines; DROP TABLE usage; DROP TABLE members;"
		"CREATE TABLE members (instance TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, node_group TEXT NOT NULL,"
		" address TEXT NOT NULL, credential_hash TEXT NOT NULL, host_key TEXT NOT NULL, sockets INT, cores INT,"
		" threads INT, memory_mib INT, standing INT NOT NULL, joins INT NOT NULL, admission INT NOT NULL,"
		" lost_jobs INT NOT NULL DEFAULT 0, gpus INT NOT NULL DEFAULT 0, existing INT NOT NULL DEFAULT 0);"
		"CREATE TABLE usage (node_ms INT, head_ms INT, unpriced_ms INT, microdollars INT);"
		"INSERT INTO usage VALUES (36000000, 18000000, 0, 12500000); PRAGMA user_version = 2";
	assert_int_equal(sqlite3_exec(db, as_released, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(db);

	autoroster *roster = open_roster("released.db");
	cod_autospec struct cod_spec *spec = spec_of_file(priced);
	spec->derived.head_dollars_per_hour = 0.5;
	int64_t now_s = cod_wall_clock_ms() / COD_SECOND;
	join(roster, "cpu", NULL, 4, 0);
	meter(roster, spec, (struct cod_period){ now_s, now_s + HOUR_S });

	cod_autofree struct cod_usage *usage = cod_usage_describe(roster);
	assert_about(usage->node_hours, 11);
	assert_about(usage->head_hours, 6);
	assert_about(usage->dollars, 14);

	struct cod_period earlier = { now_s - 3 * HOUR_S, now_s - HOUR_S };
	const struct cod_job_run runs[] = { run_of(1, "ada", "cpu-[1-2]", 8, 0, earlier), { 0 } };
	assert_report(roster, COD_USAGE_BY_USER, COD_ALL_TIME, runs,
	              "ada 1 16 0 4 4; (idle) 0 4 0 7 7; (head) 0 0 0 0 3; (total) 1 20 0 11 14;");
}

TEST(the_history_outlasts_damage_and_goes_with_a_kept_home)
{
	cod_autospec struct cod_spec *spec = spec_of_file(priced);
	struct cod_roster *first = open_roster("kept.db");
	join(first, "gpu", "desk", 8, 2);
	meter(first, spec, HOURS(0, 2));
	assert_true(cod_roster_copy(first, "kept.db", &err));
	cod_roster_close(first);
	assert_true(cod_file_put("kept.db", "This is no database, and has not been for a while.", 0600, &err));
	assert_true(cod_roster_keep_only_usage("kept.db", &err));

	autoroster *roster = open_roster("kept.db");
	const struct cod_job_run runs[] = { run_of(1, "ada", "desk", 8, 2, HOURS(0, 1)), { 0 } };
	assert_report(roster, COD_USAGE_BY_GROUP, COD_ALL_TIME, runs,
	              "gpu 1 8 2 1 8; (idle) 0 8 2 1 8; (head) 0 0 0 0 0; (total) 1 16 4 2 16;");
}

TEST(a_monthly_budget_starts_again)
{
	cod_autospec struct cod_spec *spec = spec_of_file(priced);
	spec->derived.head_dollars_per_hour = 0.5;
	autoroster *roster = open_roster("monthly.db");
	join(roster, "gpu", NULL, 8, 2);
	int64_t first_s = cod_period_this_month(cod_wall_clock_ms() / COD_SECOND).from_s;
	meter(roster, spec, (struct cod_period){ first_s - 3 * HOUR_S, first_s + HOUR_S });

	static const struct {
		const char *budget;
		double used;
	} cases[] = { { "$9", 34 }, { "$9 a month", 8.5 }, { "9 CPU-hours", 32 }, { "9 GPU-hours a month", 2 } };
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		struct cod_budget_use use;
		assert_true(cod_usage_measure_budget(roster, cases[i].budget, &use, &err));
		assert_about(use.used, cases[i].used);
	}
}

TEST(an_update_keeps_the_prices_of_types_that_stay)
{
	cod_autospec struct cod_spec *current = spec_of_file("[group a]\nnode-type = s\n[group b]\nnode-type = s\n");
	cod_autospec struct cod_spec *wanted = spec_of_file("[group a]\nnode-type = s\n[group b]\nnode-type = l\n");
	cod_each (group, current->groups)
		group->derived.dollars_per_hour = 2;

	assert_true(cod_spec_carry_over(current, wanted, &err));
	assert_about(cod_group_dollars_per_hour(cod_spec_group(wanted, "a")), 2);
	assert_false(cod_group_has_price(cod_spec_group(wanted, "b")));
}

static void describe_run(const struct cod_job_run *run, void *text)
{
	cod_append(text, "%lld/%lld %s %s %s %lld %lld; ", (long long)run->id, (long long)run->leader, run->user,
	           run->partition, run->nodes, (long long)run->cpus, (long long)(run->time.to_s - run->time.from_s));
}

#define LOGGED(id, name, end, nodes, more)                                                                             \
	"JobId=" id " UserId=ada(2000) GroupId=ada(2000) Name=" name " JobState=COMPLETED Partition=cpu TimeLimit=1 "  \
	"StartTime=2026-01-01T00:00:00 EndTime=2026-01-01T00:" end " NodeList=" nodes " NodeCnt=1 ProcCnt=2 "          \
	"WorkDir=/home/ada/a b ReservationName= Tres=cpu=2 Account= QOS= WcKey= Cluster=unknown "                      \
	"SubmitTime=2026-01-01T00:00:00 EligibleTime=2026-01-01T00:00:00" more " DerivedExitCode=0:0 ExitCode=0:0 \n"

TEST(the_job_log_is_read_whatever_jobs_are_called)
{
	static const char *const records[] = {
		LOGGED("1", "a NodeList=b ProcCnt=9", "01:00", "cpu-[1-2]", ""),
		LOGGED("1", "requeued after its end", "03:00", "cpu-[1-2]", ""),
		LOGGED("2", "cancelled while it waited", "00:00", "(null)", ""),
		"JobId=3 UserId=ada(2000) GroupId=ada(2000) Name=cut short\n",
		LOGGED("5", "two\nlines", "00:07", "cpu-1", " HetJobId=4 HetJobOffset=1"),
		NULL,
	};
	cod_autofree char *log = cod_strings_join(records, "");
	cod_cleanup(fclosep) FILE *file = fmemopen(log, strlen(log), "r");
	cod_autofree char *text = NULL;
	cod_job_records_read_log(file, describe_run, (void *)&text);
	assert_string_equal(text, "1/1 ada cpu cpu-[1-2] 2 60; 5/4 ada cpu cpu-1 2 7; ");
}

TEST(dates_are_read_as_people_type_them)
{
	static const char *const cases[][3] = {
		{ "2026-03-29", "2026-03-29 00:00 CET", "2026-03-30 00:00 CEST" },
		{ "2026/3/5", "2026-03-05 00:00 CET", "2026-03-06 00:00 CET" },
		{ "20260305", "2026-03-05 00:00 CET", "2026-03-06 00:00 CET" },
		{ "March 5, 2026", "2026-03-05 00:00 CET", "2026-03-06 00:00 CET" },
		{ "5 mar", "2025-03-05 00:00 CET", "2025-03-06 00:00 CET" },
		{ "Feb 29", "2024-02-29 00:00 CET", "2024-03-01 00:00 CET" },
		{ "2025-12", "2025-12-01 00:00 CET", "2026-01-01 00:00 CET" },
		{ "january", "2026-01-01 00:00 CET", "2026-02-01 00:00 CET" },
		{ "last month", "2025-12-01 00:00 CET", "2026-01-01 00:00 CET" },
		{ "2025", "2025-01-01 00:00 CET", "2026-01-01 00:00 CET" },
		{ "Yesterday", "2025-12-31 00:00 CET", "2026-01-01 00:00 CET" },
		{ "2026-07-01T14:30", "2026-07-01 14:30 CEST", "2026-07-01 14:30 CEST" },
		{ "2 days ago", "2025-12-30 01:00 CET", "2025-12-30 01:00 CET" },
		{ "now-30min", "2026-01-01 00:30 CET", "2026-01-01 00:30 CET" },
	};
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	struct cod_period period;
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		if (!cod_period_parse(cases[i][0], NEW_YEAR, &period, &err))
			fail_msg("%s", err.message);
		cod_autofree char *from = cod_local_time_text(period.from_s);
		cod_autofree char *to = cod_local_time_text(period.to_s);
		assert_string_equal(from, cases[i][1]);
		assert_string_equal(to, cases[i][2]);
	}

	for (const char *const *bad = COD_ARGV("", "2026-02-30", "2026-13", "7", "soon", "Feb 30", "03/04/2026"); *bad;
	     bad++)
		assert_false(cod_period_parse(*bad, NEW_YEAR, &period, &err));
	assert_contains(err.message, "YYYY-MM-DD");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_pay_the_price_of_their_time_and_of_their_nodes_groups),
		cmocka_unit_test(a_job_counts_once_and_not_while_it_is_suspended),
		cmocka_unit_test(what_is_not_known_is_not_zero),
		cmocka_unit_test(the_history_stays_small_and_keeps_its_sums),
		cmocka_unit_test(the_totals_of_release_0_1_0_count_on),
		cmocka_unit_test(the_history_outlasts_damage_and_goes_with_a_kept_home),
		cmocka_unit_test(a_monthly_budget_starts_again),
		cmocka_unit_test(an_update_keeps_the_prices_of_types_that_stay),
		cmocka_unit_test(the_job_log_is_read_whatever_jobs_are_called),
		cmocka_unit_test(dates_are_read_as_people_type_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
