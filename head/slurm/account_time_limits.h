/*
 * Slurm gives a job that asks for no time limit its partition's default, or else its account's limit, even if the other
 * of the two forbids that, and the job then never starts. The job_submit script gives it the lower one.
 */
#pragma once

#include "cluster/spec.h"

/* Adds the function fit_time_limit(job, partitions) to the script of head/slurm/job_submit.h. */
void cod_account_time_limits_add_lua(char **text, const struct cod_spec *spec);
