#include "head/chores/budgets.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/file.h"
#include "head/account_usage.h"
#include "head/budget_uses.h"
#include "head/slurm/budget_holds.h"

#define LOCK_PATH COD_MACHINE_RUN "/budgets.lock"
#define TIMEOUT_MS (5 * COD_MINUTE)

/* The holds are in the database, so they stay as they are for as long as that is switched off. */
static bool is_wanted(const struct cod_spec *spec)
{
	cod_each (account, spec->accounts)
		if (account->budgets.count > 0)
			return true;
	return cod_budget_uses_are_published(COD_BUDGETS_OF_ACCOUNTS) || (spec->accounting && cod_budget_holds_exist());
}

static bool follow(const struct cod_spec *spec, struct cod_error *err)
{
	cod_cleanup(cod_budget_uses_clear) struct cod_budget_uses uses = { 0 };
	if (!cod_account_usage_count(spec, &uses, err))
		return false;

	if (spec->accounting && !cod_budget_holds_follow(spec, &uses, err))
		return false;
	return cod_budget_uses_publish(COD_BUDGETS_OF_ACCOUNTS, &uses, err);
}

/*
 * It has a lock of its own, so that a long update does not keep budgets from being watched. An update runs it too, so
 * the spec is read again once that lock is held.
 */
static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	(void)spec;
	cod_autoclose int lock = -1;
	if (!cod_file_lock(LOCK_PATH, "the count of the budgets", TIMEOUT_MS, &lock, err))
		return false;

	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;
	return follow(config.spec, err);
}

const struct cod_chore cod_budgets_chore = {
	.name = "budgets",
	.period_ms = 20 * COD_SECOND,
	.timeout_ms = TIMEOUT_MS,
	.is_wanted = is_wanted,
	.run = run,
};
