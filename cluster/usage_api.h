/* The routes that tell who has used what, and how much of the cluster's budget is left. */
#pragma once

#include "cluster/machine_time.h"
#include "cluster/route.h"

enum cod_usage_key {
	COD_USAGE_BY_USER,
	COD_USAGE_BY_ACCOUNT,
	COD_USAGE_BY_GROUP,
};

/* It ends with NULL. */
extern const char *const cod_usage_key_names[];

struct cod_usage_request {
	enum cod_usage_key by;
	struct cod_period period;
};

struct cod_usage_row {
	char *name;   /* NULL for the idle time, the head and the total, and for jobs that have no account */
	int64_t jobs; /* each counts once, in the row of its first run's first node */
	double cpu_hours, gpu_hours;
	bool lacks_gpu_hours; /* a job without accounting was on a node with GPUs; in JSON, they are then null */
	double node_hours;    /* a job has its CPUs' share of a node, so that jobs on one node add up to one */
	double known_dollars; /* for the time whose price is known */
	bool lacks_price;     /* there is other time too; in JSON, "dollars" is then null */
};

struct cod_usage_rows {
	struct cod_usage_row *items;
	size_t count;
};

/* The rows, the idle time and the head add up to the total. */
struct cod_usage_report {
	enum cod_usage_key by;
	struct cod_period period;   /* it ends no later than now */
	struct cod_usage_rows rows; /* by name */
	struct cod_usage_row idle, head, total;
	double head_hours;
	int64_t estimated_before_s; /* the end of the period's part for which there are only totals; or 0 */
};

COD_DEFINE_CLEAR(cod_usage_report)

/* Its reply is a struct cod_usage_report. */
extern const struct cod_route cod_route_usage;
/* The daemon's part of that. It takes a struct cod_period, and replies with a struct cod_machine_time. */
extern const struct cod_route cod_route_machine_time;

struct cod_budget_request {
	char *budget; /* as it is typed; it need not be the one in force */
};

/* Its reply is a struct cod_budget_use. */
extern const struct cod_route cod_route_cluster_budget;
