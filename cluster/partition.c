#include "cluster/partition.h"

#include "cluster/spec.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_further_partition, member, key, .read = cod_option_read),                        \
	.flag = { key, __VA_ARGS__ }

const struct cod_option cod_further_partition_options[] = {
	{ ROW(groups, "groups", "GROUP,...", "the groups whose nodes the partition has; this key is required"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, .pattern = COD_NAME_PATTERN, .rule = COD_NAME_RULE },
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

bool cod_further_partitions_check(const struct cod_spec *spec, struct cod_error *err)
{
	cod_each (partition, spec->partitions) {
		if (partition->groups.count == 0) {
			cod_fail_usage(err, "partition %s needs the key groups", partition->name);
			return cod_fail_at_heading(err, partition);
		}
	}
	return true;
}

bool cod_partition_setting_is_known(const char *key)
{
	return cod_matches(key, "MaxNodes|MinNodes|OverSubscribe|GraceTime");
}

bool cod_partition_setting_add(struct cod_pairs *settings, const char *key, const char *value, struct cod_error *err)
{
	if (cod_pairs_get(settings, key))
		return cod_fail_usage(err, "%s is set already; keep one of them", key);
	cod_pairs_add(settings, key, value);
	return true;
}
