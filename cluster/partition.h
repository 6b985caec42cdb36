/* What a partition allows. Each group has a partition, and [partition NAME] lays a further one over groups. */
#pragma once

#include "cluster/origins.h"

#define COD_PARTITIONS_MAX 64
#define COD_ALL_ACCOUNTS "all" /* as allow-accounts */

struct cod_partition_policy {
	struct cod_strings allow_accounts; /* see cod_spec_partition_limits_accounts() */
	char *default_time;
	struct cod_optional priority;
	bool preemptible;
	struct cod_pairs slurm; /* see cluster/partition_settings.h */
};

/* The rows for a struct that has a `policy`. @START begins a row of its table: the member, the key, then the flag. */
/* clang-format off */
#define COD_PARTITION_POLICY_ROWS(START) \
	{ START(policy.allow_accounts, "allow-accounts", "ACCOUNT,...", \
	        "let only these accounts submit jobs to the partition", .implied = "all that its groups allow"), \
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, .pattern = COD_NAME_PATTERN, .rule = COD_NAME_RULE, \
	  .needs_accounting = true }, \
	{ START(policy.default_time, "default-time", "TIME", "the time limit of a job that asks for none", \
	        .implied = "time-limit"), \
	  .change = COD_IN_PLACE, .type = COD_OPTION_TIME_LIMIT }, \
	{ START(policy.priority, "priority", "N", \
	        "where partitions share nodes, jobs of the one with the higher number start first", .implied = "1"), \
	  .change = COD_IN_PLACE, .type = COD_OPTION_COUNT, .max = 65533 }, \
	{ START(policy.preemptible, "preemptible", NULL, \
	        "requeue the partition's jobs when a partition of higher priority needs their nodes"), \
	  .change = COD_IN_PLACE, .type = COD_OPTION_SWITCH }
/* clang-format on */

struct cod_further_partition {
	char *name;
	struct cod_strings groups;
	bool is_default;
	char *time_limit;
	struct cod_partition_policy policy;
	struct cod_origins origins;
};

struct cod_further_partitions {
	struct cod_further_partition *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_further_partition)

extern const struct cod_option cod_further_partition_options[];

struct cod_spec;

bool cod_further_partition_check_name(const char *name, struct cod_error *err);
/* NULL if there is none. */
struct cod_further_partition *cod_further_partitions_find(const struct cod_further_partitions *partitions,
                                                          const char *name);

/* A group's partition or a further one, for code that treats them alike. It points into its spec. */
struct cod_spec_partition {
	const char *name;
	const char *word; /* "group" or "partition" */
	struct cod_strings groups;
	bool is_default;
	const char *time_limit;
	const struct cod_partition_policy *policy;
	const struct cod_origins *origins;
	size_t policy_offset; /* in its section, by which the origins go */
	size_t index;
};

/* The groups' come first. Past the last, it has no name. */
struct cod_spec_partition cod_spec_partition_at(const struct cod_spec *spec, size_t index);
#define cod_each_spec_partition(partition, spec)                                                                       \
	for (struct cod_spec_partition partition = cod_spec_partition_at(spec, 0); (partition).name;                   \
	     (partition) = cod_spec_partition_at(spec, (partition).index + 1))
bool cod_spec_partition_find(const struct cod_spec *spec, const char *name, struct cod_spec_partition *ret);

/*
 * Whether only some accounts may use it, which are then added to @accounts. One that names none takes those that all of
 * its groups allow, so that it is no way around a group's rule.
 */
bool cod_spec_partition_limits_accounts(const struct cod_spec *spec, const struct cod_spec_partition *partition,
                                        struct cod_strings *accounts);
/* Whether any partition is preemptible. */
bool cod_spec_preempts(const struct cod_spec *spec);
