/* How much of a budget has been used. */
#pragma once

#include "cluster/budget.h"

struct cod_budget_use {
	char *account; /* NULL for the whole cluster's */
	struct cod_budget budget;
	double used; /* in the budget's unit; of a monthly one, in this month */
};

struct cod_budget_uses {
	struct cod_budget_use *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_budget_use)

void cod_budget_uses_clear(struct cod_budget_uses *uses);
/* Such as "412 CPU-hours of its budget of 500 CPU-hours for this month". */
char *cod_budget_use_text(const struct cod_budget_use *use);
