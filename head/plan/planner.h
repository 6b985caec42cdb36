/*
 * What the parts of the planner share. Its rules come from how Slurm 24.11 behaves:
 *
 * - Create only what a fresh view lacks, and never retry a create. Creating a name that exists fails, and deletes
 *   that Slurm node.
 * - Make no Slurm node until the machine is prepared. A job could be placed on it.
 * - Change a shape by draining, deleting and creating; meanwhile config_overrides lets the old one stand. scontrol
 *   update cannot change CPUs or memory, and a Slurm node that a job holds cannot be deleted.
 * - Keep the wrong shape while an admin's drain lasts. Deleting the Slurm node would lift the drain.
 * - Never drain a Slurm node that is powering up. That kills an srun that waits for it.
 * - Give an autoscaled group a spare Slurm node for each machine that it could have. Slurm rejects a job that its
 *   partition has too few nodes for.
 * - Cover each gap in those with a FUTURE stand-in. The same, for the moment in which a Slurm node is made anew.
 * - Create a spare outside its partition, set it down and then idle, then let it in. One that takes a deleted Slurm
 *   node's place is never claimed until it has been down, and that would end a job that held it.
 * - Run a prolog that waits for a job's machines. Slurm looks at such a job only every 30 s, or when its prolog
 *   ends.
 * - Set down the Slurm node of a machine that has booted again. Slurm would take its jobs to be running for many
 *   minutes more.
 * - Grow to a size, and shrink by naming drained, empty machines. A repeat or a lagging list does no harm, and the
 *   cloud never picks a busy machine.
 * - Take the address from the Slurm node of an existing machine that is off. Slurm would return it to service when
 *   another machine answers there.
 * - Keep power saving on. Without it, CLOUD Slurm nodes stall a reconfigure.
 * - Free a name only when its Slurm node has gone, or is down and empty. The next machine would inherit the old
 *   one's jobs.
 * - Keep a Slurm node that a job, a reservation or an admin's partition names. Without it, slurmctld's next start
 *   fails that job and drops that reservation.
 * - Pause the partitions around a reconfigure. slurmctld drops the launches that it has queued, and holds those jobs
 *   to be running.
 * - Pause them after a crash, until no node has a job that slurmctld has forgotten. It would start a second copy,
 *   and drain the node for "Duplicate jobid".
 * - Remake a Slurm node whose group's GRES have changed, and keep its GPU type in gres.conf until then. A node fails
 *   if its GPU type changes under it.
 * - Enter the users before slurmctld gains accounting, and move waiting jobs through the account cod-detour. A job
 *   that names no account never starts, and Slurm takes naming its default account for no change.
 * - Write the default memory into the partition's line. Slurm forgets what scontrol set, and works a waiting job's
 *   memory out again when it starts.
 */
#pragma once

#include "head/plan/plan.h"

/* What the plan does with a Slurm node of the view. */
struct cod_slurm_node_use {
	bool accounted_for; /* it is a member's, a spare or a stand-in */
	bool deleted;
};

/* What the plan does about a member's sickness. */
struct cod_member_care {
	const char *drain_reason; /* NULL unless it is sick, and within the cap */
	bool is_replaced;
};

struct cod_planner {
	const struct cod_world *world;
	struct cod_plan *plan;
	struct cod_slurm_node_use *uses; /* in the view's order */
	struct cod_member_care *cares;   /* in the members' order */
};

/* One autoscaled group. */
struct cod_scaled_group {
	const struct cod_group *settings;
	const char *name;
	int64_t max;
	const struct cod_growth *growth;
	int64_t coming; /* machines that have been started, and have yet to join */
	int64_t claims; /* spare nodes that jobs hold */
};

static inline struct cod_slurm_node_use *cod_use_of(const struct cod_planner *self, const struct cod_slurm_node *node)
{
	return &self->uses[node - self->world->view.items];
}

static inline struct cod_member_care *cod_care_of(const struct cod_planner *self, const struct cod_member *member)
{
	return &self->cares[member - self->world->members.items];
}

static inline int64_t cod_memory_per_cpu(const struct cod_shape *shape)
{
	return cod_max(1, shape->memory_mib / cod_max(1, cod_shape_cpus(shape)));
}

/* The action stays valid until the next is added. */
struct cod_action *cod_plan_add(struct cod_planner *self, enum cod_action_kind kind, const char *name,
                                const char *reason);
void cod_plan_for(struct cod_planner *self, enum cod_action_kind kind, const struct cod_member *member,
                  const char *reason);
/* The next step towards there being no such Slurm node; or if it is pinned, towards its being vacated. */
void cod_plan_deletion(struct cod_planner *self, const struct cod_slurm_node *node);

/* Whether @node, which is to stay, has been parted from the machine that had it. */
bool cod_slurm_node_is_vacated(const struct cod_slurm_node *node);

/* Lists the sick nodes, and decides which are drained and which replaced. It comes before the rest. */
void cod_plan_health(struct cod_planner *self);
/* Drains a member that is sick or yields to its owner. True if it is to stay out of service. */
bool cod_plan_keeping_out(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node);

void cod_plan_jobs(struct cod_planner *self);
void cod_plan_members(struct cod_planner *self);
/* Counts @group's claims, and returns the least memory per CPU that any of its Slurm nodes has or is to have. */
int64_t cod_plan_spares(struct cod_planner *self, struct cod_scaled_group *group);
int64_t cod_count_coming(const struct cod_world *world, const struct cod_scaled_group *group);
void cod_plan_size(struct cod_planner *self, const struct cod_scaled_group *group);
