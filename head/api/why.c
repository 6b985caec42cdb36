#include "head/api/why.h"

#include "common/clock.h"
#include "head/api/daemon.h"
#include "head/budget_uses.h"
#include "head/public_status.h"
#include "head/why/explain.h"

/* Without it, the answer has only what Slurm knows. */
static void read_status(struct cod_head_status *ret)
{
	struct cod_error ignored;
	if (geteuid() == 0 && cod_daemon_read_status(ret, &ignored))
		cod_budget_uses_read(&ret->budgets);
	else
		cod_public_status_run(NULL, ret, &ignored);
}

bool cod_head_api_run_why(const void *request, void *reply, struct cod_error *err)
{
	const struct cod_why_request *asked = request;
	if (!cod_job_id_check(asked->job, err))
		return false;

	cod_auto(cod_why_facts, facts);
	if (!cod_job_facts_read(asked->job, &facts.job, err))
		return false;

	if (cod_matches(facts.job.state, "PENDING|CONFIGURING")) {
		cod_job_facts_read_nodes(&facts.job, &facts.nodes);
		cod_job_facts_read_partitions(&facts.partitions);
		read_status(&facts.status);
	}
	if (cod_after(facts.job.reason, "Assoc"))
		cod_job_facts_read_limits(&facts.job, &facts.limits);

	facts.now_s = cod_wall_clock_ms() / COD_SECOND;
	cod_why_explain(&facts, reply);
	return true;
}
