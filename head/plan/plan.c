#include "cluster/spec.h"
#include "head/plan/planner.h"
#include "head/slurm/given.h"

#define VACATED "no machine has it, but a job or a reservation names it"

struct cod_action *cod_plan_add(struct cod_planner *self, enum cod_action_kind kind, const char *name,
                                const char *reason)
{
	struct cod_plan *plan = self->plan;
	if (plan->count == plan->room) {
		plan->room = 2 * plan->room + 16;
		plan->actions = cod_must(reallocarray(plan->actions, plan->room, sizeof(struct cod_action)));
	}
	struct cod_action *action = &plan->actions[plan->count++];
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

bool cod_record_is_vacated(const struct cod_slurm_node *record)
{
	if (record->flags & COD_SLURM_NODE_BUSY)
		return false;
	return (record->flags & COD_SLURM_NODE_DOWN) && cod_equal(record->reason, COD_REASON_MARK VACATED);
}

/*
 * Slurm refuses to delete a record that a job or a reservation holds; setting it down requeues the job. It does delete
 * one that they only name, and at its next start fails that job and drops that reservation.
 */
void cod_plan_deletion(struct cod_planner *self, const struct cod_slurm_node *record)
{
	if (record->flags & COD_SLURM_NODE_BUSY) {
		cod_plan_add(self, COD_ACTION_DOWN, record->name, "machine is gone");
	} else if (!(record->flags & COD_SLURM_NODE_PINNED)) {
		cod_plan_add(self, COD_ACTION_DELETE, record->name, NULL);
		cod_use_of(self, record)->deleted = true;
	} else if (!cod_record_is_vacated(record)) {
		cod_plan_add(self, COD_ACTION_PARK, record->name, VACATED);
	}
}

/* A job that names no memory gets its CPUs' share of the group's leanest machine, or at most @share. */
static void plan_default_memory(struct cod_planner *self, const char *group, int64_t share)
{
	const struct cod_members *members = &self->world->members;
	for (const struct cod_member *member = members->items; member < members->items + members->count; member++)
		if (member->standing == COD_ACTIVE && cod_equal(member->group, group))
			share = cod_min(share, cod_memory_per_cpu(&member->shape));
	if (share != INT64_MAX && !cod_slurm_sets_default_memory(self->world->spec) &&
	    share != cod_json_integer(self->world->default_memory, group)) {
		struct cod_action *action = cod_plan_add(self, COD_ACTION_SET_DEFAULT_MEMORY, group, NULL);
		action->group = group;
		action->amount = share;
	}
}

static void plan_group(struct cod_planner *self, const json_t *settings, size_t index)
{
	const char *name = cod_json_text(settings, "name");
	if (!cod_group_autoscales(settings)) {
		plan_default_memory(self, name, INT64_MAX);
		return;
	}
	struct cod_scaled_group group = { .settings = settings,
		                          .name = name,
		                          .max = cod_json_integer(settings, "max-nodes"),
		                          .growth = &self->world->growth[index] };
	group.coming = cod_count_coming(self->world, &group);
	int64_t share = cod_plan_spares(self, &group);
	cod_plan_size(self, &group);
	plan_default_memory(self, name, share);
}

static int compare_calls(const struct cod_action *a, const struct cod_action *b)
{
	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	return strcmp(a->group ?: "", b->group ?: "")
	               ?: cod_shape_compare(&a->shape, &b->shape)
	               ?: (a->kind == COD_ACTION_REMOVE ? 0 : strcmp(a->reason ?: "", b->reason ?: ""));
}

static int compare_actions(const void *a, const void *b)
{
	const struct cod_action *first = a, *second = b;
	return compare_calls(first, second) ?: strverscmp(first->name, second->name);
}

bool cod_actions_combine(const struct cod_action *a, const struct cod_action *b)
{
	bool is_for_job = a->kind >= COD_ACTION_REQUEUE_JOB && a->kind <= COD_ACTION_RELEASE_JOB;
	return !is_for_job && compare_calls(a, b) == 0;
}

void cod_plan_make(const struct cod_world *world, struct cod_plan *ret)
{
	*ret = (struct cod_plan){ .names = json_object() };
	cod_autofree struct cod_record_use *uses = cod_new(world->view.count, sizeof(*uses));
	struct cod_planner self = { .world = world, .plan = ret, .uses = uses };
	cod_plan_members(&self);
	cod_plan_jobs(&self);
	cod_json_each (group, cod_spec_groups(world->spec))
		plan_group(&self, group, group_index);
	for (size_t i = 0; i < world->view.count; i++)
		if (!uses[i].accounted_for)
			cod_plan_deletion(&self, &world->view.records[i]);
	if (ret->count > 0)
		qsort(ret->actions, ret->count, sizeof(struct cod_action), compare_actions);
}

void cod_plan_free(struct cod_plan *plan)
{
	free(plan->actions);
	json_decref(plan->names);
	*plan = (struct cod_plan){ 0 };
}
