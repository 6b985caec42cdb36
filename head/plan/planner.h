/* What the parts of the planner share. */
#pragma once

#include "head/plan/plan.h"

/* What the plan does with a Slurm node of the view. */
struct cod_slurm_node_use {
	bool accounted_for; /* it is a member's, a spare or a stand-in */
	bool deleted;
};

struct cod_planner {
	const struct cod_world *world;
	struct cod_plan *plan;
	struct cod_slurm_node_use *uses; /* in the view's order */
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

void cod_plan_jobs(struct cod_planner *self);
void cod_plan_members(struct cod_planner *self);
/* Counts @group's claims, and returns the least memory per CPU that any of its Slurm nodes has or is to have. */
int64_t cod_plan_spares(struct cod_planner *self, struct cod_scaled_group *group);
int64_t cod_count_coming(const struct cod_world *world, const struct cod_scaled_group *group);
void cod_plan_size(struct cod_planner *self, const struct cod_scaled_group *group);
