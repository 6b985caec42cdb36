#include "head/plan.h"

#include "cluster/spec.h"

#define ACTIONS_PER_NODE 3

static void add(struct cod_plan *plan, enum cod_action_kind kind, const struct cod_member *member, const char *reason)
{
	plan->actions[plan->count++] = (struct cod_action){ kind, member->name, member, reason, 0 };
}

/* Slurm refuses to delete a record that a job holds. Setting it down requeues the job; a later pass deletes it. */
static void plan_removal(struct cod_plan *plan, const struct cod_record *record)
{
	struct cod_action action = { .kind = COD_ACTION_DELETE, .name = record->name };
	if (record->flags & COD_RECORD_BUSY)
		action = (struct cod_action){ .kind = COD_ACTION_DOWN,
			                      .name = record->name,
			                      .reason = "machine is gone" };
	plan->actions[plan->count++] = action;
}

static bool drained_by_cod(const struct cod_record *record)
{
	return (record->flags & COD_RECORD_DRAIN) && cod_after(record->reason, COD_REASON_MARK);
}

/* A record's shape cannot be changed, only made anew; and never while a job holds it. */
static void plan_reshape(struct cod_plan *plan, const struct cod_member *member, const struct cod_record *record)
{
	bool drained = record->flags & COD_RECORD_DRAIN, busy = record->flags & COD_RECORD_BUSY;
	if (!busy && (drained || member->admission == 0))
		add(plan, COD_ACTION_DELETE, member, NULL);
	else if (member->admission == 0)
		add(plan, COD_ACTION_ADMIT, member, NULL);
	else if (!drained && !(record->flags & COD_RECORD_UNTAKEN)) /* a drain would kill an srun that waits on it */
		add(plan, COD_ACTION_DRAIN, member, "hardware has changed");
}

static void plan_active(struct cod_plan *plan, const struct cod_world *world, const struct cod_member *member,
                        const struct cod_record *record)
{
	/* With no record before the machine is prepared, no job can be placed on one that then fails. */
	if (member->phase != COD_PHASE_PREPARED && member->phase != COD_PHASE_RUNNING) {
		/* Setting a drained record down would overwrite the reason for the drain. */
		if (record && member->phase != COD_PHASE_PREPARING &&
		    !(record->flags & (COD_RECORD_DOWN | COD_RECORD_DRAIN)))
			add(plan, COD_ACTION_DOWN, member,
			    member->phase == COD_PHASE_FAILED ? "machine failed to boot" : "rebooting");
		return;
	}
	if (!record) {
		add(plan, COD_ACTION_CREATE, member, NULL);
		return;
	}

	bool fits = cod_shape_equal(&member->shape, &record->shape) && (record->flags & COD_RECORD_CLOUD);
	/* Deleting the record would lift an admin's drain, so the wrong shape stays as long as that does. */
	bool held_by_admin = (record->flags & COD_RECORD_DRAIN) && !drained_by_cod(record);
	bool untaken = record->flags & COD_RECORD_UNTAKEN;
	/* A slurmctld that crashes can forget a registration, and slurmd does not notice. */
	bool overdue = untaken && member->admission > 0 &&
	               (!member->expected || world->now - member->changed_at > COD_READMISSION_MS);
	if (!untaken && member->expected)
		add(plan, COD_ACTION_CONFIRM, member, NULL);
	plan->awaits_slurm |= untaken;
	if (record->flags & COD_RECORD_POWERING_DOWN)
		return; /* Slurm would ignore a slurmd now */
	if (!fits && !held_by_admin && !overdue)
		plan_reshape(plan, member, record);
	else if (member->admission == 0 || overdue)
		add(plan, COD_ACTION_ADMIT, member, NULL);
	if (fits && drained_by_cod(record))
		add(plan, COD_ACTION_UNDRAIN, member, NULL);
}

static int64_t lease_of(const struct cod_world *world, const struct cod_member *member)
{
	return cod_max(cod_json_integer(world->spec, "lease") * COD_SECOND,
	               member->phase == COD_PHASE_REBOOTING ? COD_REBOOT_MS : 0);
}

