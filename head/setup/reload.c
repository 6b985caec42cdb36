#include "head/setup/reload.h"

#include "cluster/node_config.h"
#include "common/clock.h"
#include "common/log.h"
#include "head/api/daemon.h"
#include "head/chores/budgets.h"
#include "head/slurm/accounting.h"
#include "head/slurm/job_mail.h"

#define RESTART_PATIENCE_MS (5 * COD_MINUTE)

/* A daemon that restarts is asked again, until it has come back and has the spec. */
static bool tell_daemon(struct cod_spec *spec, struct cod_error *err)
{
	struct cod_backoff backoff = { 50, COD_SECOND };
	int64_t deadline = cod_now_ms() + RESTART_PATIENCE_MS;
	while (cod_check_interrupt(err)) {
		if (cod_now_ms() >= deadline)
			return cod_fail(err, COD_ERROR_TIMEOUT, "cod-head has not come back; see 'cod logs'");

		struct cod_spec_reply reply = { 0 };
		if (cod_daemon_call(&cod_route_spec, &(struct cod_spec_request){ spec }, &reply, err) &&
		    !reply.restarting)
			return true;

		cod_backoff_sleep(&backoff);
	}
	return false;
}

/* A budget that an update sets or raises takes effect before that returns. After a failure, the chore tries again. */
static void follow_budgets(const struct cod_spec *spec)
{
	struct cod_error err;
	if (cod_budgets_chore.is_wanted(spec) && !cod_budgets_chore.run(spec, &err))
		cod_log("the accounts' budgets have not been counted yet: %s", err.message);
}

bool cod_reload(bool accounts_only, struct cod_error *err)
{
	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	if (config.spec->accounting && !cod_accounting_follow(config.spec, err))
		return false;

	if (accounts_only)
		return true;

	if (!cod_job_mail_prepare(config.spec, err))
		return false;
	if (!tell_daemon(config.spec, err))
		return false;

	follow_budgets(config.spec);
	return true;
}
