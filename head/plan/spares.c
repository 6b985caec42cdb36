/* An autoscaled group has a Slurm node for each machine that it could have, so that jobs queue when it has none. */
#include "head/instance_cache.h"
#include "head/plan/planner.h"

/* A shortage often passes at once. After this many refusals, jobs stop waiting for the machines that they claimed. */
#define REFUSALS_BEFORE_REQUEUE 3

struct spares {
	struct cod_planner *planner;
	struct cod_scaled_group *group;
	struct cod_shape shape;
	bool measured;
	int64_t room;                     /* how many more spares there are to be */
	const char *closed;               /* why no job is to claim one; or NULL */
	bool requeues;                    /* nor to go on holding one */
	bool *named;                      /* by number: a member has that name, or a job has claimed it */
	struct cod_strings claimed, free; /* the names of spares */
};

/* The N of @prefix @group @separator N, or 0. */
static int64_t number_in(const char *name, const char *prefix, const char *group, char separator)
{
	const char *rest = cod_after(cod_after(name, prefix) ?: "", group);
	if (!rest || rest[0] != separator || rest[1] < '1')
		return 0;

	int64_t number;
	return cod_parse_integer(rest + 1, 1, INT32_MAX, &number) ? number : 0;
}

static int64_t node_number(const struct spares *self, const char *name)
{
	return number_in(name, "", self->group->name, '-');
}

static void take_name(struct spares *self, const char *name)
{
	int64_t number = node_number(self, name);
	if (number <= self->group->max)
		self->named[number] = true;
}

/* The spares take the shape of the group's leanest machine. */
static void count_members(struct spares *self)
{
	cod_each (member, self->planner->world->members) {
		if (!cod_equal(member->group, self->group->name))
			continue;

		take_name(self, member->name);
		self->room -= member->state != COD_MEMBER_GONE;
		if (member->state == COD_MEMBER_ACTIVE && member->phase == COD_PHASE_RUNNING &&
		    (!self->measured || cod_shape_compare(&member->shape, &self->shape) < 0)) {
			self->shape = member->shape;
			self->measured = true;
		}
	}
}

static bool is_of_group(const struct spares *self, const struct cod_slurm_node *node)
{
	return node_number(self, node->name) || number_in(node->name, COD_STAND_IN_PREFIX, self->group->name, '_');
}

static void take_promised_gpus(struct spares *self)
{
	self->shape.gpus = cod_group_gpus(self->group->settings);
	cod_shape_set_gpu_sockets(&self->shape, "");
}

/* With no running machine to go by, the shape comes from a member that is leaving, or else from a Slurm node. */
static void recall_shape(struct spares *self)
{
	const struct cod_world *world = self->planner->world;
	for (size_t i = 0; i < world->members.count; i++) {
		const struct cod_member *member = &world->members.items[i];
		if (cod_equal(member->group, self->group->name) && member->admission > 0) {
			self->shape = member->shape;
			return;
		}
	}

	for (size_t i = world->view.count; i-- > 0;) {
		const struct cod_slurm_node *node = &world->view.items[i];
		if (is_of_group(self, node)) {
			self->shape = node->shape;
			if (node->flags & COD_SLURM_NODE_STALE)
				take_promised_gpus(self);
			return;
		}
	}

	self->shape = *(self->group->settings->derived.shape ?: &world->own_shape);
	take_promised_gpus(self);
}

/* The launcher guesses low, so Slurm nodes that fall short of its guess are of a type that the group no longer has. */
static void heed_new_type(struct spares *self)
{
	if (!self->group->settings->derived.shape)
		return;

	struct cod_shape guess = *self->group->settings->derived.shape;
	guess.gpus = cod_group_gpus(self->group->settings);
	if (cod_shape_cpus(&self->shape) < cod_shape_cpus(&guess) || self->shape.gpus < guess.gpus ||
	    self->shape.memory_mib * 3 < guess.memory_mib * 2) {
		self->shape = guess;
		self->measured = true;
	}
}

static void decide_closure(struct spares *self)
{
	const struct cod_world *world = self->planner->world;
	const struct cod_growth *growth = self->group->growth;
	bool given_up = growth->boot_failures >= COD_BOOT_FAILURES_MAX;
	bool refused = growth->refusals > 0 && world->now < growth->grow_at;

	if (world->is_out_of_budget)
		self->closed = "the budget of the cluster is spent";
	else if (world->paused)
		self->closed = "the cluster is stopping";
	else if (given_up || refused)
		self->closed = growth->problem;
	self->requeues = world->paused || given_up || (refused && growth->refusals >= REFUSALS_BEFORE_REQUEUE);
}

static bool is_claimed(const struct cod_slurm_node *node)
{
	return (node->flags & (COD_SLURM_NODE_BUSY | COD_SLURM_NODE_POWERING_UP)) &&
	       (node->flags & COD_SLURM_NODE_UNTAKEN) && !(node->flags & COD_SLURM_NODE_CLOSED);
}

static void keep_claims(struct spares *self)
{
	const struct cod_view *view = &self->planner->world->view;
	cod_each (node, *view) {
		struct cod_slurm_node_use *use = cod_use_of(self->planner, node);
		if (use->accounted_for || !node_number(self, node->name) || !is_claimed(node))
			continue;

		use->accounted_for = true;
		take_name(self, node->name);
		self->room--;
		if (self->requeues && self->group->claims >= self->group->coming) {
			cod_plan_add(self->planner, COD_ACTION_DRAIN, node->name, self->closed);
		} else {
			self->group->claims++;
			cod_strings_add(&self->claimed, node->name);
		}
	}
}

