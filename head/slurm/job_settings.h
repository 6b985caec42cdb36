/* The part of slurm.conf that decides what users can ask of a job, and what is remembered of it. */
#pragma once

#include "cluster/spec.h"

/* Adds its lines to *@text, after those that say how jobs are confined. */
void cod_job_settings_add(char **text, const struct cod_spec *spec);
/* Makes the folder in which slurmctld logs each job's end, on a cluster with no accounting. */
bool cod_job_settings_prepare_log(const struct cod_spec *spec, struct cod_error *err);

/* The program by which Slurm sends mail, or NULL if the head has none. */
char *cod_job_settings_mail_program(const struct cod_spec *spec);
/* How many jobs one user's arrays may put into the queue; 0 for any number. */
int cod_job_settings_jobs_per_user(const struct cod_spec *spec);
/* The most that a job in @group can ask for with --tmp, which is TmpDisk of its Slurm nodes. */
int64_t cod_job_settings_tmp_disk_mib(const struct cod_group *group);
