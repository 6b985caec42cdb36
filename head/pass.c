#include "head/pass.h"

#include "head/look.h"
#include "head/roster/events.h"
#include "head/slurm/partitions.h"
#include "head/slurm/scontrol.h"

#include <sys/eventfd.h>

#define NAMES_PER_CALL 1500 /* Linux limits one argument to 128 KiB */
#define HEARTBEAT_MIN_MS (2 * COD_SECOND)
#define HEARTBEAT_MS_PER_NODE 5

/* A small cluster hears of changes quickly; a large one still gets four chances in each lease. */
int64_t cod_heartbeat_ms(const struct cod_spec *spec, size_t nodes)
{
	return cod_min(cod_max(HEARTBEAT_MIN_MS, (int64_t)nodes * HEARTBEAT_MS_PER_NODE),
	               spec->lease_s * COD_SECOND / 4);
}

static bool free_job(struct cod_pass_context *self, const struct cod_action *action, struct cod_error *err)
{
	const char *outcome;
	if (action->kind == COD_ACTION_RELEASE_JOB) {
		if (!cod_slurm_release(action->name, err))
			return false;
		outcome = "released";
	} else if (action->kind == COD_ACTION_CANCEL_JOB) {
		if (!cod_slurm_cancel(action->name, err))
			return false;
		outcome = "cancelled";
	} else {
		bool cancelled;
		if (!cod_slurm_requeue(action->name, &cancelled, err))
			return false;
		outcome = cancelled ? "cancelled" : "requeued";
	}

	cod_autofree char *subject = cod_format("job %s", action->name);
	cod_event(self->roster, outcome, subject, "%s", action->reason);
	return true;
}

static bool resume(struct cod_pass_context *self, struct cod_error *err)
{
	/* A node refuses a launch in the very second in which it has ended that job, and Slurm then fails the job. */
	cod_sleep(COD_SECOND);
	if (!cod_partitions_resume(err))
		return false;
	self->partitions_read_at = 0;
	return true;
}

/* A member outlives its group when an update removes that, and may still need a Slurm node meanwhile. */
static bool create_for_member(const struct cod_action *action, const struct cod_group *group, const char *names,
                              struct cod_error *err)
{
	if (group)
		return cod_slurm_create(names, COD_FOR_MEMBER, group, &action->shape, err);

	cod_auto(cod_group, former);
	cod_group_init(&former, action->group);
	return cod_slurm_create(names, COD_FOR_MEMBER, &former, &action->shape, err);
}

static bool call_slurm(struct cod_pass_context *self, const struct cod_action *action, const char *names,
                       struct cod_error *err)
{
	const struct cod_group *group = cod_spec_group(self->spec, action->group);
	switch (action->kind) {
	case COD_ACTION_DOWN:
		return cod_slurm_set_state(names, "DOWN", action->reason, err);
	case COD_ACTION_PARK:
		return cod_slurm_park(names, action->reason, err);
	case COD_ACTION_DRAIN:
		return cod_slurm_set_state(names, "DRAIN", action->reason, err);
	case COD_ACTION_UNDRAIN:
		return cod_slurm_undrain(names, err);
	case COD_ACTION_EVICT:
		return cod_slurm_evict(names, err);
	case COD_ACTION_POWER_DOWN:
		return cod_slurm_set_state(names, "POWER_DOWN_FORCE", NULL, err);
	case COD_ACTION_REQUEUE_JOB:
	case COD_ACTION_CANCEL_JOB:
	case COD_ACTION_RELEASE_JOB:
		return free_job(self, action, err);
	case COD_ACTION_RESUME:
		return resume(self, err);
	case COD_ACTION_DELETE:
		return cod_slurm_delete(names, err);
	case COD_ACTION_CREATE:
		return create_for_member(action, group, names, err);
	case COD_ACTION_STAND_IN:
		return cod_slurm_create(names, COD_STAND_IN, group, &action->shape, err);
	case COD_ACTION_SPARE:
		if (!cod_slurm_create(names, COD_UNOPENED, group, &action->shape, err))
			return false;
		return cod_slurm_open(names, group, err);
	case COD_ACTION_OPEN:
		return cod_slurm_open(names, group, err);
	case COD_ACTION_SET_DEFAULT_MEMORY:
		if (!cod_partitions_set_default_memory(action->name, action->amount, err))
			return false;
		cod_named_numbers_set(&self->default_memory, action->name, action->amount);
		return true;
	default:
		return true;
	}
}

