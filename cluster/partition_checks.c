#include "cluster/partition_checks.h"

#include "cluster/partition_settings.h"
#include "cluster/slurm_settings.h"
#include "cluster/units.h"

/* False, with the error placed at the line that set a @member of the partition's policy. */
#define fail_at_policy(err, partition, member)                                                                         \
	fail_at_offset(err, partition, offsetof(struct cod_partition_policy, member))

static bool fail_at_offset(struct cod_error *err, const struct cod_spec_partition *partition, size_t offset)
{
	const struct cod_origin *origin =
		cod_origins_find_offset(partition->origins, partition->policy_offset + offset);
	cod_error_prefix(err, "%s %s", partition->word, partition->name);
	cod_error_set_origin(err, origin ?: cod_origins_find(partition->origins, NULL));
	return false;
}

static bool check_groups(const struct cod_spec *spec, const struct cod_further_partition *partition,
                         struct cod_error *err)
{
	if (partition->groups.count == 0) {
		cod_fail_usage(err, "partition %s needs the key groups, to say whose nodes it has", partition->name);
		return cod_fail_at_heading(err, partition);
	}

	cod_autostrings struct cod_strings seen = { 0 };
	cod_each (name, partition->groups) {
		struct cod_group *group;
		if (!cod_spec_need_group(spec, *name, &group, err)) {
			cod_error_prefix(err, "partition %s", partition->name);
			return cod_fail_at(err, partition, groups);
		}
		if (cod_strings_contain(&seen, *name)) {
			cod_fail_usage(err, "partition %s names the group %s twice", partition->name, *name);
			return cod_fail_at(err, partition, groups);
		}
		cod_strings_add(&seen, *name);
	}
	return true;
}

static bool check_further_partitions(const struct cod_spec *spec, struct cod_error *err)
{
	const struct cod_group *default_group = cod_spec_group(spec, NULL);
	const char *first_default = default_group->is_default ? default_group->name : NULL;
	cod_each (partition, spec->partitions) {
		if (cod_further_partitions_find(&spec->partitions, partition->name) != partition)
			return cod_fail_usage(err, "two partitions are named %s; keep one", partition->name);
		if (cod_groups_find(&spec->groups, partition->name)) {
			cod_fail_usage(
				err,
				"group %s has a partition of that name already; put these keys into [group %s], or "
				"choose another name",
				partition->name, partition->name);
			return cod_fail_at_heading(err, partition);
		}
		if (!check_groups(spec, partition, err))
			return false;

		if (partition->is_default && first_default) {
			cod_fail_usage(err, "%s and %s are both the default partition; choose one", first_default,
			               partition->name);
			return cod_fail_at(err, partition, is_default);
		}
		if (partition->is_default)
			first_default = partition->name;
	}
	return true;
}

static bool check_default_time(const struct cod_spec_partition *partition, struct cod_error *err)
{
	const char *default_time = partition->policy->default_time;
	if (!default_time)
		return true;

	int64_t minutes = cod_time_limit_minutes(default_time);
	if (minutes == 0)
		return cod_fail_usage(err, "default-time is 0, in which no job can run; give a time such as 30m");
	if (partition->time_limit && minutes > cod_time_limit_minutes(partition->time_limit))
		return cod_fail_usage(err, "default-time, %s, is above time-limit, %s; lower it, or raise the limit",
		                      default_time, partition->time_limit);
	return true;
}

static bool is_defined(const struct cod_spec *spec, const char *account)
{
	if (cod_equal(account, COD_DEFAULT_ACCOUNT) || cod_slurm_accounts_find(&spec->accounts, account))
		return true;
	cod_each (user, spec->users)
		if (cod_user_is_in_account(user, account))
			return true;
	return false;
}

static bool check_defined(const struct cod_spec *spec, const struct cod_strings *accounts, struct cod_error *err)
{
	cod_each (account, *accounts)
		if (!is_defined(spec, *account))
			return cod_fail_usage(err,
			                      "there is no account %.80s in the cluster file; correct the name, or add "
			                      "[account %.80s]",
			                      *account, *account);
	return true;
}

/* A stored spec may have lost an account's last user, and an outline has no accounts or [slurm] at all. */
static bool is_typed(const struct cod_spec_partition *partition)
{
	return partition->origins->count > 0;
}

static bool check_allowed_accounts(const struct cod_spec *spec, const struct cod_spec_partition *partition,
                                   struct cod_error *err)
{
	const struct cod_strings *given = &partition->policy->allow_accounts;
	if (cod_strings_contain(given, COD_ALL_ACCOUNTS))
		return given->count == 1 || cod_fail_usage(err, "allow-accounts takes either all or some accounts");
	if (given->count > 0 && !spec->accounting)
		return cod_fail_usage(err, "allow-accounts needs a cluster with accounting = yes");
	if (is_typed(partition) && !check_defined(spec, given, err))
		return false;

	cod_autostrings struct cod_strings allowed = { 0 };
	if (!cod_spec_partition_limits_accounts(spec, partition, &allowed))
		return true;
	if (allowed.count == 0)
		return cod_fail_usage(err, "no account is allowed in all of its groups; give it an allow-accounts");
	if (cod_pairs_get(&partition->policy->slurm, "DenyAccounts"))
		return cod_fail_usage(err, "Slurm ignores DenyAccounts where allow-accounts holds; use one of them");
	return true;
}

