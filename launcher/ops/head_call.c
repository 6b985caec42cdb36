#include "launcher/ops/head_call.h"

#include "launcher/ops/old_head.h"
#include "launcher/ops/reach.h"
#include "launcher/ops/rights.h"
#include "launcher/ops/ssh.h"

static bool run_explained(const struct cod_remote *remote, const struct cod_route *route,
                          const struct cod_strings *argv, const void *request, void *ret_reply, struct cod_error *err)
{
	if (cod_route_run(route, cod_strings_argv(argv), request, ret_reply, err))
		return true;

	cod_rights_explain(remote->cluster, err);
	cod_reach_explain(remote->cluster, err);
	return false;
}

static bool run_route(const struct cod_remote *remote, const struct cod_route *route, const void *request,
                      void *ret_reply, struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
	if (!cod_remote_command(remote, COD_ROUTE_ARGV(route), &argv, err))
		return false;

	return run_explained(remote, route, &argv, request, ret_reply, err);
}

bool cod_head_call_as_user(const struct cod_remote *remote, const struct cod_machine *head,
                           const struct cod_route *route, const void *request, void *ret_reply, struct cod_error *err)
{
	/* A user's PATH has no sbin. */
	const char *const *command =
		COD_ARGV("env", "PATH=/usr/local/sbin:/usr/sbin:/usr/bin:/bin", "cod-head", "call", route->name);
	cod_autostrings struct cod_strings argv = { 0 };
	if (!cod_ssh_command(remote, &(struct cod_ssh_host){ .machine = head }, cod_rights_login(remote->cluster),
	                     command, false, &argv, err))
		return false;

	return run_explained(remote, route, &argv, request, ret_reply, err);
}

bool cod_head_call(const struct cod_remote *remote, const struct cod_route *route, const void *request, void *ret_reply,
                   struct cod_error *err)
{
	if (run_route(remote, route, request, ret_reply, err))
		return true;
	if (err->kind != COD_ERROR_HEAD_TOO_OLD)
		return false;

	return cod_old_head_call(remote, route, request, ret_reply, err);
}

bool cod_head_ask(const struct cod_remote *remote, const struct cod_route *route, const void *request, void *ret_reply,
                  struct cod_error *err)
{
	if (cod_head_call(remote, route, request, ret_reply, err))
		return true;
	if (err->kind == COD_ERROR_HEAD_DOWN || err->kind == COD_ERROR_HEAD_TOO_OLD || cod_rights_are_refused(err))
		return false;

	return cod_fail_within(err, "cannot query the head");
}

bool cod_head_check_version(const struct cod_remote *remote, struct cod_error *err)
{
	if (remote->cluster->is_synced)
		return true;

	/* Any route that changes nothing would do. This one needs no daemon. */
	if (cod_head_call(remote, &cod_route_changes, NULL, NULL, err))
		return true;

	return err->kind != COD_ERROR_HEAD_TOO_OLD && err->kind != COD_ERROR_INTERRUPTED;
}
