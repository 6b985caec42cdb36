/* What Slurm's processes are doing on one machine. The head holds this against what slurmctld believes. */
#pragma once

#include "common/json.h"

/* A machine with more jobs or clients than this reports none, as they would not fit into a message. */
#define COD_ACTIVITY_JOBS_MAX 800
#define COD_ACTIVITY_CLIENTS_MAX 200

/* An srun or salloc. Slurm knows the one that holds an allocation only by its session. */
struct cod_client {
	int64_t session;
	int64_t started_at_s; /* since 1970 */
};

struct cod_activity {
	int64_t *jobs; /* the ids of those that have a batch script or a step running here */
	size_t job_count;
	struct cod_client *clients;
	size_t client_count;
};

/* False if it cannot tell now, as when slurmd runs a prolog for a job that has no process yet. */
bool cod_activity_scan(struct cod_activity *ret);
void cod_activity_free(struct cod_activity *activity);

bool cod_activity_has_job(const struct cod_activity *activity, int64_t id);
/* Whether a client runs in @session that was started no later than @time_s. */
bool cod_activity_has_client(const struct cod_activity *activity, int64_t session, int64_t time_s);

json_t *cod_activity_to_json(const struct cod_activity *activity);
/* False unless @object is whole and within the limits. */
bool cod_activity_from_json(const json_t *object, struct cod_activity *ret);