static bool check_preemption(const struct cod_spec *spec, const struct cod_spec_partition *partition,
                             struct cod_error *err)
{
	const char *type = cod_slurm_setting(spec, "PreemptType");
	const char *mode = cod_pairs_get(&partition->policy->slurm, "PreemptMode");
	if (!partition->policy->preemptible) {
		if (mode && !type && !cod_equal(mode, "OFF"))
			return cod_fail_usage(err, "PreemptMode has no effect without preemptible = yes");
		return true;
	}

	if (type && !cod_equal(type, "preempt/partition_prio"))
		return cod_fail_usage(err, "preemptible has no effect with PreemptType = %.80s; leave one of them out",
		                      type);
	if (cod_equal(mode, "OFF"))
		return cod_fail_usage(err, "preemptible and PreemptMode = OFF contradict each other; keep one of them");
	if (cod_equal(mode, "SUSPEND") && !strcasestr(cod_slurm_setting(spec, "PreemptMode") ?: "", "gang"))
		return cod_fail_usage(err, "PreemptMode = SUSPEND needs PreemptMode = SUSPEND,GANG in [slurm]");
	return true;
}

static bool check_slurms_settings(const struct cod_spec *spec, const struct cod_spec_partition *partition,
                                  struct cod_error *err)
{
	const struct cod_pairs *settings = &partition->policy->slurm;
	if (!cod_partition_settings_check(settings, err))
		return false;

	cod_each (setting, *settings)
		if (!spec->accounting && cod_matches(setting->key, "DenyAccounts|AllowQos|DenyQos|QoS"))
			return cod_fail_usage(err, "%s needs a cluster with accounting = yes", setting->key);
	if (!is_typed(partition))
		return true;

	const char *alternate = cod_pairs_get(settings, "Alternate");
	struct cod_spec_partition other;
	if (alternate && (cod_equal(alternate, partition->name) || !cod_spec_partition_find(spec, alternate, &other)))
		return cod_fail_usage(err, "Alternate has to name another of the cluster's partitions");

	cod_autostrings struct cod_strings denied = { 0 };
	cod_strings_split(&denied, cod_pairs_get(settings, "DenyAccounts") ?: "", ",");
	return check_defined(spec, &denied, err);
}

bool cod_partitions_check(const struct cod_spec *spec, struct cod_error *err)
{
	if (!check_further_partitions(spec, err))
		return false;

	cod_each_spec_partition (partition, spec) {
		if (!check_default_time(&partition, err))
			return fail_at_policy(err, &partition, default_time);
		if (!check_slurms_settings(spec, &partition, err))
			return fail_at_policy(err, &partition, slurm);
		if (!check_allowed_accounts(spec, &partition, err))
			return fail_at_policy(err, &partition, allow_accounts);
		if (is_typed(&partition) && !check_preemption(spec, &partition, err))
			return fail_at_policy(err, &partition, preemptible);
	}
	return true;
}

static bool share_nodes(const struct cod_spec_partition *a, const struct cod_spec_partition *b)
{
	cod_each (group, a->groups)
		if (cod_strings_contain(&b->groups, *group))
			return true;
	return false;
}

static int64_t priority_of(const struct cod_spec_partition *partition)
{
	return partition->policy->priority.is_set ? partition->policy->priority.value : 1;
}

static void warn_of_priority(const struct cod_spec *spec, const struct cod_spec_partition *partition,
                             struct cod_strings *warnings)
{
	bool has_neighbour = false;
	bool is_outranked = false;
	cod_each_spec_partition (other, spec) {
		if (other.policy == partition->policy || !share_nodes(partition, &other))
			continue;
		has_neighbour = true;
		is_outranked |= priority_of(&other) > priority_of(partition);
	}

	if (partition->policy->preemptible && !is_outranked)
		cod_strings_addf(
			warnings,
			"%s %s: preemptible has no effect, as no partition of a higher priority shares its "
			"nodes; add a [partition NAME] that does, or for the cloud's cheaper machines use spot",
			partition->word, partition->name);
	else if (partition->policy->priority.is_set && !has_neighbour)
		cod_strings_addf(warnings, "%s %s: priority wins it no nodes, as no other partition shares them",
		                 partition->word, partition->name);
}

/* A further partition is a second door to a group's machines. */
static void warn_of_open_door(const struct cod_further_partition *partition, const struct cod_group *group,
                              struct cod_strings *warnings)
{
	cod_each (setting, group->policy.slurm) {
		bool keeps_out =
			cod_matches(setting->key, "AllowGroups|DenyAccounts|AllowQos|DenyQos|RootOnly|ReqResv");
		if (keeps_out && !cod_equal(setting->value, "NO") &&
		    !cod_pairs_get(&partition->policy.slurm, setting->key))
			cod_strings_addf(
				warnings,
				"partition %s: the %s of group %s does not hold for its jobs; set that here too",
				partition->name, setting->key, group->name);
	}
}

void cod_partitions_warn(const struct cod_spec *spec, struct cod_strings *warnings)
{
	cod_each_spec_partition (partition, spec)
		warn_of_priority(spec, &partition, warnings);

	cod_each (partition, spec->partitions)
		cod_each (group, spec->groups)
			if (cod_strings_contain(&partition->groups, group->name))
				warn_of_open_door(partition, group, warnings);
}
