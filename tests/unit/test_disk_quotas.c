#include "cluster/disk_quotas.h"
#include "tests/unit/specs.h"

static void add_account(struct cod_spec *spec, const char *name, int64_t quota_gb)
{
	*cod_list_add(&spec->accounts) =
		(struct cod_slurm_account){ .name = cod_copy(name), .user_disk_quota_gb = quota_gb };
}

static int64_t quota_of(const struct cod_spec *spec, const char *accounts, int64_t own_gb)
{
	cod_auto(cod_user, user);
	user.disk_quota_gb = own_gb;
	cod_strings_split(&user.accounts, accounts, ",");
	return cod_disk_quota_of_user(spec, &user);
}

static void a_user_has_their_own_quota_or_the_largest_of_their_accounts(void **state)
{
	(void)state;
	cod_autospec struct cod_spec *spec = cod_spec_new();
	add_account(spec, "class", 5);
	add_account(spec, "lab", 0);
	assert_int_equal(quota_of(spec, "lab", 0), 0);
	assert_int_equal(quota_of(spec, "lab,class", 0), 5);

	spec->user_disk_quota_gb = 50;
	assert_int_equal(quota_of(spec, "", 0), 50);
	assert_int_equal(quota_of(spec, "class", 0), 5);
	assert_int_equal(quota_of(spec, "class,lab", 0), 50);
	assert_int_equal(quota_of(spec, "class,lab", 1), 1);
}

static void only_the_quotas_of_mounted_folders_are_said_not_to_hold(void **state)
{
	(void)state;
	cod_autospec struct cod_spec *spec = cod_spec_new();
	*cod_list_add(&spec->mounts) = (struct cod_mount){ .path = cod_copy("/home") };
	assert_null(cod_disk_quotas_explain_gap(spec, COD_HOME_FOLDER_ONLY));

	*cod_list_add(&spec->projects) = (struct cod_project){ .name = cod_copy("a"), .disk_quota_gb = 1 };
	*cod_list_add(&spec->projects) = (struct cod_project){ .name = cod_copy("b"), .disk_quota_gb = 1 };
	assert_null(cod_disk_quotas_explain_gap(spec, COD_HOME_WITH_QUOTAS));

	spec->user_disk_quota_gb = 1;
	*cod_list_add(&spec->mounts) = (struct cod_mount){ .path = cod_copy("/projects/b") };
	cod_autofree char *gap = cod_disk_quotas_explain_gap(spec, COD_HOME_WITH_QUOTAS);
	assert_non_null(strstr(gap, "not enforced for the users, project b, whose"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_user_has_their_own_quota_or_the_largest_of_their_accounts),
		cmocka_unit_test(only_the_quotas_of_mounted_folders_are_said_not_to_hold),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
