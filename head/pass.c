#include "head/pass.h"

#include "cluster/spec.h"
#include "head/look.h"
#include "head/roster/events.h"
#include "head/slurm/partitions.h"
#include "head/slurm/scontrol.h"

#include <sys/eventfd.h>

#define NAMES_PER_CALL 1500 /* Linux limits one argument to 128 KiB */
#define HEARTBEAT_MIN_MS (2 * COD_SECOND)
#define HEARTBEAT_MS_PER_NODE 5

/* A small cluster hears of changes quickly; a large one still gets four chances in each lease. */
int64_t cod_heartbeat_ms(const json_t *spec, size_t nodes)
{
	return cod_min(cod_max(HEARTBEAT_MIN_MS, (int64_t)nodes * HEARTBEAT_MS_PER_NODE),
	               cod_json_integer(spec, "lease") * COD_SECOND / 4);
}

static bool free_job(struct cod_pass_context *self, const struct cod_action *action, struct cod_error *err)
{
	bool cancelled = action->kind == COD_ACTION_CANCEL_JOB;
	const char *outcome = "released";
	if (action->kind == COD_ACTION_RELEASE_JOB) {
		if (!cod_slurm_release(action->name, err))
			return false;
	} else {
		if (cancelled ? !cod_slurm_cancel(action->name, err)
		              : !cod_slurm_requeue(action->name, &cancelled, err))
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

static bool call_slurm(struct cod_pass_context *self, const struct cod_action *action, const char *names,
                       struct cod_error *err)
{
	const json_t *group = cod_spec_group(self->spec, action->group);
	switch (action->kind) {
	case COD_ACTION_DOWN:
		return cod_slurm_set_state(names, "DOWN", action->reason, err);
	case COD_ACTION_PARK:
		return cod_slurm_park(names, action->reason, err);
	case COD_ACTION_DRAIN:
		return cod_slurm_set_state(names, "DRAIN", action->reason, err);
	case COD_ACTION_UNDRAIN:
		return cod_slurm_set_state(names, "UNDRAIN", NULL, err);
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
		return cod_slurm_create(names, COD_FOR_MEMBER, group, &action->shape, err);
	case COD_ACTION_STAND_IN:
		return cod_slurm_create(names, COD_STAND_IN, group, &action->shape, err);
	case COD_ACTION_SPARE:
		return cod_slurm_create(names, COD_UNOPENED, group, &action->shape, err) &&
		       cod_slurm_open(names, group, err);
	case COD_ACTION_OPEN:
		return cod_slurm_open(names, group, err);
	case COD_ACTION_SET_DEFAULT_MEMORY:
		if (!cod_partitions_set_default_memory(action->name, action->amount, err))
			return false;
		cod_json_set_integer(self->default_memory, action->name, action->amount);
		return true;
	default:
		return true;
	}
}

static void report_shortfall(struct cod_pass_context *self, const struct cod_world *world,
                             const struct cod_member *member)
{
	const struct cod_slurm_node *record = cod_view_find(&world->view, member->name);
	if (record && member->admission == 0 && cod_shape_falls_short(&member->shape, &record->shape))
		cod_event(self->roster, "problem", member->name,
		          "the machine is smaller than its record: %d CPUs, %lld MiB and %d GPUs, not %d, %lld and %d",
		          cod_shape_cpus(&member->shape), (long long)member->shape.memory_mib, member->shape.gpus,
		          cod_shape_cpus(&record->shape), (long long)record->shape.memory_mib, record->shape.gpus);
}

static bool set_standing(struct cod_pass_context *self, const struct cod_action *action, enum cod_standing standing,
                         const char *event, struct cod_error *err)
{
	if (!cod_roster_set_standing(self->roster, action->member, standing, err))
		return false;
	if (action->reason)
		cod_event(self->roster, event, action->name, "%s", action->reason);
	return true;
}

static bool change_roster(struct cod_pass_context *self, const struct cod_world *world, const struct cod_action *action,
                          struct cod_error *err)
{
	switch (action->kind) {
	case COD_ACTION_EXPIRE:
		return action->member->existing ? set_standing(self, action, COD_OFF, "down", err)
		                                : set_standing(self, action, COD_GONE, "dropped", err);
	case COD_ACTION_REINSTATE:
		return set_standing(self, action, COD_ACTIVE, NULL, err);
	case COD_ACTION_RELEASE:
		return set_standing(self, action, COD_RELEASED, "released", err);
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
	cod_instance_cache_call_began(self->census, actions->group);
	if (actions->kind == COD_ACTION_GROW) {
		cod_event(self->roster, "growing", actions->group, "to %lld machine%s, since %s",
		          (long long)actions->amount, cod_plural(actions->amount), actions->reason);
		cod_group_calls_grow(self->calls, actions->group, actions->amount);
		return;
	}
	json_auto_t *instances = json_array();
	for (const struct cod_action *action = actions; action < actions + count; action++) {
		const char *instance = action->machine->instance;
		if (!action->machine->terminating)
			cod_event(self->roster, "removing", action->member ? action->member->name : instance, "%s",
			          action->reason);
		cod_instance_cache_condemn(self->census, instance);
		json_array_append_new(instances, json_string(instance));
	}
	cod_group_calls_remove(self->calls, actions->group, instances);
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

/* One call's failure does not hold up the others. */
static bool carry_out(struct cod_pass_context *self, const struct cod_world *world, const struct cod_plan *plan,
                      struct cod_error *err)
{
	bool all_done = true;
	for (size_t first = 0, end = 0; first < plan->count; first = end) {
		const struct cod_action *actions = &plan->actions[first];
		end++;
		while (end < plan->count && (end - first < NAMES_PER_CALL || is_for_provider(actions)) &&
		       cod_actions_combine(actions, &plan->actions[end]))
			end++;
		all_done &= carry_out_together(self, world, actions, end - first, err);
	}
	if (plan->wants_listing)
		cod_group_calls_list(self->calls);
	return all_done;
}

static bool has_deletion(const struct cod_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->actions[i].kind == COD_ACTION_DELETE)
			return true;
	return false;
}

static bool make_plan(struct cod_pass_context *self, struct cod_world *world, struct cod_plan *ret,
                      struct cod_error *err)
{
	if (world->now < self->idle_until)
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "the roster has been rebuilt, and the nodes are joining again");

	cod_plan_make(world, ret);
	if (!has_deletion(ret))
		return true;

	cod_plan_free(ret);
	if (!cod_look_for_named_records(world, err))
		return false;
	cod_plan_make(world, ret);
	return true;
}

void cod_pass_context_free(struct cod_pass_context *self)
{
	json_decref(cod_take(self->default_memory));
	cod_jobs_free(&self->jobs);
}

void cod_pass_run(struct cod_pass_context *self, struct cod_outcome *ret)
{
	cod_cleanup(cod_world_free) struct cod_world world = { .spec = self->spec, .own_shape = self->own_shape };
	cod_cleanup(cod_plan_free) struct cod_plan plan = { 0 };
	struct cod_error err;
	bool done = cod_look(self, &world, &err) && make_plan(self, &world, &plan, &err) &&
	            carry_out(self, &world, &plan, &err);

	*ret = (struct cod_outcome){ .settled = done && plan.count == 0,
		                     .view = world.view,
		                     .names = cod_take(plan.names) };
	ret->paused = self->paused_since != 0;
	ret->restless = !ret->settled || plan.awaits_slurm || ret->paused;
	for (size_t i = 0; i < plan.count; i++)
		ret->opening |= plan.actions[i].kind == COD_ACTION_SPARE || plan.actions[i].kind == COD_ACTION_OPEN;
	if (!done)
		snprintf(ret->error, sizeof(ret->error), "%.500s", err.message);
	world.view = (struct cod_view){ 0 };
}

void cod_outcome_offer_name(const struct cod_outcome *outcome, struct cod_roster *roster, struct cod_member *joiner)
{
	json_t *names = json_object_get(outcome->names, joiner->group);
	struct cod_member holder;
	for (size_t count; (count = json_array_size(names)) > 0; json_array_remove(names, count - 1)) {
		const char *name = json_string_value(json_array_get(names, count - 1));
		if (!cod_roster_find(roster, COD_BY_NAME, name, &holder, &(struct cod_error){ 0 })) {
			snprintf(joiner->name, sizeof(joiner->name), "%s", name);
			return;
		}
	}
}

void cod_outcome_free(struct cod_outcome *outcome)
{
	cod_view_free(&outcome->view);
	json_decref(cod_take(outcome->names));
}
