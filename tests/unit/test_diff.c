#include "cluster/diff.h"
#include "cluster/file_users.h"
#include "common/net.h"
#include "head/slurm/stranded_jobs.h"
#include "tests/unit/specs.h"

static const struct cod_diff_rules on_a_cloud = { .heeds_cloud_options = true,
	                                          .head_identity_is_fixed = true,
	                                          .least_home_size_gb = 100 };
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
	compare("[cluster]\naccounting = yes\nimage = mine\nhead-node-type = x\nhead-disk-size = 99\nhome-size = 500\n"
	        "head-identity = me\nssh-from = 192.0.2.0/24\nhome-from = old\n[group a]\nnodes = 9\nspot = yes\n",
	        "[group a]\n", &on_a_cloud, &diff);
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

TEST(a_new_image_replaces_all_but_external_nodes)
{
	const char *before = "[group a]\n[group b]\nexternal = yes\n";
	cod_autofree char *after = cod_format("[cluster]\nimage = other\n%s", before);
	cod_auto(cod_diff, there);
	compare(before, after, &on_a_cloud, &there);
	assert_lines(&there.replaced, "a");
	assert_lines(&there.obstacles, "");

	cod_auto(cod_diff, here);
	compare(before, after, &on_a_host, &here);
	assert_lines(&here.replaced, "a");
}

TEST(what_cannot_change_is_an_obstacle)
{
	const char *const cases[][3] = {
		{ "[cluster]\n", "[cluster]\nsubnet = x\n", "cluster: subnet from none to x" },
		{ "[group a]\n", "[group a]\nscratch = yes\n", "group a: scratch from none to true" },
		{ "[cluster]\nhome-size = 100\n", "[cluster]\nhome-size = 99\n",
		  "cluster: home-size from 100 GB to 99 GB, as a volume can grow but not shrink" },
		{ "[user ann]\nuid = 3000\n", "[user ann]\nuid = 3001\n", "user ann: uid from 3000 to 3001" },
		{ "[cluster]\n", "[mount /home]\ntype = nfs\nsource = a:/b\n", "mount /home is added" },
	};
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		cod_auto(cod_diff, diff);
		compare(cases[i][0], cases[i][1], &on_a_cloud, &diff);
		assert_lines(&diff.obstacles, cases[i][2]);
	}
}

#define DIRECTORY "[directory]\nuri = ldaps://ldap\nbase = dc=org\nallow-groups = lab\n"

TEST(only_what_needs_other_machines_replaces_the_head_or_nodes)
{
	static const struct {
		const char *before, *after;
		bool replaces_head;
		const char *replaced;
	} cases[] = {
		{ "[cluster]\n", "[cluster]\nhead-node-type = x\n", true, "" },
		{ "[cluster]\n", "[cluster]\nhead-disk-size = 32\n", true, "" },
		{ "[cluster]\nhome-size = 100\n", "[cluster]\nhome-size = 200\n", false, "" },
		{ "[cluster]\n", "[cluster]\nssh-from = 192.0.2.0/24\n", false, "" },
		{ "[cluster]\n", "[cluster]\nstop-after = 1h\n", true, "" },
		{ "[cluster]\n", "[cluster]\nbackup-every = 1h\n", true, "" },
		{ "[group a]\n", "[group a]\nmax-nodes = 2\n", true, "" },
		{ "[cluster]\nstop-after = 1h\n", "[cluster]\nstop-after = 1h\nmax-nodes = 2\n", false, "" },
		{ "[group a]\nmax-nodes = 2\n", "[group a]\nnodes = 2\n", false, "" },
		{ "[cluster]\n", "[cluster]\nhead-identity = me\n", false, "" },
		{ "[cluster]\nstop-after = 1h\n", "[cluster]\nstop-after = 1h\nhead-identity = me\n", true, "" },
		{ "[cluster]\nstop-after = 1h\nhead-identity = me\n", "[cluster]\n", true, "" },
		{ "[cluster]\n", "[cluster]\naccounting = yes\nimage = with-accounting\n", false, "" },
		{ "[cluster]\n", "[cluster]\naccounting = yes\nimage = mine\n", false, "compute" },
		{ "[cluster]\n", "[cluster]\naccounting = yes\nwith = mpi\nimage = with-accounting-mpi\n", false,
		  "compute" },
		{ "[cluster]\naccounting = yes\n", "[cluster]\naccounting = no\n", false, "" },
		{ "[cluster]\n", "[cluster]\naccounting = yes\nimage = with-0123abcd\n" DIRECTORY, false, "compute" },
		{ "[cluster]\nstock = debian13\n", "[cluster]\nstock = debian13\n" DIRECTORY, false, "compute" },
		{ "[cluster]\nstock = debian13\nwith = directory\n", "[cluster]\nwith = directory\n" DIRECTORY, false,
		  "" },
		{ DIRECTORY, DIRECTORY "tls = off\n", false, "" },
		{ "[group a]\nfeatures = x\n", "[group a]\nfeatures = y\n", false, "" },
		{ "[group a]\ngres = gpu:1\n", "[group a]\ngres = gpu:1,seat:4\n", false, "" },
		{ "[group a]\ngres = gpu:1\n", "[group a]\ngres = gpu:2\n", false, "a" },
		{ "[group a]\ngres = gpu:1\n", "[group a]\ngres = gpu:t4:1\n", false, "a" },
		{ "[group a]\n", "[group a]\nspot = yes\n", false, "a" },
	};
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		cod_autospec struct cod_spec *current = launched(cases[i].before);
		cod_autospec struct cod_spec *wanted = updated(current, cases[i].after);
		cod_auto(cod_diff, diff);
		cod_spec_diff(current, wanted, &on_a_cloud, &diff);
		assert_true(diff.changes.count > 0);
		assert_lines(&diff.obstacles, "");
		assert_lines(&diff.replaced, cases[i].replaced);
		assert_int_equal(cod_spec_needs_new_head(current, wanted, &on_a_cloud), cases[i].replaces_head);
		assert_false(cod_spec_needs_new_head(current, wanted, &on_a_host));
	}
}