static void plan_member(struct cod_plan *plan, const struct cod_world *world, const struct cod_member *member,
                        const struct cod_record *record)
{
	if (member->standing == COD_GONE && record)
		plan_removal(plan, record);
	else if (member->standing == COD_GONE)
		add(plan, COD_ACTION_FORGET, member, NULL);
	else if (world->now - member->heard_at > lease_of(world, member))
		add(plan, COD_ACTION_EXPIRE, member, NULL);
	else if (member->standing == COD_ACTIVE)
		plan_active(plan, world, member, record);
	else if (world->now - member->changed_at > COD_RETIREMENT_MS)
		add(plan, COD_ACTION_REINSTATE, member, NULL);
	else if (record && !(record->flags & (COD_RECORD_DRAIN | COD_RECORD_POWERING_UP)))
		add(plan, COD_ACTION_DRAIN, member, "being removed");
}

/* A job that names no memory gets its CPUs' share of the group's leanest machine. */
static void plan_default_memory(struct cod_plan *plan, const struct cod_world *world, const char *group)
{
	int64_t share = INT64_MAX;
	for (const struct cod_member *member = world->members.items;
	     member < world->members.items + world->members.count; member++)
		if (member->standing == COD_ACTIVE && cod_equal(member->group, group))
			share = cod_min(share, cod_max(1, member->shape.memory_mib / cod_shape_cpus(&member->shape)));
	if (share != INT64_MAX && share != cod_json_integer(world->default_memory, group))
		plan->actions[plan->count++] =
			(struct cod_action){ .kind = COD_ACTION_SET_DEFAULT_MEMORY, .name = group, .amount = share };
}

static int compare_calls(const struct cod_action *a, const struct cod_action *b)
{
	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	if (a->kind == COD_ACTION_SET_DEFAULT_MEMORY)
		return strcmp(a->name, b->name);
	if (a->kind != COD_ACTION_CREATE)
		return strcmp(a->reason ?: "", b->reason ?: "");
	const struct cod_shape *x = &a->member->shape, *y = &b->member->shape;
	return strcmp(a->member->group, b->member->group)
	               ?: x->sockets - y->sockets
	               ?: x->cores - y->cores
	               ?: x->threads - y->threads
	               ?: (x->memory_mib > y->memory_mib) - (x->memory_mib < y->memory_mib);
}

static int compare_actions(const void *a, const void *b)
{
	const struct cod_action *first = a, *second = b;
	return compare_calls(first, second) ?: strverscmp(first->name, second->name);
}

bool cod_actions_combine(const struct cod_action *a, const struct cod_action *b)
{
	return compare_calls(a, b) == 0;
}

void cod_plan_make(const struct cod_world *world, struct cod_plan *ret)
{
	const struct cod_view *view = &world->view;
	const json_t *groups = cod_spec_groups(world->spec);
	size_t room = ACTIONS_PER_NODE * world->members.count + view->count + json_array_size(groups);
	*ret = (struct cod_plan){ .actions = cod_new(room, sizeof(struct cod_action)) };

	cod_autofree bool *has_member = cod_new(view->count, sizeof(bool));
	for (size_t i = 0; i < world->members.count; i++) {
		const struct cod_record *record = cod_view_find(view, world->members.items[i].name);
		if (record)
			has_member[record - view->records] = true;
		plan_member(ret, world, &world->members.items[i], record);
	}
	for (size_t i = 0; i < view->count; i++)
		if (!has_member[i])
			plan_removal(ret, &view->records[i]);
	cod_json_each (group, groups)
		plan_default_memory(ret, world, cod_json_text(group, "name"));
	qsort(ret->actions, ret->count, sizeof(struct cod_action), compare_actions);
}

void cod_plan_free(struct cod_plan *plan)
{
	free(plan->actions);
	*plan = (struct cod_plan){ 0 };
}
