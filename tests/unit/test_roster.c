#include "common/clock.h"
#include "head/roster/roster.h"
#include "tests/unit/unit.h"

#include <sqlite3.h>

#define autoroster cod_cleanup(cod_roster_closep) struct cod_roster

static struct cod_roster *open_roster(const char *path)
{
	struct cod_roster *roster = NULL;
	assert_true(cod_roster_open(path, &roster, &err));
	return roster;
}

static struct cod_member join(struct cod_roster *roster, const char *instance, const char *group)
{
	struct cod_member member = { .address = "10.0.0.9", .shape = { 1, 2, 1, 1000, 0, "" } };
	snprintf(member.instance, sizeof(member.instance), "%s", instance);
	snprintf(member.group, sizeof(member.group), "%s", group);
	assert_true(cod_roster_join(roster, &member, "", &err));
	return member;
}

static void assert_joins_as(struct cod_roster *roster, const char *instance, const char *group, const char *name)
{
	struct cod_member member = join(roster, instance, group);
	assert_string_equal(member.name, name);
}

TEST(a_name_is_the_lowest_free_one_and_is_held_until_forgotten)
{
	autoroster *roster = open_roster("names.db");
	struct cod_member first = join(roster, "a", "cpu");
	assert_joins_as(roster, "b", "cpu", "cpu-2");
	assert_joins_as(roster, "c", "gpu", "gpu-1");
	assert_true(cod_roster_set_state(roster, &first, COD_MEMBER_GONE, &err));
	assert_joins_as(roster, "d", "cpu", "cpu-3");
	assert_true(cod_roster_forget(roster, &first, &err));
	assert_joins_as(roster, "b", "cpu", "cpu-2");
	assert_joins_as(roster, "e", "cpu", "cpu-1");
	assert_joins_as(roster, "f", "cpu", "cpu-4");
}

TEST(a_decision_about_an_earlier_boot_has_no_effect)
{
	autoroster *roster = open_roster("boots.db");
	struct cod_member before = join(roster, "a", "cpu"), now;
	join(roster, "a", "cpu");
	assert_true(cod_roster_admit(roster, &before, &err) &&
	            cod_roster_set_state(roster, &before, COD_MEMBER_GONE, &err) &&
	            cod_roster_forget(roster, &before, &err));
	assert_true(cod_roster_find(roster, COD_BY_NAME, "cpu-1", &now, &err));
	assert_int_equal(now.admission, 0);
	assert_int_equal(now.state, COD_MEMBER_ACTIVE);
}

TEST(members_survive_a_restart_with_a_fresh_lease)
{
	struct cod_roster *earlier = open_roster("restart.db");
	struct cod_member member = join(earlier, "a", "cpu");
	assert_true(cod_roster_admit(earlier, &member, &err));
	cod_roster_close(earlier);

	cod_sleep(2);
	int64_t reopened = cod_now_ms();
	autoroster *roster = open_roster("restart.db");
	assert_true(cod_roster_find(roster, COD_BY_ADDRESS, "10.0.0.9", &member, &err));
	assert_int_equal(member.admission, 1);
	assert_int_equal(member.phase, COD_PHASE_RUNNING);
	assert_true(member.heard_at >= reopened);
	assert_joins_as(roster, "b", "cpu", "cpu-2");
}

TEST(a_roster_of_version_2_opens_whole)
{
	static const char first_release[] =
		"CREATE TABLE members (instance TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, node_group TEXT NOT NULL,"
		" address TEXT NOT NULL, credential_hash TEXT NOT NULL, host_key TEXT NOT NULL, sockets INT, cores INT,"
		" threads INT, memory_mib INT, standing INT NOT NULL, joins INT NOT NULL, admission INT NOT NULL,"
		" lost_jobs INT NOT NULL DEFAULT 0, gpus INT NOT NULL DEFAULT 0, existing INT NOT NULL DEFAULT 0);"
		"INSERT INTO members VALUES ('a', 'cpu-1', 'cpu', '10.0.0.9', 'hash', 'key', 1, 2, 1, 1000, 1, 3, 4, "
		"0, 0, 0);"
		"CREATE TABLE usage (node_ms INT, head_ms INT, unpriced_ms INT, microdollars INT);"
		"INSERT INTO usage VALUES (0, 0, 0, 0);"
		"PRAGMA user_version = 2";
	sqlite3 *db;
	sqlite3_open("second.db", &db);
	assert_int_equal(sqlite3_exec(db, first_release, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(db);

	autoroster *roster = open_roster("second.db");
	struct cod_member member;
	assert_true(cod_roster_find(roster, COD_BY_NAME, "cpu-1", &member, &err));
	assert_string_equal(member.credential_hash, "hash");
	assert_true(member.state == COD_MEMBER_RETIRING && member.joins == 3 && member.admission == 4);
	assert_joins_as(roster, "b", "cpu", "cpu-2");
	assert_true(member.shape.memory_mib == 1000 && !*member.shape.gpu_sockets);
	assert_true(cod_roster_set_shape(roster, &member, &(struct cod_shape){ 2, 1, 1, 1000, 2, "01" }, &err));
	assert_true(cod_roster_find(roster, COD_BY_NAME, "cpu-1", &member, &err));
	assert_string_equal(member.shape.gpu_sockets, "01");
}

TEST(a_newer_roster_is_refused_by_name)
{
	sqlite3 *db;
	sqlite3_open("newer.db", &db);
	sqlite3_exec(db, "PRAGMA user_version = 99", NULL, NULL, NULL);
	sqlite3_close(db);
	struct cod_roster *roster;
	assert_false(cod_roster_open("newer.db", &roster, &err));
	assert_contains(err.message, "format version 99");
}

TEST(a_former_name_is_given_back_only_if_it_is_a_free_one_of_the_group)
{
	static const char *const cases[][2] = { { "cpu-7", "cpu-7" }, { "cpu-7", "cpu-1" }, { "cpu-07", "cpu-2" },
		                                { "gpu-9", "cpu-3" }, { "head", "cpu-4" },  { "cpu-9,x", "cpu-5" } };
	autoroster *roster = open_roster("wishes.db");
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		struct cod_member member = { .instance = { (char)('a' + i) }, .group = "cpu" };
		snprintf(member.name, sizeof(member.name), "%s", cases[i][0]);
		assert_true(cod_roster_join(roster, &member, "", &err));
		assert_string_equal(member.name, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_is_the_lowest_free_one_and_is_held_until_forgotten),
		cmocka_unit_test(a_decision_about_an_earlier_boot_has_no_effect),
		cmocka_unit_test(members_survive_a_restart_with_a_fresh_lease),
		cmocka_unit_test(a_roster_of_version_2_opens_whole),
		cmocka_unit_test(a_newer_roster_is_refused_by_name),
		cmocka_unit_test(a_former_name_is_given_back_only_if_it_is_a_free_one_of_the_group),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
