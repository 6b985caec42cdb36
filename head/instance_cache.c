#include "head/instance_cache.h"

#include "common/clock.h"
#include "common/thread.h"
#include "head/plan/health.h"
#include "head/roster/events.h"
#include "providers/group_provider.h"

#define PAUSE_MS (10 * COD_MINUTE)
#define SHORTAGE_BACKOFF_MAX_MS (10 * COD_MINUTE)
#define FAULT_BACKOFF_MAX_STEPS 3
#define POLLS_UNTIL_LISTED 30

struct cod_instance_cache {
	pthread_mutex_t mutex;
	const struct cod_spec *spec;
	struct cod_roster *roster;
	int64_t poll_ms, boot_timeout_ms, paused_until;
	struct cod_listing listing;
	char list_problem[1024];
	char budget_problem[1024]; /* "" unless the cluster's budget is spent */
	struct cod_growth *growth;
	int *faults; /* by group: calls in a row that failed */
	size_t group_count;
};

struct cod_instance_cache *cod_instance_cache_new(const struct cod_spec *spec, struct cod_roster *roster,
                                                  int64_t poll_ms)
{
	struct cod_instance_cache *self = cod_new(1, sizeof(*self));
	size_t count = spec->groups.count;
	*self = (struct cod_instance_cache){
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.spec = spec,
		.roster = roster,
		.poll_ms = poll_ms,
		.boot_timeout_ms = cod_provider_boot_timeout_ms(spec),
		.growth = cod_new(count, sizeof(struct cod_growth)),
		.faults = cod_new(count, sizeof(int)),
		.group_count = count,
	};
	return self;
}

void cod_instance_cache_free(struct cod_instance_cache *self)
{
	free(self->listing.items);
	free(self->growth);
	free(self->faults);
	free(self);
}

/* NULL unless the head resizes that group. */
static struct cod_growth *growth_of(const struct cod_instance_cache *self, const char *name)
{
	const struct cod_group *group = cod_groups_find(&self->spec->groups, name);
	if (!group || !cod_group_autoscales(group))
		return NULL;
	return &self->growth[group - self->spec->groups.items];
}

static void replace_listing(struct cod_instance_cache *self, const struct cod_machines *machines, int64_t began_at)
{
	int64_t now = cod_now_ms();
	struct cod_listing fresh = { cod_new(machines->count, sizeof(struct cod_listed)), 0, began_at, now };
	cod_each (machine, *machines) {
		if (machine->role != COD_ROLE_NODE)
			continue;

		const struct cod_listed *known = cod_listing_find(&self->listing, machine->instance);
		struct cod_listed *listed = &fresh.items[fresh.count++];
		*listed = known ? *known : (struct cod_listed){ .seen_at = now, .useful_at = now };
		snprintf(listed->instance, sizeof(listed->instance), "%s", machine->instance);
		snprintf(listed->group, sizeof(listed->group), "%s", machine->group);
		snprintf(listed->address, sizeof(listed->address), "%s", machine->address);
		listed->running = machine->running;
	}

	cod_listing_sort(&fresh);
	free(self->listing.items);
	self->listing = fresh;
}

/* A cloud's list lags behind what it has granted, but not for ever. */
static void settle_grants(struct cod_instance_cache *self)
{
	for (size_t i = 0; i < self->group_count; i++) {
		struct cod_growth *growth = &self->growth[i];
		if (growth->granted == 0)
			continue;

		int64_t listed = 0;
		cod_each (machine, self->listing)
			listed += cod_equal(machine->group, self->spec->groups.items[i].name) && machine->running;
		if (listed >= growth->granted ||
		    self->listing.began_at - growth->called_at > POLLS_UNTIL_LISTED * self->poll_ms)
			growth->granted = 0;
	}
}

void cod_instance_cache_listed(struct cod_instance_cache *self, const struct cod_machines *machines, int64_t began_at,
                               const struct cod_error *failure)
{
	COD_LOCKED(self);
	if (failure && !*self->list_problem)
		cod_event(self->roster, "problem", COD_HEAD_NAME, "cannot list the machines: %s", failure->message);
	snprintf(self->list_problem, sizeof(self->list_problem), "%.1000s", failure ? failure->message : "");
	if (!failure) {
		replace_listing(self, machines, began_at);
		settle_grants(self);
	}
}

