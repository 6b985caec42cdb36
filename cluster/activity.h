/* What Slurm's processes are doing on one machine. The head compares this with what slurmctld believes. */
#pragma once

#include "common/schema.h"

/* A machine with more jobs or clients than this reports none, as they would not fit into a message. */
#define COD_ACTIVITY_JOBS_MAX 800
#define COD_ACTIVITY_CLIENTS_MAX 200

/* An srun or salloc. Slurm knows the one that holds an allocation only by its session. */
struct cod_client {
	int64_t session;
	int64_t started_at_s; /* since 1970 */
};

struct cod_activity {
	struct {
		int64_t *items;
		size_t count;
	} jobs; /* the ids of those that have a batch script or a step running here */
	struct {
		struct cod_client *items;
		size_t count;
	} clients;
};

/* Reading refuses one that lacks either list, or is above the limits. */
COD_DEFINE_CLEAR(cod_activity)

/* False if it cannot tell now, as when slurmd runs a prolog for a job that has no process yet. */
bool cod_activity_scan(struct cod_activity *ret);

bool cod_activity_has_job(const struct cod_activity *activity, int64_t id);
/* Whether a client runs in @session that was started no later than @time_s. */
bool cod_activity_has_client(const struct cod_activity *activity, int64_t session, int64_t time_s);
