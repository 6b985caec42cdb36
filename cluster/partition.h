/* What a partition allows. Each group has a partition, and [partition NAME] lays a further one over groups. */
#pragma once

#include "cluster/origins.h"

#define COD_PARTITIONS_MAX 64

struct cod_partition_policy {
	struct cod_strings allow_accounts; /* empty for all */
	char *default_time;
	struct cod_optional priority;
	bool preemptible;
	struct cod_pairs slurm; /* further settings, by their names in slurm.conf */
};

/* The rows for a struct that has a `policy`. @START begins a row of its table: the member, the key, then the flag. */
/* clang-format off */
#define COD_PARTITION_POLICY_ROWS(START) \
	{ START(policy.allow_accounts, "allow-accounts", "ACCOUNT,...", \
	        "let only these accounts submit jobs to the partition", .implied = "all"), \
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
/* Checks the further partitions, and the policies of those and of the groups. */
bool cod_further_partitions_check(const struct cod_spec *spec, struct cod_error *err);

/* Whether the @key of a cluster file, as it was written, is a setting of a partition in slurm.conf. */
bool cod_partition_setting_is_known(const char *key);
/* Checks such a setting, and adds it. */
bool cod_partition_setting_add(struct cod_pairs *settings, const char *key, const char *value, struct cod_error *err);