void cod_instance_cache_call_began(struct cod_instance_cache *self, const char *group)
{
	COD_LOCKED(self);
	growth_of(self, group)->calling = true;
}

static bool has_given_up(const struct cod_growth *growth)
{
	return growth->boot_failures >= COD_BOOT_FAILURES_MAX;
}

static void note_success(struct cod_growth *growth, bool is_growth)
{
	if ((is_growth || growth->refusals == 0) && !has_given_up(growth))
		growth->problem[0] = '\0';
	if (is_growth) {
		growth->refusals = 0;
		growth->call_setback = COD_SETBACK_NONE;
	}
}

static enum cod_setback setback_of(const struct cod_error *failure)
{
	if (failure->kind == COD_ERROR_QUOTA)
		return COD_SETBACK_QUOTA;
	return failure->kind == COD_ERROR_CAPACITY ? COD_SETBACK_CAPACITY : COD_SETBACK_PROVIDER;
}

static void note_failure(struct cod_instance_cache *self, const char *group, bool is_growth,
                         const struct cod_error *failure)
{
	struct cod_growth *growth = growth_of(self, group);
	int *faults = &self->faults[growth - self->growth];

	/* A right that was just granted takes minutes to work, so only a shortage is worth a long wait. */
	bool shortage = is_growth && (failure->kind == COD_ERROR_CAPACITY || failure->kind == COD_ERROR_QUOTA);
	int64_t pause = 2 * cod_max(self->poll_ms, COD_SECOND);
	if (shortage) {
		pause = cod_min(pause << cod_min(growth->refusals, 16), SHORTAGE_BACKOFF_MAX_MS);
		growth->refusals++;
	} else {
		pause <<= cod_min(*faults, FAULT_BACKOFF_MAX_STEPS);
		(*faults)++;
	}

	if (is_growth)
		growth->call_setback = setback_of(failure);
	if (is_growth && !shortage)
		growth->refusals = 0;
	if (is_growth)
		growth->grow_at = growth->called_at + pause;
	else
		growth->remove_at = growth->called_at + pause;

	if (!has_given_up(growth))
		snprintf(growth->problem, sizeof(growth->problem), "%.1000s", failure->message);
	cod_autofree char *delay = cod_span_text(pause / COD_SECOND);
	if (shortage || *faults == 1)
		cod_event(self->roster, "problem", group, "cannot %s; trying again in %s: %s",
		          is_growth ? "grow" : "remove machines", delay, failure->message);
}

void cod_instance_cache_call_ended(struct cod_instance_cache *self, const char *group, int64_t size,
                                   const struct cod_error *failure)
{
	COD_LOCKED(self);
	struct cod_growth *growth = growth_of(self, group);
	growth->calling = false;
	growth->called_at = cod_now_ms();
	growth->granted = failure ? 0 : size;

	if (failure) {
		note_failure(self, group, size > 0, failure);
	} else {
		note_success(growth, size > 0);
		self->faults[growth - self->growth] = 0;
	}
}

void cod_instance_cache_mark_terminating(struct cod_instance_cache *self, const char *instance)
{
	COD_LOCKED(self);
	struct cod_listed *machine = cod_listing_find(&self->listing, instance);
	if (machine)
		machine->terminating = true;
}

/* A straggler among machines that came up says nothing about the next one. */
static void count_failure(struct cod_instance_cache *self, struct cod_listed *machine, const char *why)
{
	struct cod_growth *growth = machine ? growth_of(self, machine->group) : NULL;
	if (!growth || machine->has_served || machine->has_failed)
		return;

	machine->has_failed = true;
	if (machine->seen_at < growth->came_up_at)
		return;

	growth->boot_failures++;
	growth->boot_setback = strstr(why, COD_HOOK_FAILURE) ? COD_SETBACK_HOOK : COD_SETBACK_BOOT;
	if (growth->boot_failures != COD_BOOT_FAILURES_MAX)
		return;

	snprintf(growth->problem, sizeof(growth->problem),
	         "%d machines in a row did not come up, so no more are started until one does or 'cod start' is run. "
	         "The last, %s: %.500s",
	         COD_BOOT_FAILURES_MAX, machine->instance, why);
	cod_event(self->roster, "problem", machine->group, "%s", growth->problem);
}

