/* The daemon's count of what the machines use, and its watch on the cluster's budget. */
#pragma once

#include "cluster/budget_use.h"

struct cod_head;

/* The times are by cod_now_ms(). */
struct cod_meter {
	int64_t read_at; /* 0 before the first reading */
	int64_t due_at, compaction_due_at;
	bool is_budget_spent;
};

/* Adds the time since the last call to the usage. */
void cod_head_meter(struct cod_head *head);
/*
 * Does that if it is due, publishes how much of the budget is used, and keeps the groups from growing once it is spent.
 * Call it before the reconciler starts, and then often.
 */
void cod_head_watch_usage(struct cod_head *head);
