#include "cluster/diff.h"
#include "cluster/file_users.h"
#include "tests/unit/specs.h"

static const struct cod_diff_rules on_a_cloud = { .heeds_cloud_options = true,
	                                          .can_change_image = true,
	                                          .head_rights_are_fixed = true };
static const struct cod_diff_rules on_a_host = { 0 };

static struct cod_spec *launched(const char *file)
{
	struct cod_spec *spec = spec_of_file(file);
	cod_file_users_note(spec);
	return spec;
}

/* What `cod update` makes of @file. */
static struct cod_spec *updated(const struct cod_spec *current, const char *file)
{
	struct cod_spec *wanted = spec_of_file(file);
	assert_true(cod_spec_carry_over(current, wanted, &err));
	return wanted;
}

static void compare(const char *before, const char *after, const struct cod_diff_rules *rules, struct cod_diff *ret)
{
	cod_autospec struct cod_spec *current = launched(before);
	cod_autospec struct cod_spec *wanted = updated(current, after);
	cod_spec_diff(current, wanted, rules, ret);
}

static void assert_lines(const struct cod_strings *lines, const char *wanted)
{
	cod_autofree char *text = cod_strings_join(cod_strings_argv(lines), "; ");
	assert_string_equal(text, wanted);
}

TEST(a_file_need_not_repeat_what_cannot_change_or_the_sizes)
{
	cod_auto(cod_diff, diff);
	compare("[cluster]\naccounting = yes\nimage = mine\n[group a]\nnodes = 9\nspot = yes\n", "[group a]\n",
	        &on_a_cloud, &diff);
	assert_lines(&diff.changes, "");
	assert_lines(&diff.obstacles, "");
}

TEST(a_setting_that_is_left_out_goes_back_to_its_default)
{
	cod_auto(cod_diff, diff);
	compare("[cluster]\nlease = 5m\n[group a]\ntime-limit = 4h\n", "[group a]\n", &on_a_host, &diff);
	assert_lines(&diff.changes, "cluster: lease from 5m to 1m; group a: time-limit from 4h to none");
}

TEST(groups_come_go_and_are_resized)
{
	cod_auto(cod_diff, diff);
	compare("[group a]\nnodes = 2\n[group b]\n", "[group a]\nnodes = 0\n[group c]\n", &on_a_host, &diff);
	assert_lines(&diff.changes, "group a: nodes from 2 to 0; group c is added; group b is removed, with its nodes");
	assert_lines(&diff.resized, "a; c");
	assert_int_equal(diff.leaving.count, 1);
	assert_string_equal(diff.leaving.items[0].name, "b");
}

TEST(a_new_type_replaces_nodes_only_on_a_cloud)
{
	cod_auto(cod_diff, there);
	compare("[group a]\nnode-type = x\n", "[group a]\nnode-type = y, z\n", &on_a_cloud, &there);
	assert_lines(&there.changes, "group a: node-type from x to y, z");
	assert_lines(&there.replaced, "a");

	cod_auto(cod_diff, here);
	compare("[group a]\nnode-type = x\n", "[group a]\nnode-type = y, z\n", &on_a_host, &here);
	assert_lines(&here.replaced, "");
}

TEST(a_new_image_replaces_all_but_external_nodes_where_it_can_change)
{
	const char *before = "[group a]\n[group b]\nexternal = yes\n";
	cod_autofree char *after = cod_format("[cluster]\nimage = other\n%s", before);
	cod_auto(cod_diff, there);
	compare(before, after, &on_a_cloud, &there);
	assert_lines(&there.replaced, "a");
	assert_lines(&there.obstacles, "");

	cod_auto(cod_diff, here);
	compare(before, after, &on_a_host, &here);
	assert_lines(&here.obstacles, "cluster: image from default to other");
}

