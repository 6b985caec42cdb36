/* What Slurm's commands show of one job, and of what it waits for. They run as the caller, so PrivateData holds. */
#pragma once

#include "head/slurm/partition_lines.h"

/* No text is NULL; one that Slurm does not give is "". */
struct cod_job_facts {
	char *id; /* such as 12, or 12_[3-9%2] for the waiting tasks of an array */
	char *state, *reason;
	char *user, *account, *qos;
	char *partitions; /* with commas */
	char *dependency, *time_limit, *exit_code;
	char *nodes, *wanted_nodes; /* host lists */
	char *tres;                 /* what it asks for, such as cpu=2,gres/gpu=1 */
	char *admin_comment;
	int64_t node_count, restarts;
	int64_t eligible_at_s; /* since 1970; or 0 */
	/* An array or a heterogeneous job has several records, and the rest is of the one that best explains it. */
	int64_t records, running_records;
};

struct cod_node_facts {
	char *name, *group, *reason;
	bool is_closed; /* drained, down or silent */
	bool is_spare;  /* it has no machine, and no job has claimed it */
};

struct cod_nodes_facts {
	struct cod_node_facts *items;
	size_t count;
};

/* The limits in force, by Slurm's keys, as in GrpJobs=4(2) or GrpTRES=cpu=8(6),mem=N(0). The use is in brackets. */
struct cod_limit_facts {
	struct cod_pairs of_user, of_account;
};

COD_DEFINE_CLEAR(cod_job_facts)
COD_DEFINE_CLEAR(cod_node_facts)

/* Asks slurmctld, and then the history. It fails with COD_ERROR_NOT_FOUND if neither shows the job. */
bool cod_job_facts_read(const char *job, struct cod_job_facts *ret, struct cod_error *err);

/* These give nothing where Slurm refuses, as it does under PrivateData. */

/* The nodes that the job has, or else those that it could get. */
void cod_job_facts_read_nodes(const struct cod_job_facts *job, struct cod_nodes_facts *ret);
void cod_job_facts_read_partitions(struct cod_partitions *ret);
void cod_job_facts_read_limits(const struct cod_job_facts *job, struct cod_limit_facts *ret);
