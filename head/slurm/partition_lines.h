/* Partitions as slurm.conf and scontrol write them. */
#pragma once

#include "cluster/spec.h"

#define COD_DEFAULT_MEMORY_KEY "DefMemPerCPU"

struct cod_partition {
	char *name;
	struct cod_pairs settings; /* by Slurm's own keys, without those that have their default value */
	bool is_of_spec;           /* the cluster file has it, so its nodes are sets that slurm.conf has too */
};

struct cod_partitions {
	struct cod_partition *items;
	size_t count;
};

/* It is for a keyed list. */
extern const struct cod_schema cod_partition_schema;

void cod_partitions_clear(struct cod_partitions *partitions);
/* NULL if there is none. */
struct cod_partition *cod_partitions_find(const struct cod_partitions *partitions, const char *name);
/* Adds a partition with a copy of @settings, which may be NULL. */
struct cod_partition *cod_partitions_add(struct cod_partitions *partitions, const char *name,
                                         const struct cod_pairs *settings);
/* The order of the partitions, and of their settings, does not count. */
bool cod_partitions_equal(const struct cod_partitions *a, const struct cod_partitions *b);

/* Reads, and cuts up, the output of `scontrol -o show partition`. */
void cod_partitions_parse(char *text, struct cod_partitions *ret);
/* Adds the partitions of @spec. A value of "" stands for a setting that is to be unset. */
void cod_partitions_add_spec(struct cod_partitions *partitions, const struct cod_spec *spec);

/* "" if it is not set. */
const char *cod_partition_setting(const struct cod_partition *partition, const char *key);
/* Whether it is a group's partition, and neither a further one nor an admin's. */
bool cod_partition_is_of_group(const struct cod_partition *partition);

/* Whether what an admin sets @key to with scontrol is read back. If not, only the cluster file sets it. */
bool cod_partition_key_is_read_back(const char *key);
/* Whether a value of @key may have become invalid, which would keep slurmctld from starting if slurm.conf had it. */
bool cod_partition_key_may_lapse(const struct cod_partition *partition, const char *key);
bool cod_partition_has_lapsing_keys(const struct cod_partition *partition);
/* The state that it has while it starts no job, and takes new ones just as it does otherwise. */
const char *cod_partition_paused_state(const struct cod_partition *partition);

/* Adds its line of slurm.conf to *@text. The line lacks the keys that may lapse. */
void cod_partition_add_line(char **text, const struct cod_partition *partition, bool paused);
