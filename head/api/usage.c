#include "head/api/usage.h"

#include "common/clock.h"
#include "head/api/daemon.h"
#include "head/head.h"
#include "head/roster/usage.h"
#include "head/usage_tally.h"

bool cod_head_api_run_usage(const void *request, void *reply, struct cod_error *err)
{
	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	struct cod_usage_request asked = *(const struct cod_usage_request *)request;
	if (asked.by == COD_USAGE_BY_ACCOUNT && !config.spec->accounting)
		return cod_fail(err, COD_ERROR_INVALID,
		                "jobs have accounts only with 'accounting = yes'; add that to the cluster file and run "
		                "'cod update', or ask for the usage by user or by group");

	/* The machines are counted up to now, and jobs that run on while they are read must not get ahead of them. */
	asked.period.to_s = cod_min(asked.period.to_s, cod_wall_clock_ms() / COD_SECOND + 1);
	asked.period.from_s = cod_min(asked.period.from_s, asked.period.to_s);
	cod_auto(cod_machine_time, time);
	if (!cod_daemon_call(&cod_route_machine_time, &asked.period, &time, err))
		return false;

	cod_cleanup(cod_usage_tally_freep) struct cod_usage_tally *tally =
		cod_usage_tally_new(&asked, config.spec, &time);
	if (!cod_job_runs_read(config.spec, asked.period, cod_usage_tally_add, tally, err))
		return false;

	cod_usage_tally_finish(tally, reply);
	return true;
}

void cod_head_api_serve_machine_time(struct cod_call *call)
{
	const struct cod_period *period = call->request;
	struct cod_error err;
	cod_auto(cod_machine_time, time);
	cod_head_meter(call->head);
	if (cod_usage_read(call->head->roster, *period, &time, &err))
		cod_call_answer(call, &time);
	else
		cod_call_fail(call, &err);
}

void cod_head_api_serve_cluster_budget(struct cod_call *call)
{
	const struct cod_budget_request *request = call->request;
	struct cod_error err;
	struct cod_budget_use use;
	cod_head_meter(call->head);
	if (cod_usage_measure_budget(call->head->roster, request->budget, &use, &err))
		cod_call_answer(call, &use);
	else
		cod_call_fail(call, &err);
}
