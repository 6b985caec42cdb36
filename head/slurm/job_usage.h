/*
 * What jobs have used, run by run: those that have ended from the accounting database, or without one from the job
 * log, and those that are running from slurmctld. Memory does not grow with the number of jobs that have ended.
 */
#pragma once

#include "cluster/period.h"
#include "cluster/spec.h"

/* A job that was requeued has a run for each time. So has each part of a heterogeneous job, and each size of a job. */
struct cod_job_run {
	int64_t id;
	int64_t leader; /* the id of its heterogeneous job, or else its own; each task of an array has its own */
	int64_t uid;
	const char *user, *account, *partition; /* "" if it is not known */
	const char *nodes;                      /* as a Slurm host list; see head/slurm/host_list.h */
	int64_t cpus, gpus;                     /* on all of its nodes together */
	bool lacks_gpus;                        /* they are not known, as Slurm counts GPUs only with accounting */
	struct cod_period time;                 /* one that is running ends now */
	int64_t suspended_s;                    /* the job log does not have it */
};

/* The run and its texts last only for the call. */
typedef void cod_job_run_visitor(const struct cod_job_run *run, void *context);

/* Gives each run that falls into @period, wholly or in part. They come uncut, and in no order. It needs root. */
bool cod_job_runs_read(const struct cod_spec *spec, struct cod_period period, cod_job_run_visitor *visit, void *context,
                       struct cod_error *err);
/* For how many hours of @period the run had its CPUs. The time in which it was suspended is taken off evenly. */
double cod_job_run_hours(const struct cod_job_run *run, struct cod_period period);
