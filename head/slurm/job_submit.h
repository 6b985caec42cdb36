/*
 * The script that slurmctld runs on each job that is submitted or changed. It keeps a job's texts from passing for
 * parts of the job log, and applies head/slurm/account_time_limits.h. The cluster file's own JobSubmitPlugins or
 * job_submit.lua takes its place.
 */
#pragma once

#include "cluster/spec.h"

/* Adds the line for slurm.conf. */
void cod_job_submit_add_settings(char **text, const struct cod_spec *spec);
/* slurmctld reads the script again whenever it has changed. */
bool cod_job_submit_write_script(const struct cod_spec *spec, const char *folder, struct cod_error *err);
