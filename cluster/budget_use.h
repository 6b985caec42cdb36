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

/* By unit, as JSON has them. It ends with NULL. */
extern const char *const cod_budget_unit_names[];

void cod_budget_uses_clear(struct cod_budget_uses *uses);
/* Such as "412 CPU-hours of its budget of 500 CPU-hours for this month". */
char *cod_budget_use_text(const struct cod_budget_use *use);
/* The same as a sentence that begins "Account lab has used" or "The cluster has used". */
char *cod_budget_use_sentence(const struct cod_budget_use *use);
bool cod_budget_use_is_spent(const struct cod_budget_use *use);
