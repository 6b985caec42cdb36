/* Whether the accounts' budgets in dollars can be counted. */
#pragma once

#include "providers/provider.h"

/*
 * Call it once the provider has priced the groups. It refuses a budget in dollars that could never be spent, but only
 * warns on a cloud, whose price list may be out of reach for the moment.
 */
bool cod_account_budgets_check_prices(const struct cod_provider *provider, const struct cod_spec *spec,
                                      struct cod_error *err);
