#include "cluster/partition_checks.h"
#include "cluster/units.h"
#include "head/slurm/partitions.h"
#include "tests/unit/specs.h"

#define LAB "[cluster]\naccounting = yes\n[account lab]\n[account class]\n"

static void assert_refused(const char *file, const char *words)
{
	cod_autopairs struct cod_pairs flags = { 0 };
	cod_pairs_add(&flags, "config", "lab.ini");
	assert_true(cod_file_put("lab.ini", file, 0600, &err));
	cod_autospec struct cod_spec *spec = NULL;
	assert_false(spec_of_flags(&flags, &spec));
	if (!strstr(err.message, words))
		fail_msg("%s", err.message);
}

TEST(bad_partitions_are_refused_at_their_line)
{
	assert_refused("[partition p]\n", "lab.ini:1: partition p needs the key groups");
	assert_refused("[group a]\n[partition p]\ngroups = a, b\n",
	               "lab.ini:3: partition p: cluster mycluster has no group 'b'");
	assert_refused("[group a]\n[partition p]\ngroups = a, a\n", "names the group a twice");
	assert_refused("[group a]\n[partition a]\ngroups = a\n", "group a has a partition of that name");
	assert_refused("[group a]\ndefault = yes\n[partition p]\ngroups = a\ndefault = yes\n", "both the default");
	assert_refused("[group a]\ntime-limit = 1:00:00\ndefault-time = 61\n",
	               "lab.ini:3: group a: default-time, 61, is above");
	assert_refused("[group a]\nallow-accounts = lab\n", "needs a cluster with accounting");
	assert_refused(LAB "[group a]\nallow-accounts = lba\n", "lab.ini:6: group a: there is no account lba");
	assert_refused(LAB "[group a]\nallow-accounts = lab\nDenyAccounts = class\n", "ignores DenyAccounts");
	assert_refused(
		LAB
		"[group a]\nallow-accounts = lab\n[group b]\nallow-accounts = class\n[partition p]\ngroups = a, b\n",
		"no account is allowed in all of its groups");
	assert_refused("[group a]\npreemptible = yes\n[slurm]\nPreemptType = preempt/qos\n", "has no effect");
}

TEST(slurms_names_are_checked)
{
	assert_refused("[group a]\nmaxnodes = 4\n", "lab.ini:2: 'maxnodes' could mean two things; write max-nodes");
	assert_refused("[group a]\nminNodes = 4\n", "min-nodes");
	assert_refused("[group a]\nmaxtime = 4\n", "use time-limit");
	assert_refused("[group a]\nSuspendTime = 4\n", "idle-timeout");
	assert_refused("[group a]\n[partition p]\ngroups = a\nNodes = ALL\n", "name their groups");
	assert_refused("[group a]\nHidden = yes Nodes=ALL\n", "use YES or NO");
	assert_refused("[group a]\nMaxMemPerNode = 4G\n", "megabytes");
	assert_refused("[group a]\nLLN = yes\nlln = no\n", "set already");
	assert_refused("[group a]\nDefMemPerCPU = 4\nDefMemPerNode = 4\n", "only one of");
	assert_refused("[group a]\nPreemptMode = cancel\n", "without preemptible");
	assert_refused("[group a]\nAlternate = b\n", "another of the cluster's partitions");

	cod_autospec struct cod_spec *good =
		spec_of_json("{\"groups\": [{\"name\": \"a\", \"slurm\": {\"LLN\": \"YES\"}}]}");
	assert_non_null(good);
	assert_null(spec_of_json("{\"groups\": [{\"name\": \"a\", \"slurm\": {\"LLN\": \"YES\\nInclude x\"}}]}"));
	assert_null(spec_of_json("{\"groups\": [{\"name\": \"a\", \"slurm\": {\"LLN\": \"YES \"}}]}"));
	assert_null(spec_of_json("{\"groups\": [{\"name\": \"a\", \"slurm\": {\"Nodes\": \"ALL\"}}]}"));
}

TEST(a_further_partition_is_no_way_around_a_groups_accounts)
{
	cod_autospec struct cod_spec *spec = spec_of_file(
		LAB "[group a]\nallow-accounts = lab, class\npreemptible = yes\n[group b]\nallow-accounts = lab\n"
		    "[partition both]\ngroups = a, b\npriority = 2\ndefault-time = 1h\noversubscribe = force:2\n"
		    "[partition open]\ngroups = b\nallow-accounts = all\nallowgroups = x, y\n");
	cod_autofree char *lines = cod_partitions_first_conf(spec);
	assert_contains(lines,
	                "PartitionName=DEFAULT PreemptMode=OFF\n"
	                "PartitionName=a Nodes=group_a Default=YES AllowAccounts=lab,class PreemptMode=REQUEUE\n");
	assert_contains(lines, "PartitionName=both Nodes=group_a,group_b Default=NO AllowAccounts=lab DefaultTime=60 "
	                       "PriorityTier=2 OverSubscribe=FORCE:2\n");
	assert_contains(lines, "PartitionName=open Nodes=group_b Default=NO AllowGroups=x,y\n");

	/* An invitation has the groups, and none of the accounts. */
	cod_spec_copy_member(spec, &(struct cod_spec){ 0 }, accounts);
	cod_autofree char *stored = cod_schema_dump(&cod_spec_schema, spec);
	cod_autospec struct cod_spec *again = spec_of_json(stored);
	assert_non_null(again);
}

TEST(settings_without_effect_are_warned_of)
{
	cod_autospec struct cod_spec *spec =
		spec_of_file("[group a]\npreemptible = yes\n[group b]\npriority = 2\n[group c]\npreemptible = yes\n"
	                     "AllowGroups = staff\n[partition p]\ngroups = c\npriority = 2\n");
	cod_autostrings struct cod_strings warnings = { 0 };
	cod_partitions_warn(spec, &warnings);
	assert_int_equal(warnings.count, 3);
	assert_contains(warnings.items[0], "group a: preemptible has no effect");
	assert_contains(warnings.items[1], "group b: priority wins it no nodes");
	assert_contains(warnings.items[2], "partition p: the AllowGroups of group c does not hold");
}

TEST(time_limits_are_read_as_slurm_reads_them)
{
	const char *const *texts = COD_ARGV("90", "89:30", "1:30:00", "0-1:30", "0-1:29:01", "1h30m", "90 m");
	for (const char *const *text = texts; *text; text++)
		assert_int_equal(cod_time_limit_minutes(*text), 90);
	assert_int_equal(cod_time_limit_minutes("1-2"), 26 * 60);
	assert_int_equal(cod_time_limit_minutes("UNLIMITED"), INT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_partitions_are_refused_at_their_line),
		cmocka_unit_test(slurms_names_are_checked),
		cmocka_unit_test(a_further_partition_is_no_way_around_a_groups_accounts),
		cmocka_unit_test(settings_without_effect_are_warned_of),
		cmocka_unit_test(time_limits_are_read_as_slurm_reads_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
