/* The route that says why a job waits. Any user may call it, and learns only what Slurm shows to them. */
#pragma once

#include "cluster/route.h"

struct cod_why_request {
	char *job; /* such as 12, 12_3 or 12+1 */
};

enum cod_job_cause {
	COD_CAUSE_OTHER,
	COD_CAUSE_RUNNING,
	COD_CAUSE_ENDED,
	COD_CAUSE_HELD,
	COD_CAUSE_LOCKED,
	COD_CAUSE_DEPENDENCY,
	COD_CAUSE_BEGIN_TIME,
	COD_CAUSE_CAP,
	COD_CAUSE_BUDGET,
	COD_CAUSE_PARTITION,
	COD_CAUSE_BOOTING,
	COD_CAUSE_QUOTA,
	COD_CAUSE_CAPACITY,
	COD_CAUSE_PROVIDER,
	COD_CAUSE_HOOK,
	COD_CAUSE_BOOT_FAILURE,
	COD_CAUSE_MAX_NODES,
	COD_CAUSE_NODES_OUT,
	COD_CAUSE_PRIORITY,
	COD_CAUSE_RESOURCES,
};

struct cod_why {
	char *job;
	char *state, *reason; /* in Slurm's words */
	enum cod_job_cause cause;
	char *text;   /* one sentence */
	char *detail; /* what a hook or the provider has said, which only admins are told; or NULL */
};

COD_DEFINE_CLEAR(cod_why)

/* Its reply is a struct cod_why. A job that Slurm does not know, or hides, gives COD_ERROR_NOT_FOUND. */
extern const struct cod_route cod_route_why;

bool cod_job_id_check(const char *job, struct cod_error *err);
/* Prints a command's result. */
void cod_why_print(const struct cod_why *why, bool as_json);
