/* The jobs that slurmctld holds to be on nodes, or that it has put on hold by itself. */
#pragma once

#include "cluster/protocol.h"

/* For `squeue --Format`. The last two are cut short, so that no user's text can pass for a line of its own. */
#define COD_JOBS_FORMAT                                                                                                \
	"JobID:|,JobArrayID:|,State:|,BatchFlag:|,BatchHost:|,AllocNodes:|,AllocSID:|,SubmitTime:|,StartTime:|,"       \
	"HetJobID:|,HetJobOffset:|,Reason:16|,Command:7|"

enum cod_job_state {
	COD_JOB_RUNNING,
	COD_JOB_CONFIGURING,   /* it waits for its machines */
	COD_JOB_LAUNCH_FAILED, /* Slurm has requeued it, and holds it */
	COD_JOB_OTHER,         /* it is suspended, or is ending */
};

struct cod_job {
	int64_t id;
	char name[32]; /* for Slurm's commands, which would take one task's id for its whole array */
	enum cod_job_state state;
	bool is_batch;
	bool has_command;                        /* `salloc --no-shell` has none, and leaves no process behind */
	char batch_node[COD_NODE_NAME_MAX + 1];  /* where its script runs */
	char submit_node[COD_NODE_NAME_MAX + 1]; /* where its srun or salloc runs */
	int64_t submit_session;
	int64_t submitted_at_s, started_at_s; /* since 1970 */
	int64_t leader;        /* of a heterogeneous job, the part that has the script; else its own id */
	int64_t running_since; /* when the head first saw this run of it, by cod_now_ms() */
};

struct cod_jobs {
	struct cod_job *items; /* sorted by id; NULL if Slurm has not been asked */
	size_t count;
};

/* Reads, and cuts up, the output of squeue. Jobs that merely wait are left out. */
void cod_jobs_parse(char *text, struct cod_jobs *ret);
/* Sets each job's running_since, to that of the same run in @earlier or else to @now. */
void cod_jobs_date(struct cod_jobs *jobs, const struct cod_jobs *earlier, int64_t now);
/* NULL if there is none. */
const struct cod_job *cod_jobs_find(const struct cod_jobs *jobs, int64_t id);
void cod_jobs_free(struct cod_jobs *jobs);
