/* Says in one sentence why a job waits. It is a pure function of what has been found out. */
#pragma once

#include "cluster/status.h"
#include "cluster/why_api.h"
#include "head/slurm/job_facts.h"

/* All but the job may be empty, as Slurm or the head may not show it to the caller. */
struct cod_why_facts {
	struct cod_job_facts job;
	struct cod_nodes_facts nodes;
	struct cod_partitions partitions;
	struct cod_limit_facts limits;
	struct cod_head_status status;
	int64_t now_s;
};

void cod_why_facts_clear(struct cod_why_facts *facts);
void cod_why_explain(const struct cod_why_facts *facts, struct cod_why *ret);
