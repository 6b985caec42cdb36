/* What a user may add to Slurm's configuration: the [slurm] section, and files beside slurm.conf. */
#pragma once

#include "cluster/spec.h"

#define COD_SLURM_FILES_MAX 16
#define COD_SLURM_SETTINGS_MAX 1000 /* slurm.conf knows about 250 */
#define COD_SLURM_FOLDER "/etc/slurm"
/* On a head with no accounting, slurmctld logs each job's end here. */
#define COD_JOB_LOG_FOLDER "/var/lib/cod/jobs"
#define COD_JOB_LOG_PATH COD_JOB_LOG_FOLDER "/ended"
#define COD_ACCOUNTING_DATABASE "slurm_acct_db"

/* One setting for slurm.conf. */
bool cod_slurm_setting_check(const char *key, const char *value, struct cod_error *err);
/* All of @spec's, and its files. */
bool cod_slurm_settings_check(const struct cod_spec *spec, struct cod_error *err);
/* What @spec gives for @key, in any case of its letters; NULL if nothing. */
const char *cod_slurm_setting(const struct cod_spec *spec, const char *key);
/* Whether a user's @value for @key is a list, to which cod's own items are added. */
bool cod_slurm_setting_is_list(const char *key, const char *value);
/* Whether Slurm heeds every line that has @key, so that a user's can stand beside cod's. */
bool cod_slurm_setting_repeats(const char *key);
