#pragma once

#include "head/chores/chore.h"

/* Counts what the accounts have used of their budgets, publishes that, and holds the jobs of those that have none left.
 */
extern const struct cod_chore cod_budgets_chore;
