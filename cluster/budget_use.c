#include "cluster/budget_use.h"

const char *const cod_budget_unit_names[] = {
	[COD_CPU_HOURS] = "cpu-hours",
	[COD_GPU_HOURS] = "gpu-hours",
	[COD_DOLLARS] = "dollars",
	NULL,
};

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_budget_use, account, "account"),
	COD_FIELD(struct cod_budget_use, budget.amount, "amount", .always = true),
	COD_ENUM(struct cod_budget_use, budget.unit, "unit", cod_budget_unit_names, .always = true),
	COD_FIELD(struct cod_budget_use, budget.is_monthly, "monthly", .always = true),
	COD_FIELD(struct cod_budget_use, used, "used", .always = true),
	{ 0 },
};

const struct cod_schema cod_budget_use_schema = { .size = sizeof(struct cod_budget_use), .fields = fields };

void cod_budget_uses_clear(struct cod_budget_uses *uses)
{
	cod_schema_clear_list(&cod_budget_use_schema, uses);
}

char *cod_budget_use_text(const struct cod_budget_use *use)
{
	cod_autofree char *used = cod_budget_amount_text(use->used, use->budget.unit);
	cod_autofree char *amount = cod_budget_amount_text(use->budget.amount, use->budget.unit);
	return cod_format("%s of its budget of %s%s", used, amount, use->budget.is_monthly ? " for this month" : "");
}

char *cod_budget_use_sentence(const struct cod_budget_use *use)
{
	cod_autofree char *text = cod_budget_use_text(use);
	if (use->account)
		return cod_format("Account %s has used %s.", use->account, text);
	return cod_format("The cluster has used %s.", text);
}

bool cod_budget_use_is_spent(const struct cod_budget_use *use)
{
	return use->used >= use->budget.amount;
}
