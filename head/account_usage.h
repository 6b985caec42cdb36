/* What the accounts' jobs have used of their budgets, by the accounting database's records and the running jobs. */
#pragma once

#include "cluster/budget_use.h"
#include "cluster/spec.h"

/* Fills the empty @ret with an item for each budget of each account. It needs root. */
bool cod_account_usage_count(const struct cod_spec *spec, struct cod_budget_uses *ret, struct cod_error *err);
