/* Adds jobs' runs up to a report of usage, one run at a time. */
#pragma once

#include "cluster/usage_api.h"
#include "head/slurm/job_usage.h"

struct cod_usage_tally;

/* @time is that of the request's period. It borrows @spec and @time. */
struct cod_usage_tally *cod_usage_tally_new(const struct cod_usage_request *request, const struct cod_spec *spec,
                                            const struct cod_machine_time *time);
void cod_usage_tally_free(struct cod_usage_tally *tally);
COD_DEFINE_CLEANUP(struct cod_usage_tally *, cod_usage_tally_free)

/* It is a cod_job_run_visitor. */
void cod_usage_tally_add(const struct cod_job_run *run, void *tally);
/* Call it once, after the last run. */
void cod_usage_tally_finish(struct cod_usage_tally *tally, struct cod_usage_report *ret);