static void report_shortfall(struct cod_pass_context *self, const struct cod_world *world,
                             const struct cod_member *member)
{
	const struct cod_slurm_node *node = cod_view_find(&world->view, member->name);
	if (node && member->admission == 0 && cod_shape_falls_short(&member->shape, &node->shape))
		cod_event(self->roster, "problem", member->name,
		          "the machine is smaller than its Slurm node: %d CPUs, %lld MiB and %d GPUs, not %d, %lld and "
		          "%d",
		          cod_shape_cpus(&member->shape), (long long)member->shape.memory_mib, member->shape.gpus,
		          cod_shape_cpus(&node->shape), (long long)node->shape.memory_mib, node->shape.gpus);
}

static bool set_state(struct cod_pass_context *self, const struct cod_action *action, enum cod_member_state state,
                      const char *event, struct cod_error *err)
{
	if (!cod_roster_set_state(self->roster, action->member, state, err))
		return false;
	if (action->reason)
		cod_event(self->roster, event, action->name, "%s", action->reason);
	return true;
}

/* The head removes an autoscaled group's machine itself, and a chore does so for a fixed group. */
static bool begin_replacement(struct cod_pass_context *self, const struct cod_world *world,
                              const struct cod_action *action, struct cod_error *err)
{
	const struct cod_member *member = action->member;
	bool autoscales = cod_world_autoscales(world, member->group);
	if (!cod_roster_set_state(self->roster, member, autoscales ? COD_MEMBER_RELEASED : COD_MEMBER_RETIRING, err))
		return false;

	cod_instance_cache_replacing(self->instance_cache, member->group);
	cod_event(self->roster, "replacing", member->name, "machine %s has stayed unhealthy: %s", member->instance,
	          action->reason);
	return autoscales || cod_roster_set_replacing(self->roster, member, err);
}

static bool change_roster(struct cod_pass_context *self, const struct cod_world *world, const struct cod_action *action,
                          struct cod_error *err)
{
	switch (action->kind) {
	case COD_ACTION_EXPIRE:
		if (action->member->existing)
			return set_state(self, action, COD_MEMBER_OFF, "down", err);
		return set_state(self, action, COD_MEMBER_GONE, "dropped", err);
	case COD_ACTION_REINSTATE:
		return set_state(self, action, COD_MEMBER_ACTIVE, NULL, err);
	case COD_ACTION_RELEASE:
		return set_state(self, action, COD_MEMBER_RELEASED, "released", err);
	case COD_ACTION_REPLACE:
		return begin_replacement(self, world, action, err);
	case COD_ACTION_FORGET:
		return cod_roster_forget(self->roster, action->member, err);
	case COD_ACTION_CONFIRM:
		return cod_roster_confirm(self->roster, action->member, err);
	case COD_ACTION_ADMIT:
		report_shortfall(self, world, action->member);
		return cod_roster_admit(self->roster, action->member, err);
	case COD_ACTION_CREATE:
		return cod_roster_admit(self->roster, action->member, err);
	default:
		return true;
	}
}

static void call_provider(struct cod_pass_context *self, const struct cod_action *actions, size_t count)
{
	cod_instance_cache_call_began(self->instance_cache, actions->group);
	if (actions->kind == COD_ACTION_GROW) {
		cod_event(self->roster, "growing", actions->group, "to %lld machine%s, since %s",
		          (long long)actions->amount, cod_plural(actions->amount), actions->reason);
		cod_group_calls_grow(self->calls, actions->group, actions->amount);
		return;
	}

	cod_autostrings struct cod_strings instances = { 0 };
	for (const struct cod_action *action = actions; action < actions + count; action++) {
		const char *instance = action->machine->instance;
		if (!action->machine->terminating)
			cod_event(self->roster, "removing", action->member ? action->member->name : instance, "%s",
			          action->reason);
		cod_instance_cache_mark_terminating(self->instance_cache, instance);
		cod_strings_add(&instances, instance);
	}
	cod_group_calls_remove(self->calls, actions->group, &instances);
}

static bool is_for_provider(const struct cod_action *action)
{
	return action->kind == COD_ACTION_GROW || action->kind == COD_ACTION_REMOVE;
}

static bool carry_out_together(struct cod_pass_context *self, const struct cod_world *world,
                               const struct cod_action *actions, size_t count, struct cod_error *err)
{
	if (is_for_provider(actions)) {
		call_provider(self, actions, count);
		return true;
	}

	cod_autofree const char **names = cod_new(count + 1, sizeof(*names));
	for (size_t i = 0; i < count; i++)
		names[i] = actions[i].name;
	cod_autofree char *list = cod_strings_join(names, ",");
	if (!call_slurm(self, actions, list, err))
		return false;

	for (size_t i = 0; i < count; i++)
		if (!change_roster(self, world, &actions[i], err))
			return false;

	if (self->notify >= 0)
		eventfd_write(self->notify, 1);
	return true;
}

