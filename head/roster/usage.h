/* The history of how long the cluster's machines have run, by group, with their CPUs, GPUs and prices. */
#pragma once

#include "cluster/machine_time.h"
#include "cluster/spec.h"
#include "cluster/status.h"
#include "head/roster/roster.h"

/* A time that has just passed. */
struct cod_metered_time {
	int64_t end_ms; /* since 1970 */
	int64_t elapsed_ms;
};

/* Charges the head, and each machine that is a member now, for @time at the prices in @spec. */
void cod_usage_add(struct cod_roster *roster, const struct cod_spec *spec, struct cod_metered_time time);
/* Keeps the history small: what is older than two days is summed by the hour, and after two months by the day. */
bool cod_usage_compact(struct cod_roster *roster, int64_t now_ms, struct cod_error *err);

/* Clear *@ret after a failure too. */
bool cod_usage_read(struct cod_roster *roster, struct cod_period period, struct cod_machine_time *ret,
                    struct cod_error *err);
/* How much of a cluster's budget, which @text gives as it is typed, has been used by now. */
bool cod_usage_measure_budget(struct cod_roster *roster, const char *text, struct cod_budget_use *ret,
                              struct cod_error *err);
/* The totals of all time. The caller frees them. NULL if the roster cannot be read. */
struct cod_usage *cod_usage_describe(struct cod_roster *roster);
