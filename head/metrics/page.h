/* The metrics, in the text format of Prometheus. */
#pragma once

#include "cluster/spec.h"
#include "cluster/status.h"
#include "head/slurm/job_counts.h"

/* @jobs is NULL if Slurm has not answered. What is not known is left out, and does not show as zero. */
char *cod_metrics_page(const struct cod_spec *spec, const struct cod_head_status *status,
                       const struct cod_job_counts *jobs);
