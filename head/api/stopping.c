#include "head/api/stopping.h"

#include "common/clock.h"
#include "head/api/daemon.h"
#include "head/api/status.h"
#include "head/head.h"
#include "head/roster/events.h"
#include "head/slurm/scontrol.h"

#define WIND_DOWN_MS (45 * COD_SECOND) /* Slurm kills a job 30 s after signalling it */
#define WIND_DOWN_POLL_MS 500

void cod_head_api_serve_warn(struct cod_call *call)
{
	const struct cod_warn_request *request = call->request;
	cod_event(call->head->roster, "stopping", COD_HEAD_NAME, "%s", request->text);
	cod_call_answer(call, NULL);
}

/* The jobs are told even if the daemon is down. */
bool cod_head_api_run_warn(const void *request, void *reply, struct cod_error *err)
{
	(void)reply;
	const struct cod_warn_request *warning = request;
	bool is_noted = cod_daemon_call(&cod_route_warn, warning, NULL, err);
	if (!cod_slurm_notify_jobs(warning->text, err))
		return false;

	return is_noted;
}

/* Their jobs are then signalled and requeued, as on a spot machine. */
static bool interrupt_members(struct cod_roster *roster, struct cod_error *err)
{
	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	if (!cod_roster_list(roster, &members, err))
		return false;

	cod_each (member, members)
		if (!cod_roster_set_state(roster, member, COD_MEMBER_INTERRUPTED, err))
			return false;
	return true;
}

void cod_head_api_serve_wind_down(struct cod_call *call)
{
	cod_instance_cache_pause(call->head->instance_cache, true);

	struct cod_error err;
	if (interrupt_members(call->head->roster, &err))
		cod_head_api_answer_when_settled(call);
	else
		cod_call_fail(call, &err);
}

static bool is_quiet(const struct cod_head_status *status)
{
	cod_each (node, status->nodes)
		if (node->has_jobs)
			return false;
	return status->settled;
}

bool cod_head_api_run_wind_down(const void *request, void *reply, struct cod_error *err)
{
	for (int64_t deadline = cod_now_ms() + WIND_DOWN_MS; cod_now_ms() < deadline; cod_sleep(WIND_DOWN_POLL_MS)) {
		if (!cod_daemon_call(&cod_route_wind_down, request, reply, err))
			return false;
		if (is_quiet(reply))
			return true;

		cod_head_status_clear(reply);
	}
	return cod_fail(err, COD_ERROR_TIMEOUT, "some jobs are slow to end");
}
