#include "launcher/ops/cluster_budget.h"

#include "cluster/usage_api.h"
#include "common/clock.h"
#include "common/progress.h"
#include "launcher/ops/head_call.h"

#define DAEMON_PATIENCE_MS COD_MINUTE

/* The daemon starts again after an update, and is then silent for a moment. */
static bool ask_head(const struct cod_remote *remote, const struct cod_spec *spec, struct cod_budget_use *ret,
                     struct cod_error *err)
{
	struct cod_budget_request request = { spec->budget };
	struct cod_backoff backoff = { 100, 2 * COD_SECOND };
	int64_t deadline = cod_now_ms() + DAEMON_PATIENCE_MS;
	while (!cod_head_call(remote, &cod_route_cluster_budget, &request, ret, err)) {
		if (err->kind != COD_ERROR_NO_PROCESS || cod_now_ms() >= deadline)
			return cod_fail_within(err, "cannot tell how much of the budget is left");
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
	return true;
}

bool cod_cluster_budget_ask(const struct cod_remote *remote, const struct cod_spec *spec, char **ret_reason,
                            struct cod_error *err)
{
	*ret_reason = NULL;
	if (!spec->budget)
		return true;

	cod_auto(cod_budget_use, use);
	if (!ask_head(remote, spec, &use, err))
		return false;

	if (cod_budget_use_is_spent(&use))
		*ret_reason = cod_cluster_budget_spent_text(&use);
	return true;
}

bool cod_cluster_budget_check(const struct cod_remote *remote, const struct cod_spec *spec, struct cod_error *err)
{
	cod_autofree char *reason = NULL;
	if (!cod_cluster_budget_ask(remote, spec, &reason, err))
		return false;
	if (reason)
		return cod_fail(err, COD_ERROR_QUOTA, "nothing was changed: %s", reason);
	return true;
}

static int64_t least_size(const struct cod_group *group)
{
	if (!group || group->is_external)
		return 0;
	return cod_group_autoscales(group) ? group->min_nodes : group->nodes;
}

static bool asks_for_machines(const struct cod_spec *current, const struct cod_spec *wanted,
                              const struct cod_diff *diff)
{
	cod_each (group, wanted->groups) {
		bool is_replaced = cod_strings_contain(&diff->replaced, group->name);
		int64_t staying = is_replaced ? 0 : least_size(cod_spec_group(current, group->name));
		if (least_size(group) > staying)
			return true;
	}
	return false;
}

bool cod_cluster_budget_check_update(const struct cod_remote *remote, const struct cod_spec *wanted,
                                     const struct cod_diff *diff, struct cod_error *err)
{
	if (!asks_for_machines(remote->cluster->spec, wanted, diff))
		return true;
	return cod_cluster_budget_check(remote, wanted, err);
}

static bool has_lasting_nodes(const struct cod_spec *spec, const struct cod_machines *machines)
{
	cod_each (machine, *machines) {
		if (machine->role != COD_ROLE_NODE || !machine->running)
			continue;
		if (least_size(cod_spec_group(spec, machine->group)) > 0)
			return true;
	}
	return false;
}

bool cod_cluster_budget_check_upgrade(const struct cod_remote *remote, struct cod_error *err)
{
	const struct cod_spec *spec = remote->cluster->spec;
	if (!spec->budget)
		return true;

	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(remote, &machines, err))
		return false;
	if (!has_lasting_nodes(spec, &machines))
		return true;

	/* An upgrade is also the cure for a head whose daemon does not answer. */
	cod_autofree char *reason = NULL;
	if (!cod_cluster_budget_ask(remote, spec, &reason, err))
		return err->kind != COD_ERROR_INTERRUPTED;
	if (!reason)
		return true;

	return cod_fail(err, COD_ERROR_QUOTA,
	                "the upgrade would remove nodes and start no new ones: %s\n"
	                "To upgrade the head and do without nodes, run 'cod stop %s' first.",
	                reason, remote->cluster->name);
}

static bool is_in_dollars(const char *text)
{
	struct cod_budget budget;
	return text && cod_budget_parse(text, &budget, &(struct cod_error){ 0 }) && budget.unit == COD_DOLLARS;
}

bool cod_cluster_budget_check_prices(const struct cod_provider *provider, const struct cod_spec *spec,
                                     struct cod_error *err)
{
	if (!is_in_dollars(spec->budget))
		return true;

	bool has_any_price = false;
	cod_autofree char *unpriced = NULL;
	if (provider->can.is_billed && spec->derived.head_dollars_per_hour == 0)
		unpriced = cod_copy("the head");
	cod_each (group, spec->groups) {
		cod_autofree char *title = cod_format("group %s", group->name);
		if (cod_group_has_price(group))
			has_any_price = true;
		else
			cod_append_item(&unpriced, ", ", title);
	}

	/* A cloud's price list may be down only for now, which must not hold up an update that raises the budget. */
	if (!has_any_price && !provider->can.is_billed)
		return cod_fail_usage(err,
		                      "the budget is in dollars, but provider %s has no prices; give each group a "
		                      "'price', or set a budget in CPU-hours",
		                      provider->name);
	if (unpriced)
		cod_note("Warning: the budget does not count %s, for which no price is known; a group's 'price' gives "
		         "it one.",
		         unpriced);
	return true;
}
