/*
 * The planner: a pure function from how things are to what should be done. It remembers nothing, so
 * whatever a crash or a failed call leaves undone is planned again by the next pass.
 */
#pragma once

#include "common/clock.h"
#include "head/plan/health.h"
#include "head/world.h"

/* A retirement that nobody completes, as when `cod scale` was killed, is called off after this long. */
#define COD_RETIREMENT_MS (10 * COD_MINUTE)
/* A member whose slurmd has not taken its Slurm node after this long is told to start it again. */
#define COD_READMISSION_MS COD_MINUTE
/* A machine that says it is rebooting keeps its name for at least this long. */
#define COD_REBOOT_MS (10 * COD_MINUTE)

/* After a crash, the partitions wait at most this long for the nodes to end what slurmctld has forgotten. */
#define COD_PAUSE_MAX_MS (25 * COD_SECOND)

/* In the order in which they are carried out. */
enum cod_action_kind {
	COD_ACTION_REMOVE,    /* the machine, from the provider */
	COD_ACTION_GROW,      /* the group, to the amount */
	COD_ACTION_EXPIRE,    /* the member is gone, or if it is an existing machine, off */
	COD_ACTION_REINSTATE, /* the member is active again */
	COD_ACTION_RELEASE,   /* the member is to be drained and removed */
	COD_ACTION_REPLACE,   /* the same for one that is sick; the reason is its sickness */
	COD_ACTION_FORGET,    /* the member's name is free */
	COD_ACTION_CONFIRM,   /* its slurmd has taken the Slurm node */
	COD_ACTION_SET_DEFAULT_MEMORY,
	COD_ACTION_REQUEUE_JOB, /* or cancels it, if it cannot be requeued */
	COD_ACTION_CANCEL_JOB,
	COD_ACTION_RELEASE_JOB,
	COD_ACTION_RESUME,     /* the partitions start jobs again */
	COD_ACTION_OPEN,       /* puts a new spare node into its partition */
	COD_ACTION_STAND_IN,   /* makes a node that no job can get, so that none is rejected for a lack of nodes */
	COD_ACTION_DOWN,       /* requeues the Slurm node's jobs */
	COD_ACTION_PARK,       /* the same, and Slurm is to stop calling its address */
	COD_ACTION_POWER_DOWN, /* makes a spare of a Slurm node that cannot be made anew */
	COD_ACTION_DELETE,
	COD_ACTION_DRAIN,
	COD_ACTION_EVICT, /* signals the Slurm node's jobs, and requeues them */
	COD_ACTION_UNDRAIN,
	COD_ACTION_CREATE, /* makes the member's Slurm node, then admits it */
	COD_ACTION_SPARE,  /* makes a spare node, and opens it */
	COD_ACTION_ADMIT,
};

struct cod_action {
	enum cod_action_kind kind;
	char name[COD_NODE_NAME_MAX + 1]; /* of the node, the group or the job */
	const struct cod_member *member;  /* NULL for a Slurm node or a machine that has none */
	const struct cod_listed *machine;
	const char *group, *reason;
	struct cod_shape shape;
	int64_t amount;
};

/* The names that an autoscaled group's next machines are to get, the most urgent last. */
struct cod_group_spare_names {
	const char *group;
	struct cod_strings names;
};

struct cod_spare_names {
	struct cod_group_spare_names *items;
	size_t count;
};

void cod_spare_names_free(struct cod_spare_names *names);

struct cod_plan {
	struct cod_action *items; /* they point into the world, and into the list of the sick */
	size_t count;
	struct cod_spare_names spare_names;
	struct cod_sick_nodes sick;
	bool awaits_slurm;  /* something is about to change that only looking again will show */
	bool wants_listing; /* the provider's list is too old */
};

/* Actions come sorted, so that those which one call can carry out are neighbours. */
void cod_plan_make(const struct cod_world *world, struct cod_plan *ret);
bool cod_actions_combine(const struct cod_action *a, const struct cod_action *b);
void cod_plan_free(struct cod_plan *plan);
