/* Decides when an autoscaled group grows, and which of its machines go. */
#include "head/instance_cache.h"
#include "head/plan/planner.h"
#include "head/plan/ranking.h"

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
	cod_each (machine, world->listing)
		running += is_ours(group, machine) && machine->running;
	return running;
}

int64_t cod_count_coming(const struct cod_world *world, const struct cod_scaled_group *group)
{
	int64_t coming = cod_max(0, group->growth->granted - count_running(world, group));
	cod_each (machine, world->listing) {
		if (!is_ours(group, machine) || !machine->running || machine->terminating)
			continue;
		coming += !machine->has_joined && !is_overdue(world, machine);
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
	if (!due)
		return false;

	return trusts_listing(self);
}

static bool counts_as_serving(const struct cod_member *member)
{
	return (member->state == COD_MEMBER_ACTIVE || member->state == COD_MEMBER_RETIRING) &&
	       member->phase != COD_PHASE_FAILED;
}

static bool is_idle(const struct sizing *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	unsigned in_use = COD_SLURM_NODE_BUSY | COD_SLURM_NODE_UNTAKEN | COD_SLURM_NODE_RESERVED;
	if (!node || member->phase != COD_PHASE_RUNNING || (node->flags & in_use))
		return false;
	/* A sick node that is not replaced must not stay on the bill. */
	if ((node->flags & COD_SLURM_NODE_CLOSED) && !cod_slurm_node_is_sick(node))
		return false;

	int64_t idle_ms = self->world->now - cod_max(node->busy_at, member->changed_at);
	return idle_ms > self->group->settings->idle_timeout_s * COD_SECOND;
}

static void plan_release(struct sizing *self, const struct cod_member *member, const struct cod_listed *machine)
{
	const struct cod_slurm_node *node = cod_view_find(&self->world->view, member->name);
	bool runs_jobs = node && (node->flags & COD_SLURM_NODE_BUSY) && !(node->flags & COD_SLURM_NODE_UNTAKEN);

	if (is_overdue(self->world, machine) && !runs_jobs) {
		cod_plan_for(self->planner, COD_ACTION_RELEASE, member, "Slurm could not use it for too long");
	} else if (is_idle(self, member, node) && self->serving > self->group->settings->min_nodes) {
		cod_plan_for(self->planner, COD_ACTION_RELEASE, member, "it is idle");
		self->serving--;
	}
}

static void plan_unlisted(const struct sizing *self, const struct cod_member *member)
{
	if (member->state != COD_MEMBER_RELEASED && member->state != COD_MEMBER_OUTDATED)
		return;

	if (trusts_listing(self))
		cod_plan_for(self->planner, COD_ACTION_EXPIRE, member, "its machine has been removed");
}

static void plan_releases(struct sizing *self)
{
	const struct cod_world *world = self->world;
	cod_cleanup(cod_ranking_free) struct cod_ranking ranking = { 0 };

	cod_each (member, world->members) {
		if (!cod_equal(member->group, self->group->name) || member->state == COD_MEMBER_GONE)
			continue;

		bool is_replaced = cod_care_of(self->planner, member)->is_replaced;
		self->serving += counts_as_serving(member) && !is_replaced;

		const struct cod_listed *machine = cod_listing_find(&world->listing, member->instance);
		if (!machine) {
			plan_unlisted(self, member);
			continue;
		}

		self->member_of[machine - world->listing.items] = member;
		if (member->state == COD_MEMBER_ACTIVE && !machine->terminating && !is_replaced)
			cod_ranking_add(&ranking, world, member->instance, member, machine->running);
	}

	cod_ranking_sort(&ranking);
	cod_each (candidate, ranking)
		plan_release(self, candidate->member, cod_listing_find(&world->listing, candidate->instance));
}

/* A member goes only once Slurm has been seen to have it drained, with no job on it. */
static const char *why_remove_member(const struct sizing *self, const struct cod_listed *machine,
                                     const struct cod_member *member)
{
	const struct cod_slurm_node *node = cod_view_find(&self->world->view, member->name);
	bool is_empty = !node || ((node->flags & COD_SLURM_NODE_DRAIN) && !(node->flags & COD_SLURM_NODE_BUSY));
	if (!is_empty)
		return NULL;

	if (member->state == COD_MEMBER_OUTDATED)
		return "it is outdated, and its jobs have ended";
	if (member->state == COD_MEMBER_INTERRUPTED)
		return "its jobs have ended";

	bool is_held_by_admin = !machine->terminating && node && cod_slurm_node_closed_by_admin(node);
	if (member->state == COD_MEMBER_RELEASED && !is_held_by_admin)
		return "it is drained and empty";
	return NULL;
}

/* NULL if it is to stay. */
static const char *why_remove(const struct sizing *self, const struct cod_listed *machine,
                              const struct cod_member *member)
{
	if (member)
		return why_remove_member(self, machine, member);
	if (machine->terminating || !machine->running)
		return "it is powered off";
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
		const struct cod_listed *machine = &listing->items[i];
		if (!is_ours(self->group, machine))
			continue;

		const char *why = why_remove(self, machine, self->member_of[i]);
		if (!why)
			continue;
		if (!may_call(self, self->group->growth->remove_at))
			break;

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
	int64_t below_minimum = group->settings->min_nodes - self->serving;
	int64_t lacking = cod_max(group->claims, below_minimum) - group->coming;
	if (self->world->paused || group->growth->boot_failures >= COD_BOOT_FAILURES_MAX || lacking <= 0)
		return;
	if (!may_call(self, group->growth->grow_at))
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
	int64_t age_max = cod_min(LISTING_AGE_IDLE_MS, world->boot_timeout_ms / 2);
	if (group->coming > 0)
		age_max = COD_SECOND + 5 * world->poll_ms;
	planner->plan->wants_listing |= !world->listing.began_at || age > age_max;

	plan_releases(&self);
	if (!plan_removals(&self))
		plan_growth(&self);
}
