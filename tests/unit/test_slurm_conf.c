#include "cluster/spec.h"
#include "common/file.h"
#include "head/slurm/config.h"
#include "head/slurm/job_settings.h"
#include "head/slurm/plugins.h"
#include "tests/unit/specs.h"

/* slurm.conf for a cluster with one setting in [slurm]. */
static char *config_with(const char *key, const char *value)
{
	cod_autofree char *file = cod_format("[group cpu]\n[slurm]\n%s = %s\n", key, value);
	cod_autospec struct cod_spec *spec = spec_of_file(file);
	return cod_slurm_config(spec, true);
}

static int count_lines(const char *text, const char *key)
{
	cod_autofree char *start = cod_format("\n%s=", key);
	int count = 0;
	for (const char *at = text; (at = strcasestr(at, start)); at++)
		count++;
	return count;
}

TEST(a_list_has_one_line_with_the_users_items_first)
{
	cod_autofree char *text = config_with("prologflags", "Serial, X11");
	assert_contains(text, "\nprologflags=Serial,X11,Contain\n");
	assert_int_equal(count_lines(text, "PrologFlags"), 1);
	assert_int_equal(count_lines(text, "SchedulerParameters"), 1);
}

TEST(a_user_decides_which_limits_reach_a_job)
{
	cod_autofree char *more = config_with("PropagateResourceLimitsExcept", "CORE,MEMLOCK");
	assert_contains(more, "\nPropagateResourceLimitsExcept=CORE,MEMLOCK,NOFILE,NPROC\n");
	cod_autofree char *all = config_with("PropagateResourceLimitsExcept", "ALL");
	assert_contains(all, "\nPropagateResourceLimitsExcept=ALL\n");
	cod_autofree char *only = config_with("PropagateResourceLimits", "STACK");
	assert_contains(only, "\nPropagateResourceLimits=STACK\n");
	assert_int_equal(count_lines(only, "PropagateResourceLimitsExcept"), 0);
}

TEST(cod_withdraws_what_would_clash_with_a_users_setting)
{
	cod_autofree char *truncating = config_with("JobFileAppend", "0");
	assert_int_equal(count_lines(truncating, "TaskProlog"), 0);
	cod_autofree char *logging = config_with("JobCompType", "jobcomp/script");
	assert_int_equal(count_lines(logging, "JobCompLoc"), 0);
	cod_autofree char *tracking = config_with("ProctrackType", "proctrack/linuxproc");
	assert_null(strstr(tracking, "X11"));
}

TEST(the_default_mpi_is_one_that_can_be_loaded)
{
	cod_autospec struct cod_spec *spec = cod_spec_new();
	cod_pairs_add(&spec->slurm, "PluginDir", "nowhere:plugins");
	assert_true(cod_folder_make("plugins", 0755, &err));
	assert_string_equal(cod_slurm_best_mpi(spec), "none");
	assert_true(cod_file_put("plugins/mpi_pmi2.so", "", 0644, &err));
	assert_string_equal(cod_slurm_best_mpi(spec), "pmi2");

	static const char plugin[] = "\177ELF\0/proc/self/cwd/plugins\0libpmix.so.999\0";
	assert_true(cod_file_store("plugins/mpi_pmix.so", plugin, sizeof(plugin), 0644, &err));
	assert_string_equal(cod_slurm_best_mpi(spec), "pmi2");
	assert_true(cod_file_put("plugins/libpmix.so.999", "", 0644, &err));
	assert_string_equal(cod_slurm_best_mpi(spec), "pmix");
}

TEST(mail_goes_by_the_users_own_program_or_the_relay_or_the_heads_mail_command)
{
	assert_true(cod_file_put("mail", "#!/bin/sh\n", 0755, &err));
	cod_autofree char *path = cod_copy(getenv("PATH"));
	setenv("PATH", "/proc/self/cwd", 1);
	cod_autospec struct cod_spec *spec = spec_of_file("[group cpu]\n[mail]\nrelay = a\nfrom = a@b\n");
	cod_autofree char *by_relay = cod_slurm_config(spec, true);
	cod_pairs_add(&spec->slurm, "MailProg", "/apps/mailer");
	cod_autofree char *by_own = cod_slurm_config(spec, true);
	cod_autofree char *by_command = config_with("MailDomain", "example.org");
	setenv("PATH", path, 1);

	assert_contains(by_relay, "\nMailProg=/etc/slurm/cod-mail\n");
	assert_contains(by_own, "\nMailProg=/apps/mailer\n");
	assert_int_equal(count_lines(by_own, "MailProg"), 1);
	assert_contains(by_command, "\nMailProg=/proc/self/cwd/mail\n");
}

TEST(a_job_may_ask_for_the_disk_that_the_system_leaves)
{
	struct cod_group group = { .disk_size_gb = 50 };
	assert_int_equal(cod_job_settings_tmp_disk_mib(&group), 46 * 1024);
}

TEST(a_users_epilog_is_named_last_where_a_node_may_run_only_that_one)
{
	cod_autofree char *usual = config_with("Epilog", "/apps/tidy");
	assert_contains(strstr(usual, "\nEpilog=/apps/tidy\n"), "\nEpilog=cod-epilog\n");

	cod_autospec struct cod_spec *spec =
		spec_of_file("[group cpu]\n[group own]\nexternal = yes\n[slurm]\nEpilog = /apps/tidy\n");
	cod_autofree char *mixed = cod_slurm_config(spec, true);
	assert_contains(strstr(mixed, "\nEpilog=cod-epilog\n"), "\nEpilog=/apps/tidy\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_has_one_line_with_the_users_items_first),
		cmocka_unit_test(a_user_decides_which_limits_reach_a_job),
		cmocka_unit_test(cod_withdraws_what_would_clash_with_a_users_setting),
		cmocka_unit_test(the_default_mpi_is_one_that_can_be_loaded),
		cmocka_unit_test(mail_goes_by_the_users_own_program_or_the_relay_or_the_heads_mail_command),
		cmocka_unit_test(a_job_may_ask_for_the_disk_that_the_system_leaves),
		cmocka_unit_test(a_users_epilog_is_named_last_where_a_node_may_run_only_that_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
