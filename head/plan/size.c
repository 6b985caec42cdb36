/* Decides when an autoscaled group grows, and which of its machines go. */
#include "head/instance_cache.h"
#include "head/plan/planner.h"

#define LISTING_AGE_IDLE_MS COD_MINUTE
#define LISTING_LIFE_MS (5 * COD_SECOND)
#define POLLS_BETWEEN_CALLS 3 /* Azure allows four changes of a scale set in a minute */

struct sizing {
	struct cod_planner *planner;
	const struct cod_world *world;
	const struct cod_scaled_group *group;
	const struct cod_member **member_of; /* for each listed machine; NULL if it has none */
	bool listing_is_current;
	int64_t serving; /* members that count towards the minimum */
};

static bool is_ours(const struct cod_scaled_group *group, const struct cod_listed *machine)
{
	return cod_equal(machine->group, group->name);
}

static bool is_overdue(const struct cod_world *world, const struct cod_listed *machine)
{
	return world->now - machine->useful_at > world->boot_timeout_ms;
}

static int64_t count_running(const struct cod_world *world, const struct cod_scaled_group *group)
{
	int64_t running = 0;
	for (size_t i = 0; i < world->listing.count; i++)
		running += is_ours(group, &world->listing.machines[i]) && world->listing.machines[i].running;
	return running;
}

int64_t cod_count_coming(const struct cod_world *world, const struct cod_scaled_group *group)
{
	int64_t coming = cod_max(0, group->growth->granted - count_running(world, group));
	for (size_t i = 0; i < world->listing.count; i++) {
		const struct cod_listed *machine = &world->listing.machines[i];
		coming += is_ours(group, machine) && machine->running && !machine->has_joined && !machine->terminating &&
		          !is_overdue(world, machine);
	}
	return coming;
}

/* Whether what the listing says can be acted on. If not, a newer one is asked for. */
static bool trusts_listing(const struct sizing *self)
{
	self->planner->plan->wants_listing |= !self->listing_is_current && !self->group->growth->calling;
	return self->listing_is_current;
}

static bool may_call(const struct sizing *self, int64_t not_before)
{
	const struct cod_growth *growth = self->group->growth;
	bool due =
		self->world->now >= cod_max(not_before, growth->called_at + POLLS_BETWEEN_CALLS * self->world->poll_ms);
	self->planner->plan->awaits_slurm |= !due;
	return due && trusts_listing(self);
}

static bool counts_as_serving(const struct cod_member *member)
{
	return (member->standing == COD_ACTIVE || member->standing == COD_RETIRING) &&
	       member->phase != COD_PHASE_FAILED;
}

static bool is_idle(const struct sizing *self, const struct cod_member *member, const struct cod_slurm_node *record)
{
	return record && member->phase == COD_PHASE_RUNNING &&
	       !(record->flags & (COD_SLURM_NODE_BUSY | COD_SLURM_NODE_UNTAKEN | COD_SLURM_NODE_CLOSED | COD_SLURM_NODE_RESERVED)) &&
	       self->world->now - cod_max(record->busy_at, member->changed_at) >
	               cod_json_integer(self->group->settings, "idle-timeout") * COD_SECOND;
}

static void plan_release(struct sizing *self, const struct cod_member *member, const struct cod_listed *machine)
{
	const struct cod_slurm_node *record = cod_view_find(&self->world->view, member->name);
	bool runs_jobs = record && (record->flags & COD_SLURM_NODE_BUSY) && !(record->flags & COD_SLURM_NODE_UNTAKEN);
	if (is_overdue(self->world, machine) && !runs_jobs) {
		cod_plan_for(self->planner, COD_ACTION_RELEASE, member, "Slurm has had no use of it for too long");
	} else if (is_idle(self, member, record) &&
	           self->serving > cod_json_integer(self->group->settings, "min-nodes")) {
		cod_plan_for(self->planner, COD_ACTION_RELEASE, member, "it is idle");
		self->serving--;
	}
}

