/* For how long a cluster's machines have run in some period, and at which prices. */
#pragma once

#include "cluster/budget_use.h"
#include "cluster/period.h"

/* A time in which a group's machines kept their price and their size. It may have gaps, with no machine. */
struct cod_machine_span {
	char *group; /* NULL for the head */
	int64_t start_s;
	double hours;                /* of all its machines together, within the period; it may be 0 */
	double cpus_each, gpus_each; /* the mean, where the machines differ */
	double dollars_per_hour;     /* of one machine */
	bool lacks_price;
};

struct cod_machine_spans {
	struct cod_machine_span *items;
	size_t count;
};

/* Release 0.1.0 kept only totals. These are the period's share of them, as if the cluster had never been stopped. */
struct cod_early_time {
	int64_t end_s; /* 0 if there are none, or the period starts later */
	double node_hours, head_hours, dollars;
	bool lacks_price;
};

struct cod_machine_time {
	struct cod_machine_spans spans; /* by group, and then by start; each group that ever had a machine has one */
	struct cod_early_time early;
	struct cod_pairs
		existing_machines; /* their groups by their names, which do not tell; also of those that left */
};

COD_DEFINE_CLEAR(cod_machine_time)

struct cod_machine_totals {
	double node_hours, cpu_hours, gpu_hours, head_hours;
	double node_dollars, head_dollars; /* for the time whose price is known */
	bool nodes_lack_price, head_lacks_price;
};

struct cod_machine_totals cod_machine_time_add_up(const struct cod_machine_time *time);

/* The time that counts against the cluster's @budget at @now_s. */
struct cod_period cod_cluster_budget_period(const struct cod_budget *budget, int64_t now_s);
/* @time is that of the budget's period. */
struct cod_budget_use cod_cluster_budget_use(const struct cod_budget *budget, const struct cod_machine_time *time);
/* Says that the budget is spent, and how to raise it. It is part of a sentence. */
char *cod_cluster_budget_spent_text(const struct cod_budget_use *use);
