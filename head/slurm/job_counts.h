/* How many jobs each partition has in each state, and what they hold. */
#pragma once

#include "common/error.h"
#include "common/list.h"

struct cod_job_count {
	char *partition;
	char *state;        /* Slurm's name for it, in lower case */
	int64_t jobs;       /* each task of an array counts, and a job that waits in several partitions does in each */
	int64_t cpus, gpus; /* that they hold, or that they ask for while they wait */
};

struct cod_job_counts {
	struct cod_job_count *items;
	size_t count;
};

/* Asks slurmctld, with one call. */
bool cod_job_counts_read(struct cod_job_counts *ret, struct cod_error *err);
/* The count of @partition and @state, which is added as zeros if there is none. */
struct cod_job_count *cod_job_counts_need(struct cod_job_counts *counts, const char *partition, const char *state);
void cod_job_counts_free(struct cod_job_counts *counts);