/* How many actions, from the one at @first, a single call can carry out. */
static size_t count_together(const struct cod_plan *plan, size_t first)
{
	const struct cod_action *actions = &plan->items[first];
	size_t limit = plan->count - first;
	if (!is_for_provider(actions) && limit > NAMES_PER_CALL)
		limit = NAMES_PER_CALL;

	size_t count = 1;
	while (count < limit && cod_actions_combine(actions, &actions[count]))
		count++;
	return count;
}

/* One call's failure does not hold up the others. */
static bool carry_out(struct cod_pass_context *self, const struct cod_world *world, const struct cod_plan *plan,
                      struct cod_error *err)
{
	bool all_done = true;
	for (size_t first = 0; first < plan->count;) {
		size_t count = count_together(plan, first);
		all_done &= carry_out_together(self, world, &plan->items[first], count, err);
		first += count;
	}

	if (plan->wants_listing)
		cod_group_calls_list(self->calls);
	return all_done;
}

static bool has_deletion(const struct cod_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->items[i].kind == COD_ACTION_DELETE)
			return true;
	return false;
}

static bool make_plan(struct cod_pass_context *self, struct cod_world *world, struct cod_plan *ret,
                      struct cod_error *err)
{
	if (world->now < self->idle_until)
		return cod_fail(err, COD_ERROR_TRY_AGAIN,
		                "the head's list of machines has been rebuilt, and the nodes are joining again");

	cod_plan_make(world, ret);
	if (!has_deletion(ret))
		return true;

	cod_plan_free(ret);
	if (!cod_look_for_named_nodes(world, err))
		return false;
	cod_plan_make(world, ret);
	return true;
}

static bool look_plan_and_act(struct cod_pass_context *self, struct cod_world *world, struct cod_plan *plan,
                              struct cod_error *err)
{
	if (!cod_look(self, world, err))
		return false;
	if (!make_plan(self, world, plan, err))
		return false;

	return carry_out(self, world, plan, err);
}

void cod_pass_context_free(struct cod_pass_context *self)
{
	cod_named_numbers_free(&self->default_memory);
	cod_jobs_free(&self->jobs);
}

void cod_pass_run(struct cod_pass_context *self, struct cod_outcome *ret)
{
	cod_cleanup(cod_world_free) struct cod_world world = { .spec = self->spec, .own_shape = self->own_shape };
	cod_cleanup(cod_plan_free) struct cod_plan plan = { 0 };
	struct cod_error err;
	bool done = look_plan_and_act(self, &world, &plan, &err);

	*ret = (struct cod_outcome){
		.settled = done && plan.count == 0,
		.paused = self->paused_since != 0,
		.view = world.view,
		.spare_names = plan.spare_names,
		.sick = plan.sick,
	};
	world.view = (struct cod_view){ 0 };
	plan.spare_names = (struct cod_spare_names){ 0 };
	plan.sick = (struct cod_sick_nodes){ 0 };

	ret->restless = !ret->settled || plan.awaits_slurm || ret->paused;
	cod_each (action, plan)
		ret->opening |= action->kind == COD_ACTION_SPARE || action->kind == COD_ACTION_OPEN;
	if (!done)
		snprintf(ret->error, sizeof(ret->error), "%.500s", err.message);
}

/* Names that are found to be taken are dropped, so that each is looked up once however many machines join. */
static void offer_last_free_name(struct cod_strings *names, struct cod_roster *roster, struct cod_member *joiner)
{
	while (names->count > 0) {
		char **last = &names->items[names->count - 1];
		struct cod_member holder;
		if (!cod_roster_find(roster, COD_BY_NAME, *last, &holder, &(struct cod_error){ 0 })) {
			snprintf(joiner->name, sizeof(joiner->name), "%s", *last);
			return;
		}

		free(cod_take(*last));
		names->count--;
	}
}

void cod_outcome_offer_name(const struct cod_outcome *outcome, struct cod_roster *roster, struct cod_member *joiner)
{
	cod_each (spares, outcome->spare_names)
		if (cod_equal(spares->group, joiner->group))
			offer_last_free_name(&spares->names, roster, joiner);
}

bool cod_outcome_world(const struct cod_outcome *outcome, const struct cod_spec *spec, struct cod_roster *roster,
                       struct cod_world *ret, struct cod_error *err)
{
	*ret = (struct cod_world){
		.spec = spec,
		.view = outcome->view,
		.now = cod_now_ms(),
		.heartbeat_ms = cod_heartbeat_ms(spec, outcome->view.count),
	};
	return cod_roster_list(roster, &ret->members, err);
}

void cod_outcome_free(struct cod_outcome *outcome)
{
	cod_view_free(&outcome->view);
	cod_spare_names_free(&outcome->spare_names);
	free(outcome->sick.items);
	outcome->sick = (struct cod_sick_nodes){ 0 };
}
