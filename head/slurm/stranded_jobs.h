/* Finds the jobs that a change of the groups or partitions would leave with no node to run on. */
#pragma once

#include "cluster/spec.h"

/* Fails with COD_ERROR_BUSY if going from the spec @old to @wanted would leave any job so. */
bool cod_slurm_check_stranded_jobs(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err);

/*
 * What a job asks for that @old offers and @new does not, or NULL. @constraint and @gres are as squeue shows them, and
 * the counts in @gres matter only if it @is_per_node.
 */
char *cod_job_misses_feature(const char *constraint, const struct cod_group *old, const struct cod_group *new);
char *cod_job_misses_gres(const char *gres, bool is_per_node, const struct cod_group *old, const struct cod_group *new);
