#include "launcher/ops/account_budgets.h"

#include "common/progress.h"

bool cod_account_budgets_check_prices(const struct cod_provider *provider, const struct cod_spec *spec,
                                      struct cod_error *err)
{
	const struct cod_slurm_account *account = cod_slurm_accounts_find_dollar_budget(&spec->accounts);
	if (!account)
		return true;

	cod_autofree char *unpriced = NULL;
	bool has_any_price = false;
	cod_each (group, spec->groups) {
		has_any_price |= cod_group_has_price(group);
		if (!cod_group_has_price(group))
			cod_append_item(&unpriced, ", ", group->name);
	}

	if (!has_any_price && !provider->can.is_billed) {
		cod_fail_usage(
			err,
			"account %s has a budget in dollars, but no group has a price; give the groups a 'price' "
			"for an hour of one machine, or use CPU-hours or GPU-hours",
			account->name);
		return cod_fail_at(err, account, budgets);
	}

	if (unpriced)
		cod_note("Warning: no price is known for %s, so jobs there count against no account's budget in "
		         "dollars; set 'price' to have them count",
		         unpriced);
	return true;
}
