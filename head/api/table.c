/* Every route of the head's API, with who may call it and what answers it. */
#include "head/api/table.h"

#include "cluster/alert_api.h"
#include "cluster/keys_api.h"
#include "cluster/locks_api.h"
#include "cluster/resize_api.h"
#include "head/api/alerts.h"
#include "head/api/daemon.h"
#include "head/api/definition.h"
#include "head/api/jobs.h"
#include "head/api/keys.h"
#include "head/api/members.h"
#include "head/api/resize.h"
#include "head/api/spec.h"
#include "head/api/status.h"
#include "head/api/stopping.h"
#include "head/api/storage.h"
#include "head/api/upgrade.h"
#include "head/api/usage.h"
#include "head/api/why.h"
#include "head/chores/locks.h"
#include "head/head.h"
#include "head/node_logs.h"
#include "head/public_status.h"

const struct cod_handler cod_head_api_table[] = {
	{ &cod_route_status, COD_BY_ROOT_OR_SLURM, .serve = cod_head_api_serve_status, .run = cod_head_api_run_status },
	{ &cod_route_public_status, COD_BY_ANYONE, .run = cod_public_status_run },
	{ &cod_route_why, COD_BY_ANYONE, .run = cod_head_api_run_why },
	{ &cod_route_queue, COD_BY_ROOT, .run = cod_head_api_run_queue },
	{ &cod_route_test_alert, COD_BY_ROOT, .run = cod_head_api_run_test_alert },
	{ &cod_route_node_log, COD_BY_ROOT, .run = cod_node_logs_run },

	{ &cod_route_usage, COD_BY_ROOT, .run = cod_head_api_run_usage },
	{ &cod_route_machine_time, COD_BY_ROOT, .serve = cod_head_api_serve_machine_time },
	{ &cod_route_cluster_budget, COD_BY_ROOT, .serve = cod_head_api_serve_cluster_budget },

	{ &cod_route_mark, COD_BY_ROOT, .serve = cod_head_api_serve_mark },
	{ &cod_route_growth, COD_BY_ROOT, .serve = cod_head_api_serve_growth },
	{ &cod_route_call_off, COD_BY_ROOT, .serve = cod_head_api_serve_call_off },
	{ &cod_route_token, COD_BY_ROOT, .serve = cod_head_api_serve_token },
	{ &cod_route_keys, COD_BY_ROOT, .serve = cod_head_api_serve_keys, .run = cod_head_api_run_keys },

	{ &cod_route_resize, COD_BY_ROOT, .serve = cod_head_api_serve_resize },
	{ &cod_route_evict, COD_BY_ROOT, .serve = cod_head_api_serve_evict },

	{ &cod_route_definition, COD_BY_ROOT, .run = cod_head_api_run_definition },
	{ &cod_route_earlier_definition, COD_BY_ROOT, .run = cod_head_api_run_earlier_definition },
	{ &cod_route_define, COD_BY_ROOT, .run = cod_head_api_run_define },
	{ &cod_route_changes, COD_BY_ROOT, .run = cod_head_api_run_changes },
	{ &cod_route_note, COD_BY_ROOT, .run = cod_head_api_run_note },

	{ &cod_route_serial, COD_BY_ROOT, .run = cod_head_api_run_serial },
	{ &cod_route_versions, COD_BY_ROOT, .run = cod_head_api_run_versions },
	{ &cod_route_sessions, COD_BY_ROOT, .run = cod_head_api_run_sessions },

	{ &cod_route_apply, COD_BY_ROOT, .run = cod_head_api_run_apply },
	{ &cod_route_software, COD_BY_ROOT, .run = cod_head_api_run_software },
	{ &cod_route_reload, COD_BY_ROOT, .run = cod_head_api_run_reload },
	{ &cod_route_spec, COD_BY_ROOT, .serve = cod_head_api_serve_spec },

	{ &cod_route_running_jobs, COD_BY_ROOT, .run = cod_locks_run_running_jobs },
	{ &cod_route_follow_locks, COD_BY_ROOT, .run = cod_locks_run_follow },

	{ &cod_route_checkpoint, COD_BY_ROOT, .run = cod_head_api_run_checkpoint },
	{ &cod_route_hand_off, COD_BY_ROOT, .run = cod_head_api_run_hand_off },
	{ &cod_route_carry_on, COD_BY_ROOT, .run = cod_head_api_run_carry_on },

	{ &cod_route_check, COD_BY_ROOT, .run = cod_head_api_run_check },
	{ &cod_route_forgive, COD_BY_ROOT, .run = cod_head_api_run_forgive },
	{ &cod_route_prolog, COD_BY_ROOT_OR_SLURM, .serve = cod_head_api_serve_prolog },

	{ &cod_route_warn, COD_BY_ROOT, .serve = cod_head_api_serve_warn, .run = cod_head_api_run_warn },
	{ &cod_route_wind_down, COD_BY_ROOT, .serve = cod_head_api_serve_wind_down, .run = cod_head_api_run_wind_down },
	{ 0 },
};

bool cod_head_api_call(const struct cod_route *route, const void *request, void *ret_reply, struct cod_error *err)
{
	const struct cod_handler *handler = cod_handler_find(cod_head_api_table, route->name);
	if (handler->run)
		return handler->run(request, ret_reply, err);

	if (!cod_daemon_call(route, request, ret_reply, err))
		return false;

	if (route->reply == &cod_head_status_schema)
		cod_head_api_add_host_status(ret_reply);
	return true;
}
