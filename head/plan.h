/*
 * The reconciler's mind: a pure function from how things are to what should be done. It remembers nothing, so
 * whatever a crash or a failed call leaves undone is planned again by the next pass.
 */
#pragma once

#include "common/clock.h"
#include "head/roster.h"
#include "head/slurm/view.h"

/* A retirement that nobody completes, as when `cod scale` was killed, is called off after this long. */
#define COD_RETIREMENT_MS (10 * COD_MINUTE)
/* A member whose slurmd has not taken its record after this long is told to start it again. */
#define COD_READMISSION_MS COD_MINUTE

/* A machine that says it is rebooting keeps its name for at least this long. */
#define COD_REBOOT_MS (10 * COD_MINUTE)

struct cod_world {
	const json_t *spec;
	struct cod_members members;
	struct cod_view view;
	const json_t *default_memory; /* as Slurm has it, by partition */
	int64_t now;
};

/* In the order in which they are carried out. */
enum cod_action_kind {
	COD_ACTION_EXPIRE,    /* the member is gone */
	COD_ACTION_REINSTATE, /* the member is active again */
	COD_ACTION_FORGET,    /* the member's name is free */
	COD_ACTION_CONFIRM,   /* its slurmd has taken the record */
	COD_ACTION_DOWN,      /* requeues the record's jobs */
	COD_ACTION_DELETE,
	COD_ACTION_DRAIN,
	COD_ACTION_UNDRAIN,
	COD_ACTION_CREATE, /* makes the member's record, then admits it */
	COD_ACTION_ADMIT,
	COD_ACTION_SET_DEFAULT_MEMORY,
};

struct cod_action {
	enum cod_action_kind kind;
	const char *name;                /* of the node, or of the partition */
	const struct cod_member *member; /* NULL for a record that has none */
	const char *reason;
	int64_t amount;
};

struct cod_plan {
	struct cod_action *actions; /* they point into the world */
	size_t count;
	bool awaits_slurm; /* something is about to change that only looking again will show */
};

/* Actions come sorted, so that those which one call can carry out are neighbours. */
void cod_plan_make(const struct cod_world *world, struct cod_plan *ret);
bool cod_actions_combine(const struct cod_action *a, const struct cod_action *b);
void cod_plan_free(struct cod_plan *plan);
