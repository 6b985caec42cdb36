/* A budget, as people write one, and what a job costs. */
#pragma once

#include "cluster/options.h"

/* An admin is warned once this much of a budget has been used. */
#define COD_BUDGET_WARNING_SHARE 0.8

#define COD_BUDGET_OPTION                                                                                              \
	.change = COD_IN_PLACE, .pattern = ".*", .max = 80, .check = cod_budget_check,                                 \
	.rule = "an amount such as 5000 CPU-hours, 100 GPU-hours a month or $200 a month"

enum cod_budget_unit {
	COD_CPU_HOURS,
	COD_GPU_HOURS,
	COD_DOLLARS,
};

struct cod_budget {
	double amount;
	enum cod_budget_unit unit;
	bool is_monthly; /* it starts again on the first of each month, in UTC */
};

bool cod_budget_parse(const char *text, struct cod_budget *ret, struct cod_error *err);
bool cod_budget_check(const char *text, struct cod_error *err);
/* Such as "12.5 GPU-hours" or "$200.00". */
char *cod_budget_amount_text(double amount, enum cod_budget_unit unit);

struct cod_rates {
	double dollars_per_cpu_hour, dollars_per_gpu_hour;
};

/*
 * Jobs share a machine's price by its CPUs. Where it has GPUs, half of the price goes by those. So the jobs on a
 * machine never pay more than it costs, and budgets and reports, which both use these rates, agree.
 */
struct cod_rates cod_rates_of_machine(double dollars_per_hour, int cpus, int gpus);