static void plan_releases(struct sizing *self)
{
	const struct cod_world *world = self->world;
	const struct cod_member *first = world->members.items, *end = first + world->members.count;
	for (const struct cod_member *member = first; member < end; member++)
		self->serving += cod_equal(member->group, self->group->name) && counts_as_serving(member);
	for (const struct cod_member *member = end; member-- > first;) {
		if (!cod_equal(member->group, self->group->name) || member->standing == COD_GONE)
			continue;
		const struct cod_listed *machine = cod_listing_find(&world->listing, member->instance);
		if (machine)
			self->member_of[machine - world->listing.machines] = member;
		if (machine && member->standing == COD_ACTIVE && !machine->terminating)
			plan_release(self, member, machine);
		else if (!machine && (member->standing == COD_RELEASED || member->standing == COD_OUTDATED) &&
		         trusts_listing(self))
			cod_plan_for(self->planner, COD_ACTION_EXPIRE, member, "its machine has been removed");
	}
}

/* NULL if it is to stay. A member goes only once Slurm has been seen to have it drained, with no job on it. */
static const char *why_remove(const struct sizing *self, const struct cod_listed *machine,
                              const struct cod_member *member)
{
	if (member) {
		const struct cod_slurm_node *record = cod_view_find(&self->world->view, member->name);
		bool empty = !record || ((record->flags & COD_SLURM_NODE_DRAIN) && !(record->flags & COD_SLURM_NODE_BUSY));
		if (member->standing == COD_OUTDATED)
			return empty ? "it is outdated, and its jobs have ended" : NULL;
		if (member->standing == COD_INTERRUPTED)
			return empty ? "its jobs have left it" : NULL;
		return member->standing == COD_RELEASED && empty &&
		                       (machine->terminating || !record || !cod_record_closed_by_admin(record))
		               ? "it is drained and empty"
		               : NULL;
	}
	if (machine->terminating || !machine->running)
		return "it is off";
	if (is_overdue(self->world, machine))
		return machine->has_joined ? "it has not come back" : "it never joined";
	return NULL;
}

/* True if there are any. */
static bool plan_removals(const struct sizing *self)
{
	const struct cod_listing *listing = &self->world->listing;
	size_t before = self->planner->plan->count;
	for (size_t i = 0; i < listing->count; i++) {
		const struct cod_listed *machine = &listing->machines[i];
		const char *why = is_ours(self->group, machine) ? why_remove(self, machine, self->member_of[i]) : NULL;
		if (!why || !may_call(self, self->group->growth->remove_at))
			continue;
		struct cod_action *action = cod_plan_add(self->planner, COD_ACTION_REMOVE, "", why);
		action->group = self->group->name;
		action->machine = machine;
		action->member = self->member_of[i];
	}
	return self->planner->plan->count > before;
}

/* It asks for a size, never for so many more, so that a repeat or a list that lags cannot take it past the maximum. */
static void plan_growth(const struct sizing *self)
{
	const struct cod_scaled_group *group = self->group;
	int64_t below_minimum = cod_json_integer(group->settings, "min-nodes") - self->serving;
	int64_t lacking = cod_max(group->claims, below_minimum) - group->coming;
	if (self->world->paused || group->growth->boot_failures >= COD_BOOT_FAILURES_MAX || lacking <= 0 ||
	    !may_call(self, group->growth->grow_at))
		return;
	int64_t present = cod_max(count_running(self->world, group), group->growth->granted);
	int64_t size = cod_min(present + lacking, group->max);
	if (size <= present)
		return;
	struct cod_action *action =
		cod_plan_add(self->planner, COD_ACTION_GROW, group->name,
	                     group->claims >= below_minimum ? "jobs are waiting" : "it is below its minimum");
	action->group = group->name;
	action->amount = size;
}

void cod_plan_size(struct cod_planner *planner, const struct cod_scaled_group *group)
{
	const struct cod_world *world = planner->world;
	int64_t age = world->now - world->listing.began_at;
	cod_autofree const struct cod_member **member_of = cod_new(world->listing.count, sizeof(void *));
	struct sizing self = {
		.planner = planner,
		.world = world,
		.group = group,
		.member_of = member_of,
		.listing_is_current = !group->growth->calling && world->listing.began_at > group->growth->called_at &&
		                      world->now - world->listing.ended_at < LISTING_LIFE_MS + 3 * world->poll_ms,
	};
	/* Machines can be added, and can fail, without the head's doing. */
	planner->plan->wants_listing |=
		!world->listing.began_at ||
		age > (group->coming > 0 ? COD_SECOND + 5 * world->poll_ms
	                                 : cod_min(LISTING_AGE_IDLE_MS, world->boot_timeout_ms / 2));
	plan_releases(&self);
	if (!plan_removals(&self))
		plan_growth(&self);
}
