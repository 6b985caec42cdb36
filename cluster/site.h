/*
 * What a spec asks of the machines beyond their number: the arrays "users" and "mounts", the object "slurm", hooks and
 * files. All of it ends up in files of the system's, so it is checked wherever a spec is read.
 */
#pragma once

#include "cluster/options.h"
#include "cluster/users.h"

#define COD_MOUNTS_MAX 64
#define COD_SITE_FILE_MAX (256 * COD_KIB)
#define COD_SITE_FILES_MAX 16
#define COD_SLURM_FOLDER "/etc/slurm"
/* On a head with no accounting, slurmctld logs each job's end here. */
#define COD_JOB_LOG_FOLDER "/var/lib/cod/jobs"
#define COD_JOB_LOG_PATH COD_JOB_LOG_FOLDER "/ended"
#define COD_ACCOUNTING_DATABASE "slurm_acct_db"

/* The keys of a mount, besides "path". It ends with a row that has no name. */
extern const struct cod_option cod_mount_options[];

bool cod_mount_check_path(const char *path, struct cod_error *err);
/* One setting for slurm.conf. */
bool cod_slurm_setting_check(const char *key, const char *value, struct cod_error *err);
/* What @spec's [slurm] section gives for @key, in any case of its letters; NULL if nothing. */
const char *cod_slurm_setting(const json_t *spec, const char *key);
/* Whether a user's @value for @key is a list, to which cod's own items are added. */
bool cod_slurm_setting_is_list(const char *key, const char *value);
/* Whether Slurm heeds every line that has @key, so that a user's can stand beside cod's. */
bool cod_slurm_setting_repeats(const char *key);

/* A text file, as {name, text}. */
bool cod_site_file_read(const char *path, json_t **ret_file, struct cod_error *err);
bool cod_site_file_check(const json_t *file, struct cod_error *err);

/* Writes an array of them into @folder. */
bool cod_site_place_files(const json_t *files, const char *folder, struct cod_error *err);

/* How much longer than usual a machine of @spec may take to boot. */
int64_t cod_site_boot_allowance_s(const json_t *spec);

/* Checks all of that in @spec. */
bool cod_site_complete(json_t *spec, struct cod_error *err);

/* How many GPUs @group's "gres" promises. */
int cod_group_gpus(const json_t *group);
/* And their type, or NULL. */
char *cod_group_gpu_type(const json_t *group);
/* Slurm's Gres= for a machine of @group that has @gpus; "" if there is none. */
char *cod_group_gres(const json_t *group, int gpus);
/* Slurm's Feature= for it. */
char *cod_group_features(const json_t *group);
/* The image features that @spec needs. */
json_t *cod_spec_image_features(const json_t *spec);
