/*
 * Job ids name files in /home, such as slurm-1.out, and /home can outlive the cluster. So it carries a mark that stays
 * ahead of every id given, and a cluster that takes it over goes on from there.
 */
#pragma once

#include "cluster/spec.h"

/* The first job id that a new cluster with @spec can give without overwriting an earlier cluster's files. */
int64_t cod_home_first_job_id(const struct cod_spec *spec);
/* As root: keeps the mark well ahead of @next_job_id. */
bool cod_home_reserve_job_ids(int64_t next_job_id, struct cod_error *err);
