/*
 * How much of each budget has been used, in files that any user on the head can read. The accounts' list and the
 * cluster's have different writers, so each has a file of its own. Root and the daemon can both publish.
 */
#pragma once

#include "cluster/budget_use.h"

enum cod_budget_scope {
	COD_BUDGETS_OF_CLUSTER,
	COD_BUDGETS_OF_ACCOUNTS,
};

/*
 * Replaces the list of @scope, and raises or lifts its alerts: one from COD_BUDGET_WARNING_SHARE on, and another once
 * a budget is spent. Publish an empty list when the last budget has been removed.
 */
bool cod_budget_uses_publish(enum cod_budget_scope scope, const struct cod_budget_uses *uses, struct cod_error *err);
/* Whether @scope has a list that is not empty, or an alert that stands. It is cheap. */
bool cod_budget_uses_are_published(enum cod_budget_scope scope);
/* Adds the cluster's list to @ret, and then the accounts'. One that has not been published in this boot is empty. */
void cod_budget_uses_read(struct cod_budget_uses *ret);