TEST(what_cannot_change_is_an_obstacle)
{
	const char *const cases[][3] = {
		{ "[cluster]\n", "[cluster]\naccounting = yes\n", "cluster: accounting from none to true" },
		{ "[cluster]\naccounting = yes\n", "[cluster]\naccounting = no\n",
		  "cluster: accounting from true to false" },
		{ "[group a]\ngres = gpu:1\n", "[group a]\ngres = gpu:2\n", "" },
		{ "[group a]\ngres = gpu:1\n", "[group a]\ngres = gpu:t4:1\n", "group a: gres from gpu:1 to gpu:t4:1" },
		{ "[user ann]\nuid = 3000\n", "[user ann]\nuid = 3001\n", "user ann: uid from 3000 to 3001" },
		{ "[cluster]\n", "[mount /home]\ntype = nfs\nsource = a:/b\n", "mount /home is added" },
		{ "[group a]\nmax-nodes = 2\n", "[group a]\nnodes = 2\n", "group a: from autoscaled to fixed" },
		{ "[cluster]\n", "[cluster]\nstop-after = 1h\n",
		  "the head was launched with no rights on the cloud, which max-nodes and stop-after need" },
	};
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		cod_auto(cod_diff, diff);
		compare(cases[i][0], cases[i][1], &on_a_cloud, &diff);
		assert_lines(&diff.obstacles, cases[i][2]);
	}
}

TEST(a_hook_with_the_same_name_is_edited)
{
	const char *file = "[head]\nhook = hook.sh\n";
	assert_true(cod_file_put("hook.sh", "#!/bin/sh\n", 0600, &err));
	cod_autospec struct cod_spec *current = launched(file);
	assert_true(cod_file_put("hook.sh", "#!/bin/sh\ndate\n", 0600, &err));
	cod_autospec struct cod_spec *wanted = updated(current, file);

	cod_auto(cod_diff, diff);
	cod_spec_diff(current, wanted, &on_a_host, &diff);
	assert_lines(&diff.changes, "cluster: head-hook is edited");
}

TEST(an_update_keeps_what_cod_user_did_and_the_uids_of_those_who_leave)
{
	cod_autospec struct cod_spec *current = launched("[cluster]\naccounting = yes\n[user ann]\n[user bob]\n");
	cod_users_find(&current->users, "ann")->max_jobs = (struct cod_optional){ .is_set = true, .value = 0 };
	cod_users_find(&current->users, "bob")->uid = 2002;
	cod_users_add(&current->users, &(struct cod_user){ .name = "cy", .uid = 2003 });
	cod_autospec struct cod_spec *wanted = updated(current, "[cluster]\naccounting = yes\n[user ann]\n");

	cod_auto(cod_diff, diff);
	cod_spec_diff(current, wanted, &on_a_host, &diff);
	assert_lines(&diff.changes, "user bob is removed");
	assert_true(cod_users_find(&wanted->users, "ann")->max_jobs.is_set);
	assert_int_equal(cod_users_find(&wanted->users, "cy")->uid, 2003);
	assert_int_equal(cod_named_numbers_find(&wanted->derived.former_users, "bob")->value, 2002);
}

TEST(slurm_settings_are_compared_by_key)
{
	cod_auto(cod_diff, diff);
	compare("[slurm]\nKillWait = 10\nMinJobAge = 60\n", "[slurm]\nKillWait = 20\nWaitTime = 5\n", &on_a_host,
	        &diff);
	assert_lines(&diff.changes,
	             "slurm: KillWait from 10 to 20; slurm: MinJobAge from 60 to none; slurm: WaitTime from none to 5");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_need_not_repeat_what_cannot_change_or_the_sizes),
		cmocka_unit_test(a_setting_that_is_left_out_goes_back_to_its_default),
		cmocka_unit_test(groups_come_go_and_are_resized),
		cmocka_unit_test(a_new_type_replaces_nodes_only_on_a_cloud),
		cmocka_unit_test(a_new_image_replaces_all_but_external_nodes_where_it_can_change),
		cmocka_unit_test(what_cannot_change_is_an_obstacle),
		cmocka_unit_test(a_hook_with_the_same_name_is_edited),
		cmocka_unit_test(an_update_keeps_what_cod_user_did_and_the_uids_of_those_who_leave),
		cmocka_unit_test(slurm_settings_are_compared_by_key),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