void cod_instance_cache_boot_failed(struct cod_instance_cache *self, const char *instance, const char *why)
{
	COD_LOCKED(self);
	count_failure(self, cod_listing_find(&self->listing, instance), why);
}

void cod_instance_cache_replacing(struct cod_instance_cache *self, const char *name)
{
	COD_LOCKED(self);
	const struct cod_group *group = cod_groups_find(&self->spec->groups, name);
	self->growth[group - self->spec->groups.items].replacements++;
}

static void forget_old_replacements(struct cod_instance_cache *self, const struct cod_world *world)
{
	cod_each (member, world->members) {
		const struct cod_group *group =
			cod_health_is_bad(&member->health) ? cod_groups_find(&self->spec->groups, member->group) : NULL;
		if (group)
			self->growth[group - self->spec->groups.items].sick_seen_at = world->now;
	}

	for (size_t i = 0; i < self->group_count; i++)
		if (world->now - self->growth[i].sick_seen_at > COD_REPLACEMENTS_FORGOTTEN_MS)
			self->growth[i].replacements = 0;
}

static bool is_serving(const struct cod_member *member, const struct cod_slurm_node *node)
{
	if (member->phase != COD_PHASE_RUNNING || !node)
		return false;
	if (node->flags & (COD_SLURM_NODE_UNTAKEN | COD_SLURM_NODE_INVALID))
		return false;

	return (node->flags & COD_SLURM_NODE_ALLOCATED) ||
	       !(node->flags & (COD_SLURM_NODE_DOWN | COD_SLURM_NODE_SILENT | COD_SLURM_NODE_BY_SLURM));
}

/* A machine has no deadline while a person is working on it, or while its lease covers a reboot. */
static bool is_looked_after(const struct cod_member *member, const struct cod_slurm_node *node)
{
	if (member->state == COD_MEMBER_RETIRING || member->state == COD_MEMBER_OUTDATED)
		return true;
	return member->phase == COD_PHASE_REBOOTING || (node && cod_slurm_node_closed_by_admin(node));
}

static void observe_member(struct cod_instance_cache *self, const struct cod_world *world,
                           const struct cod_member *member)
{
	struct cod_listed *machine = cod_listing_find(&self->listing, member->instance);
	struct cod_growth *growth = growth_of(self, member->group);
	if (!machine || !growth)
		return;

	machine->has_joined = true;
	if (member->state == COD_MEMBER_GONE)
		return;

	const struct cod_slurm_node *node = cod_view_find(&world->view, member->name);
	bool serving = is_serving(member, node);
	if (serving || is_looked_after(member, node))
		machine->useful_at = world->now;
	if (!serving || machine->has_served)
		return;

	machine->has_served = true;
	if (has_given_up(growth))
		growth->problem[0] = '\0';
	growth->boot_failures = 0;
	growth->came_up_at = world->now;
}

static void *duplicate(const void *items, size_t count, size_t size)
{
	void *copy = cod_new(count, size);
	return count ? memcpy(copy, items, count * size) : copy;
}

void cod_instance_cache_observe(struct cod_instance_cache *self, struct cod_world *world)
{
	COD_LOCKED(self);
	for (size_t i = 0; self->listing.count && i < world->members.count; i++)
		observe_member(self, world, &world->members.items[i]);
	forget_old_replacements(self, world);

	cod_each (machine, self->listing) {
		if (!machine->running)
			count_failure(self, machine, "it powered off");
		else if (world->now - machine->useful_at > self->boot_timeout_ms)
			count_failure(self, machine,
			              machine->has_joined ? "Slurm could not use it" : "it never joined");
	}

	world->listing = self->listing;
	world->listing.items = duplicate(self->listing.items, self->listing.count, sizeof(struct cod_listed));
	world->growth = duplicate(self->growth, self->group_count, sizeof(struct cod_growth));
	world->poll_ms = self->poll_ms;
	world->boot_timeout_ms = self->boot_timeout_ms;
	world->is_out_of_budget = *self->budget_problem;
	world->paused = world->now < self->paused_until || world->is_out_of_budget;
}

