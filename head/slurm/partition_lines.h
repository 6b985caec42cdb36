/*
 * Partitions as slurm.conf and scontrol write them. A partition's settings are a JSON object of texts, by Slurm's own
 * keys, without those that have their default value.
 */
#pragma once

#include "common/json.h"

#define COD_DEFAULT_MEMORY_KEY "DefMemPerCPU"

/* The settings of each partition in the output of `scontrol -o show partition`, by name. It cuts @text up. */
json_t *cod_partitions_parse(char *text);
/* The settings that @spec gives the partition of @group. "" stands for one that is to be unset. */
json_t *cod_partition_of_group(const json_t *spec, const json_t *group);
/* Whether it is a group's partition, and not one that an admin has created. */
bool cod_partition_is_of_group(const char *name, const json_t *settings);

/* Whether a value of @key may have become invalid, which would keep slurmctld from starting if slurm.conf had it. */
bool cod_partition_key_may_lapse(const char *name, const json_t *settings, const char *key);
bool cod_partition_has_lapsing_keys(const char *name, const json_t *settings);
/* The state that it has while it starts no job, and takes new ones just as it does otherwise. */
const char *cod_partition_paused_state(const json_t *settings);

/* Adds its line of slurm.conf to *@text. The line lacks the keys that may lapse. */
void cod_partition_add_line(char **text, const char *name, const json_t *settings, bool paused);
