/* What a job's run has cost: it is split among the groups of its nodes, and priced as they were at the time. */
#pragma once

#include "cluster/usage_api.h"
#include "head/slurm/job_usage.h"

struct cod_job_costs;

/* It borrows @time. */
struct cod_job_costs *cod_job_costs_new(const struct cod_machine_time *time);
void cod_job_costs_free(struct cod_job_costs *costs);
COD_DEFINE_CLEANUP(struct cod_job_costs *, cod_job_costs_free)

/*
 * Gives what @run has used within @period: a row for each group, in the order of its nodes, with no count of jobs. The
 * rows last until the next call.
 */
struct cod_usage_rows cod_job_costs_of(struct cod_job_costs *costs, const struct cod_job_run *run,
                                       struct cod_period period);
