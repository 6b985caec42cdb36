/* The settings of a partition that a cluster file gives by their names in slurm.conf. They are those of Slurm 24.11. */
#pragma once

#include "common/error.h"
#include "common/pairs.h"

/* Whether the @key of a cluster file, in any case of its letters, is a setting of a partition in slurm.conf. */
bool cod_partition_setting_is_known(const char *key);
/* Checks such a setting, and adds it with its name spelt as scontrol shows it. */
bool cod_partition_setting_add(struct cod_pairs *settings, const char *key, const char *value, struct cod_error *err);
/* Checks settings that have been stored, as they go into slurm.conf. */
bool cod_partition_settings_check(const struct cod_pairs *settings, struct cod_error *err);
/* The setting that Slurm cannot heed together with @key, or NULL. */
const char *cod_partition_setting_rival(const char *key);
