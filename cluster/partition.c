#include "cluster/partition.h"

#include "cluster/spec.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_further_partition, member, key, .read = cod_option_read),                        \
	.flag = { key, __VA_ARGS__ }

const struct cod_option cod_further_partition_options[] = {
	{ ROW(groups, "groups", "GROUP,...", "the groups whose nodes the partition has; this key is required"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, .pattern = COD_NAME_PATTERN, .rule = COD_NAME_RULE },
	{ ROW(is_default, "default", NULL, "make this the default partition, in place of a group's"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_SWITCH },
	{ ROW(time_limit, "time-limit", "TIME", "the partition's time limit for a job, such as 30m"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_TIME_LIMIT },
	COD_PARTITION_POLICY_ROWS(ROW),
	{ .flag = { 0 } },
};

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_further_partition, name, "name", .always = true),
	COD_FIELD(struct cod_further_partition, policy.slurm, "slurm"),
	COD_LIST(struct cod_further_partition, origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_further_partition_options, COD_OF_CLUSTER, previous);
}

static bool complete(void *object, struct cod_error *err)
{
	const struct cod_further_partition *partition = object;
	return cod_further_partition_check_name(partition->name ?: "", err);
}

const struct cod_schema cod_further_partition_schema = {
	.size = sizeof(struct cod_further_partition),
	.fields = fields,
	.next_field = next_option,
	.complete = complete,
};

bool cod_further_partition_check_name(const char *name, struct cod_error *err)
{
	if (cod_equal(name, "default"))
		return cod_fail_usage(err, "Slurm does not allow a partition named default; choose another name");
	return cod_name_check("a partition", name, err);
}

struct cod_further_partition *cod_further_partitions_find(const struct cod_further_partitions *partitions,
                                                          const char *name)
{
	cod_each (partition, *partitions)
		if (cod_equal(partition->name, name))
			return partition;
	return NULL;
}

static bool has_further_default(const struct cod_spec *spec)
{
	cod_each (partition, spec->partitions)
		if (partition->is_default)
			return true;
	return false;
}

static struct cod_spec_partition of_group(const struct cod_spec *spec, struct cod_group *group)
{
	return (struct cod_spec_partition){
		.name = group->name,
		.word = "group",
		.groups = { &group->name, 1 },
		.is_default = group == cod_spec_group(spec, NULL) && !has_further_default(spec),
		.time_limit = group->time_limit,
		.policy = &group->policy,
		.origins = &group->origins,
		.policy_offset = offsetof(struct cod_group, policy),
	};
}

static struct cod_spec_partition of_section(const struct cod_further_partition *partition)
{
	return (struct cod_spec_partition){
		.name = partition->name,
		.word = "partition",
		.groups = partition->groups,
		.is_default = partition->is_default,
		.time_limit = partition->time_limit,
		.policy = &partition->policy,
		.origins = &partition->origins,
		.policy_offset = offsetof(struct cod_further_partition, policy),
	};
}

struct cod_spec_partition cod_spec_partition_at(const struct cod_spec *spec, size_t index)
{
	struct cod_spec_partition partition = { 0 };
	if (index < spec->groups.count)
		partition = of_group(spec, &spec->groups.items[index]);
	else if (index - spec->groups.count < spec->partitions.count)
		partition = of_section(&spec->partitions.items[index - spec->groups.count]);
	partition.index = index;
	return partition;
}

bool cod_spec_partition_find(const struct cod_spec *spec, const char *name, struct cod_spec_partition *ret)
{
	cod_each_spec_partition (partition, spec) {
		if (cod_equal(partition.name, name)) {
			*ret = partition;
			return true;
		}
	}
	return false;
}

static bool names_accounts(const struct cod_partition_policy *policy)
{
	return policy->allow_accounts.count > 0 && !cod_strings_contain(&policy->allow_accounts, COD_ALL_ACCOUNTS);
}

static bool groups_allow(const struct cod_spec *spec, const struct cod_strings *groups, const char *account)
{
	cod_each (group, spec->groups) {
		bool matters = cod_strings_contain(groups, group->name) && names_accounts(&group->policy);
		if (matters && !cod_strings_contain(&group->policy.allow_accounts, account))
			return false;
	}
	return true;
}

bool cod_spec_partition_limits_accounts(const struct cod_spec *spec, const struct cod_spec_partition *partition,
                                        struct cod_strings *accounts)
{
	if (partition->policy->allow_accounts.count > 0) {
		if (!names_accounts(partition->policy))
			return false;
		cod_strings_extend(accounts, cod_strings_argv(&partition->policy->allow_accounts));
		return true;
	}

	cod_each (group, spec->groups) {
		if (!cod_strings_contain(&partition->groups, group->name) || !names_accounts(&group->policy))
			continue;
		cod_each (account, group->policy.allow_accounts)
			if (groups_allow(spec, &partition->groups, *account))
				cod_strings_add(accounts, *account);
		return true;
	}
	return false;
}

bool cod_spec_preempts(const struct cod_spec *spec)
{
	cod_each_spec_partition (partition, spec)
		if (partition.policy->preemptible)
			return true;
	return false;
}
