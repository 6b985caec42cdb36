#pragma once

#include "common/error.h"
#include "common/map.h"

/*
 * Gives a line such as "PENDING 7" for each job that @selector, a flag of squeue's or NULL, picks. It first waits a
 * while for jobs that are completing, since their users have seen them end.
 */
bool cod_slurm_list_queue(const char *selector, char **ret_jobs, struct cod_error *err);
/* Makes a set of the users who have a job in the queue. */
bool cod_slurm_list_job_owners(struct cod_map *ret, struct cod_error *err);
/* Whether any job waits or runs in @partition, or with NULL in any. */
bool cod_slurm_has_jobs(const char *partition, bool *ret, struct cod_error *err);