TEST(a_group_that_becomes_fixed_is_brought_to_its_size)
{
	cod_auto(cod_diff, diff);
	compare("[group a]\nmax-nodes = 2\n", "[group a]\nnodes = 0\n", &on_a_cloud, &diff);
	assert_lines(&diff.resized, "a");
}

static void assert_missed(char *missed, const char *wanted)
{
	assert_string_equal(missed ?: "", wanted);
	free(missed);
}

TEST(a_job_is_stranded_only_by_losing_what_it_asks_for)
{
	cod_autospec struct cod_spec *spec =
		spec_of_file("[group old]\nfeatures = x,y\ngres = gpu:t4:2,seat:4,io:no_consume:2K\n"
	                     "[group new]\nfeatures = y\ngres = gpu:l4:2,seat:2,io:1024\n");
	const struct cod_group *old = cod_spec_group(spec, "old");
	const struct cod_group *new = cod_spec_group(spec, "new");
	assert_missed(cod_job_misses_feature("y&xx", old, new), "");
	assert_missed(cod_job_misses_feature("[y*1&x*2]", old, new), "the feature x");
	assert_missed(cod_job_misses_gres("N/A", true, old, new), "");
	assert_missed(cod_job_misses_gres("gres/gpu:2,gres/seat,gres/io:1k", true, old, new), "");
	assert_missed(cod_job_misses_gres("gres/gpu:t4", true, old, new), "gres/gpu:t4");
	assert_missed(cod_job_misses_gres("gres/seat:3", true, old, new), "gres/seat:3");
	assert_missed(cod_job_misses_gres("gres/io:1025", true, old, new), "gres/io:1025");
	assert_missed(cod_job_misses_gres("cpu=2,gres/seat=3", false, old, new), "");
	assert_missed(cod_job_misses_gres("cpu=2,gres/gpu:t4=8", false, old, new), "gres/gpu:t4=8");
}

TEST(a_range_has_the_addresses_that_share_its_bits)
{
	assert_true(cod_net_range_has("0.0.0.0/0", "203.0.113.7"));
	assert_true(cod_net_range_has("203.0.113.9/24", "203.0.113.7"));
	assert_true(cod_net_range_has("203.0.113.7/32", "203.0.113.7"));
	assert_false(cod_net_range_has("203.0.113.6/32", "203.0.113.7"));
	assert_false(cod_net_range_has("0.0.0.0/1", "203.0.113.7"));
	assert_false(cod_net_range_has("0.0.0.0/0", "2001:db8::1"));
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
		cmocka_unit_test(a_new_image_replaces_all_but_external_nodes),
		cmocka_unit_test(what_cannot_change_is_an_obstacle),
		cmocka_unit_test(only_what_needs_other_machines_replaces_the_head_or_nodes),
		cmocka_unit_test(a_group_that_becomes_fixed_is_brought_to_its_size),
		cmocka_unit_test(a_job_is_stranded_only_by_losing_what_it_asks_for),
		cmocka_unit_test(a_range_has_the_addresses_that_share_its_bits),
		cmocka_unit_test(a_hook_with_the_same_name_is_edited),
		cmocka_unit_test(an_update_keeps_what_cod_user_did_and_the_uids_of_those_who_leave),
		cmocka_unit_test(slurm_settings_are_compared_by_key),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