/* A spare that differs from a new one is deleted, and a later pass makes it again. */
static void tend(struct spares *self, const struct cod_slurm_node *node)
{
	struct cod_planner *planner = self->planner;
	unsigned flags = node->flags;
	cod_use_of(planner, node)->accounted_for = true;
	if (cod_slurm_node_is_unopened(node)) {
		cod_plan_add(planner, COD_ACTION_OPEN, node->name, NULL)->group = self->group->name;
		return;
	}
	if (cod_slurm_node_closed_by_admin(node))
		return;

	cod_strings_add(&self->free, node->name);

	bool is_spare = (flags & COD_SLURM_NODE_UNTAKEN) && (flags & COD_SLURM_NODE_CLOUD);
	if (is_spare && self->closed) {
		if (!(flags & COD_SLURM_NODE_DRAIN))
			cod_plan_add(planner, COD_ACTION_DRAIN, node->name, self->closed);
	} else if (!is_spare && (flags & COD_SLURM_NODE_PINNED) && cod_slurm_node_is_vacated(node)) {
		cod_plan_add(planner, COD_ACTION_POWER_DOWN, node->name, NULL);
	} else if (is_spare && (flags & COD_SLURM_NODE_PINNED)) {
		planner->plan->awaits_slurm |= (flags & COD_SLURM_NODE_POWERING_DOWN) != 0;
		if ((flags & COD_SLURM_NODE_CLOSED) && !(flags & COD_SLURM_NODE_POWERING_DOWN))
			cod_plan_add(planner, COD_ACTION_OPEN, node->name, NULL)->group = self->group->name;
	} else if (!is_spare || (flags & (COD_SLURM_NODE_CLOSED | COD_SLURM_NODE_STALE)) ||
	           (self->measured && !cod_shape_suits(&node->shape, &self->shape))) {
		cod_plan_deletion(planner, node);
	}
}

static void add_node(struct spares *self, enum cod_action_kind kind, const char *name)
{
	struct cod_action *action = cod_plan_add(self->planner, kind, name, NULL);
	action->group = self->group->name;
	action->shape = self->shape;
}

static void keep_spares(struct spares *self)
{
	for (int64_t number = 1; number <= self->group->max && self->room > 0; number++) {
		if (self->named[number])
			continue;
		char name[COD_NODE_NAME_MAX + 1];
		snprintf(name, sizeof(name), "%s-%lld", self->group->name, (long long)number);
		const struct cod_slurm_node *node = cod_view_find(&self->planner->world->view, name);
		if (node)
			tend(self, node);
		else
			add_node(self, COD_ACTION_SPARE, name);
		self->room--;
	}
}

/* Slurm rejects a job that needs more nodes than its partition has at that moment, so no gap is left open. */
static void keep_stand_ins(struct spares *self)
{
	const struct cod_view *view = &self->planner->world->view;
	int64_t lacking = self->group->max;
	cod_each (node, *view) {
		const struct cod_slurm_node_use *use = cod_use_of(self->planner, node);
		lacking -= node_number(self, node->name) && use->accounted_for && !use->deleted &&
		           !(node->flags & COD_SLURM_NODE_NO_PARTITION);
	}
	for (int64_t number = 1; number <= lacking; number++) {
		char name[COD_NODE_NAME_MAX + 1];
		snprintf(name, sizeof(name), COD_STAND_IN_PREFIX "%s_%lld", self->group->name, (long long)number);
		const struct cod_slurm_node *node = cod_view_find(view, name);
		if (node)
			cod_use_of(self->planner, node)->accounted_for = true;
		else
			add_node(self, COD_ACTION_STAND_IN, name);
	}
}

static void offer_names(const struct spares *self)
{
	struct cod_group_spare_names *offer = cod_list_add(&self->planner->plan->spare_names);
	offer->group = self->group->name;

	for (size_t i = self->free.count; i-- > 0;)
		cod_strings_add(&offer->names, self->free.items[i]);
	for (size_t i = self->claimed.count; i-- > 0;)
		cod_strings_add(&offer->names, self->claimed.items[i]);
}

static int64_t least_memory_per_cpu(const struct spares *self)
{
	const struct cod_view *view = &self->planner->world->view;
	int64_t least = cod_memory_per_cpu(&self->shape);
	cod_each (node, *view)
		if (is_of_group(self, node))
			least = cod_min(least, cod_memory_per_cpu(&node->shape));
	return least;
}

static void spares_free(struct spares *self)
{
	free(self->named);
	cod_strings_free(&self->claimed);
	cod_strings_free(&self->free);
}

int64_t cod_plan_spares(struct cod_planner *planner, struct cod_scaled_group *group)
{
	cod_cleanup(spares_free) struct spares self = {
		.planner = planner,
		.group = group,
		.room = group->max,
		.named = cod_new((size_t)group->max + 1, sizeof(bool)),
	};

	count_members(&self);
	if (!self.measured) {
		recall_shape(&self);
		heed_new_type(&self);
	}

	decide_closure(&self);
	keep_claims(&self);
	keep_spares(&self);
	keep_stand_ins(&self);
	offer_names(&self);
	return least_memory_per_cpu(&self);
}
