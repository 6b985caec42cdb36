/*
 * Slurm gives a job that asks for no time limit its partition's default, or else its account's limit, even if the other
 * of the two forbids that, and the job then never starts. This job_submit script gives it the lower one.
 */
#pragma once

#include "cluster/spec.h"

/* Adds the line for slurm.conf, if an account has a time limit and the cluster file has no such plugin of its own. */
void cod_account_time_limits_add_settings(char **text, const struct cod_spec *spec);
/* slurmctld reads the script again whenever it has changed. */
bool cod_account_time_limits_write_script(const struct cod_spec *spec, const char *folder, struct cod_error *err);
