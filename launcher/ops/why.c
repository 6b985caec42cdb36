#include "launcher/ops/why.h"

#include "cluster/protocol.h"
#include "common/process.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/rights.h"

/* An existing machine may be a head and have the launcher too, and its users have no record of the cluster. */
static char *find_own_head(const struct cod_target *target)
{
	if (target->name || target->cloud || !cod_file_exists(COD_MACHINE_RUN))
		return NULL;
	return cod_process_find("cod-head");
}

static bool ask(const struct cod_remote *remote, const struct cod_why_request *request, struct cod_why *ret,
                struct cod_error *err)
{
	if (cod_rights_are_admins(remote->cluster)) {
		if (cod_head_call(remote, &cod_route_why, request, ret, err))
			return true;
		if (err->kind != COD_ERROR_NOT_ADMIN)
			return false;
	}

	cod_auto(cod_machine, head);
	if (!cod_remote_head(remote, &head, err))
		return false;
	return cod_head_call_as_user(remote, &head, &cod_route_why, request, ret, err);
}

bool cod_why_ask(const struct cod_target *target, const char *job, struct cod_why *ret, struct cod_error *err)
{
	if (!cod_job_id_check(job, err))
		return false;

	struct cod_why_request request = { .job = (char *)job };
	struct cod_target for_anyone = *target;
	for_anyone.admits_any_user = true;
	cod_autoremote struct cod_remote remote = { 0 };
	if (cod_remote_open(&for_anyone, false, &remote, err))
		return ask(&remote, &request, ret, err);

	cod_autofree char *program = find_own_head(target);
	if (!program)
		return false;
	return cod_route_run(&cod_route_why, COD_ARGV(program, "call", cod_route_why.name), &request, ret, err);
}