bool cod_instance_cache_check_joiner(struct cod_instance_cache *self, const struct cod_member *joiner, int64_t since,
                                     struct cod_error *err)
{
	COD_LOCKED(self);
	const struct cod_listed *machine = cod_listing_find(&self->listing, joiner->instance);
	if (machine && machine->terminating)
		return cod_fail(err, COD_ERROR_PERMISSION, "this machine is being removed");
	if (machine && cod_equal(machine->group, joiner->group) && cod_equal(machine->address, joiner->address))
		return true;

	const struct cod_group *group = cod_groups_find(&self->spec->groups, joiner->group);
	if (!machine && group && group->is_external)
		return true;

	if (self->listing.began_at < since)
		return cod_fail(err, COD_ERROR_TRY_AGAIN,
		                "it cannot check this machine against the provider's list yet%s%s",
		                *self->list_problem ? ": " : "", self->list_problem);
	return cod_fail(err, COD_ERROR_PERMISSION, "the provider lists no machine %s at %s in group %s",
	                joiner->instance, joiner->address, joiner->group);
}

void cod_instance_cache_pause(struct cod_instance_cache *self, bool paused)
{
	COD_LOCKED(self);
	self->paused_until = paused ? cod_now_ms() + PAUSE_MS : 0;
	for (size_t i = 0; !paused && i < self->group_count; i++) {
		struct cod_growth *growth = &self->growth[i];
		growth->grow_at = growth->refusals = growth->boot_failures = growth->replacements = 0;
		growth->problem[0] = '\0';
	}
}

bool cod_instance_cache_is_paused(struct cod_instance_cache *self)
{
	COD_LOCKED(self);
	return cod_now_ms() < self->paused_until;
}

void cod_instance_cache_heed_budget(struct cod_instance_cache *self, const char *problem)
{
	COD_LOCKED(self);
	snprintf(self->budget_problem, sizeof(self->budget_problem), "%s", problem ?: "");
}

/* "" if there is none. */
static const char *current_problem(const struct cod_instance_cache *self, const struct cod_growth *growth)
{
	if (*self->budget_problem)
		return self->budget_problem;
	if (*self->list_problem)
		return self->list_problem;

	/* A failed call no longer matters once a minute has passed in which nothing has tried it again. */
	bool is_recent = cod_now_ms() < cod_max(growth->grow_at, growth->remove_at) + COD_MINUTE;
	return is_recent || has_given_up(growth) ? growth->problem : "";
}

static enum cod_setback current_setback(const struct cod_instance_cache *self, const struct cod_growth *growth)
{
	if (has_given_up(growth))
		return growth->boot_setback;
	if (*self->list_problem)
		return COD_SETBACK_PROVIDER;
	if (*current_problem(self, growth) && growth->call_setback != COD_SETBACK_NONE)
		return growth->call_setback;
	return growth->boot_failures > 0 ? growth->boot_setback : COD_SETBACK_NONE;
}

void cod_instance_cache_describe(struct cod_instance_cache *self, struct cod_group_statuses *ret)
{
	COD_LOCKED(self);
	*ret = (struct cod_group_statuses){ 0 };
	cod_each (group, self->spec->groups) {
		const struct cod_growth *growth = growth_of(self, group->name);
		if (!growth)
			continue;

		const char *problem = current_problem(self, growth);
		*cod_list_add(ret) = (struct cod_group_status){
			.name = cod_copy(group->name),
			.min_nodes = group->min_nodes,
			.max_nodes = group->max_nodes,
			.problem = *problem ? cod_copy(problem) : NULL,
			.setback = current_setback(self, growth),
		};
	}
}
