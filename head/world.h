/* How things are, as one pass of the reconciler sees them. Times are by cod_now_ms(). */
#pragma once

#include "cluster/spec.h"
#include "cluster/status.h"
#include "head/roster/activities.h"
#include "head/slurm/jobs.h"
#include "head/slurm/view.h"

/* A machine in the provider's list. */
struct cod_listed {
	char instance[COD_INSTANCE_MAX + 1];
	char group[COD_GROUP_NAME_MAX + 1];
	char address[INET_ADDRSTRLEN];
	bool running;
	int64_t seen_at;
	int64_t useful_at; /* when Slurm last had a use for it, or else when it was first seen */
	bool has_joined, has_served, has_failed;
	bool terminating; /* its removal has been asked for, so it is never to get a job again */
};

struct cod_listing {
	struct cod_listed *items; /* sorted by instance */
	size_t count;
	int64_t began_at, ended_at; /* 0 until there has been one */
};

/* How the head is getting on with resizing one group. */
struct cod_growth {
	bool calling;               /* a call to the provider is under way */
	int64_t called_at;          /* when the last one ended */
	int64_t granted;            /* the size that it reached, until the list shows as many */
	int64_t grow_at, remove_at; /* after a failure, when to try again */
	int refusals;               /* of capacity or quota, in a row */
	int boot_failures;          /* since a machine last came up */
	int64_t came_up_at;
	int replacements; /* of sick machines, in a row; this is kept for fixed groups too */
	int64_t sick_seen_at;
	char problem[1024];                          /* "" if there is none */
	enum cod_setback call_setback, boot_setback; /* of the last growth, and the last boot, that failed */
};

/* Slurm's jobs beside the processes that really run. It is looked at every few seconds, not in each pass. */
struct cod_workload {
	struct cod_activities activities; /* heard before Slurm was asked */
	const struct cod_jobs *jobs;      /* NULL if this pass has not looked */
	int64_t start_grace_ms;           /* how long a job may take to get its first process */

	/* Of the head itself. It is looked at only after a crash, for the srun and salloc that run there. */
	char head_name[COD_NODE_NAME_MAX + 1]; /* "" if it has not been */
	struct cod_activity head_activity;

	int64_t recovered_at_s; /* when slurmctld last came back from a crash, since 1970; or 0 */
	bool is_recovering;     /* that was a few minutes ago at most */
	int64_t paused_since;   /* when the head found the partitions paused; 0 unless it is to resume them */
};

struct cod_world {
	const struct cod_spec *spec;
	struct cod_members members;
	struct cod_view view;
	const struct cod_named_numbers *default_memory; /* as Slurm has it, by partition */
	struct cod_workload workload;
	int64_t now, heartbeat_ms;

	/* These matter only where a group is autoscaled. */
	struct cod_listing listing;
	struct cod_growth *growth;  /* one for each of the spec's groups */
	struct cod_shape own_shape; /* the guess for a group that has none */
	int64_t poll_ms, boot_timeout_ms;
	bool paused;           /* no group is to grow */
	bool is_out_of_budget; /* that is why */
};

/* Whether the head itself resizes the group @name. A member's group may have been removed from the spec. */
bool cod_world_autoscales(const struct cod_world *world, const char *name);
/* The state that the status shows for @member. It takes only the view, the time and the heartbeat from @world. */
enum cod_node_state cod_world_node_state(const struct cod_world *world, const struct cod_member *member);
/* Whether a job runs on @member, or is still ending there. */
bool cod_world_has_jobs(const struct cod_world *world, const struct cod_member *member);
/* The same without the jobs that have ended, and whose processes or epilog Slurm still waits for. */
bool cod_world_has_running_jobs(const struct cod_world *world, const struct cod_member *member);

/* NULL if there is none. */
struct cod_listed *cod_listing_find(const struct cod_listing *listing, const char *instance);
void cod_listing_sort(struct cod_listing *listing);
void cod_world_free(struct cod_world *world);
