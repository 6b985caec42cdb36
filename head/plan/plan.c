#include "cluster/spec.h"
#include "head/plan/planner.h"
#include "head/slurm/given.h"

#define VACATED "no machine has it, but a job or a reservation names it"

struct cod_action *cod_plan_add(struct cod_planner *self, enum cod_action_kind kind, const char *name,
                                const char *reason)
{
	struct cod_action *action = cod_list_add(self->plan);
	*action = (struct cod_action){ .kind = kind, .reason = reason };
	snprintf(action->name, sizeof(action->name), "%s", name);
	return action;
}

void cod_plan_for(struct cod_planner *self, enum cod_action_kind kind, const struct cod_member *member,
                  const char *reason)
{
	struct cod_action *action = cod_plan_add(self, kind, member->name, reason);
	action->member = member;
	if (kind == COD_ACTION_CREATE) {
		action->group = member->group;
		action->shape = member->shape;
	}
}

bool cod_slurm_node_is_vacated(const struct cod_slurm_node *node)
{
	if (node->flags & COD_SLURM_NODE_BUSY)
		return false;
	return (node->flags & COD_SLURM_NODE_DOWN) && cod_equal(node->reason, COD_REASON_MARK VACATED);
}

/*
 * Slurm refuses to delete a node that a job or a reservation holds; setting it down requeues the job. It does
 * delete one that they only name, and at its next start fails that job and drops that reservation.
 */
void cod_plan_deletion(struct cod_planner *self, const struct cod_slurm_node *node)
{
	if (node->flags & COD_SLURM_NODE_BUSY) {
		cod_plan_add(self, COD_ACTION_DOWN, node->name, "machine is gone");
	} else if (!(node->flags & COD_SLURM_NODE_PINNED)) {
		cod_plan_add(self, COD_ACTION_DELETE, node->name, NULL);
		cod_use_of(self, node)->deleted = true;
	} else if (!cod_slurm_node_is_vacated(node)) {
		cod_plan_add(self, COD_ACTION_PARK, node->name, VACATED);
	}
}

/* The memory for each CPU of the group's leanest machine, or at most @share. */
static int64_t least_share(const struct cod_world *world, const char *group, int64_t share)
{
	cod_each (member, world->members)
		if (member->state == COD_MEMBER_ACTIVE && cod_equal(member->group, group))
			share = cod_min(share, cod_memory_per_cpu(&member->shape));
	return share;
}

/* A job that names no memory gets its CPUs' share of the partition's leanest machine. @shares is by group. */
static void plan_default_memory(struct cod_planner *self, const struct cod_spec_partition *partition,
                                const int64_t *shares)
{
	const struct cod_spec *spec = self->world->spec;
	int64_t share = INT64_MAX;
	for (size_t i = 0; i < spec->groups.count; i++)
		if (cod_strings_contain(&partition->groups, spec->groups.items[i].name))
			share = cod_min(share, shares[i]);

	const struct cod_pairs *given = &partition->policy->slurm;
	if (share == INT64_MAX || cod_slurm_sets_default_memory(spec))
		return;
	if (cod_slurm_given_key(given, "DefMemPerCPU"))
		return;

	/* Slurm would refuse such a job, or give it more CPUs, if its default were above the partition's limit. */
	const char *limit = cod_pairs_get(given, "MaxMemPerCPU") ?: cod_pairs_get(given, "MaxMemPerNode");
	if (limit)
		share = cod_min(share, (int64_t)strtoll(limit, NULL, 10));

	const struct cod_named_number *current = cod_named_numbers_find(self->world->default_memory, partition->name);
	if (current && current->value == share)
		return;

	struct cod_action *action = cod_plan_add(self, COD_ACTION_SET_DEFAULT_MEMORY, partition->name, NULL);
	action->group = partition->name;
	action->amount = share;
}

/* Returns the group's memory for each CPU, or INT64_MAX while that is not known. */
static int64_t plan_group(struct cod_planner *self, size_t index)
{
	const struct cod_group *settings = &self->world->spec->groups.items[index];
	if (!cod_group_autoscales(settings))
		return least_share(self->world, settings->name, INT64_MAX);

	struct cod_scaled_group group = {
		.settings = settings,
		.name = settings->name,
		.max = settings->max_nodes,
		.growth = &self->world->growth[index],
	};
	group.coming = cod_count_coming(self->world, &group);

	int64_t share = cod_plan_spares(self, &group);
	cod_plan_size(self, &group);
	return least_share(self->world, settings->name, share);
}

/* 0 if one call can carry out both. */
static int compare_calls(const struct cod_action *a, const struct cod_action *b)
{
	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;

	int by_group = strcmp(a->group ?: "", b->group ?: "");
	if (by_group != 0)
		return by_group;

	int by_shape = cod_shape_compare(&a->shape, &b->shape);
	if (by_shape != 0 || a->kind == COD_ACTION_REMOVE)
		return by_shape;

	return strcmp(a->reason ?: "", b->reason ?: "");
}

static int compare_actions(const void *a, const void *b)
{
	const struct cod_action *first = a;
	const struct cod_action *second = b;
	return compare_calls(first, second) ?: strverscmp(first->name, second->name);
}

bool cod_actions_combine(const struct cod_action *a, const struct cod_action *b)
{
	bool is_for_job = a->kind >= COD_ACTION_REQUEUE_JOB && a->kind <= COD_ACTION_RELEASE_JOB;
	return !is_for_job && compare_calls(a, b) == 0;
}

void cod_plan_make(const struct cod_world *world, struct cod_plan *ret)
{
	*ret = (struct cod_plan){ 0 };
	cod_autofree struct cod_slurm_node_use *uses = cod_new(world->view.count, sizeof(*uses));
	cod_autofree struct cod_member_care *cares = cod_new(world->members.count, sizeof(*cares));
	struct cod_planner self = { .world = world, .plan = ret, .uses = uses, .cares = cares };

	cod_plan_health(&self);
	cod_plan_members(&self);
	cod_plan_jobs(&self);

	cod_autofree int64_t *shares = cod_new(world->spec->groups.count, sizeof(*shares));
	for (size_t i = 0; i < world->spec->groups.count; i++)
		shares[i] = plan_group(&self, i);
	cod_each_spec_partition (partition, world->spec)
		plan_default_memory(&self, &partition, shares);

	for (size_t i = 0; i < world->view.count; i++)
		if (!uses[i].accounted_for)
			cod_plan_deletion(&self, &world->view.items[i]);

	if (ret->count > 0)
		qsort(ret->items, ret->count, sizeof(struct cod_action), compare_actions);
}

void cod_spare_names_free(struct cod_spare_names *names)
{
	cod_each (group, *names)
		cod_strings_free(&group->names);
	free(names->items);
	*names = (struct cod_spare_names){ 0 };
}

void cod_plan_free(struct cod_plan *plan)
{
	free(plan->items);
	free(plan->sick.items);
	cod_spare_names_free(&plan->spare_names);
	*plan = (struct cod_plan){ 0 };
}
