#include "head/plan/planner.h"

#include <ctype.h>

/* Of a group, or of the whole cluster. */
struct tally {
	int64_t nodes, healthy;
	int64_t unheard; /* drained as sick, by a check that the head has yet to hear of again */
	int64_t failing[COD_HEALTH_COUNT], drained[COD_HEALTH_COUNT];
	int64_t replacements; /* in this plan */
};

struct triage {
	struct cod_planner *planner;
	const struct cod_world *world;
	struct tally cluster;
	struct tally groups[];
};

static bool is_drained_for(const struct cod_slurm_node *node, const char *mark)
{
	return (node->flags & COD_SLURM_NODE_DRAIN) && cod_after(node->reason, mark);
}

bool cod_slurm_node_is_sick(const struct cod_slurm_node *node)
{
	return is_drained_for(node, COD_REASON_MARK COD_SICK_MARK);
}

bool cod_slurm_node_is_kept_out(const struct cod_slurm_node *node)
{
	return cod_slurm_node_is_sick(node) || is_drained_for(node, COD_REASON_MARK COD_YIELD_MARK);
}

/* A member that counts, with what belongs to it. */
struct patient {
	const struct cod_member *member;
	const struct cod_slurm_node *node;
	const struct cod_group *group;
	size_t group_index;
};

/* One that an admin has closed is theirs to look after. */
static bool find_patient(const struct cod_world *world, const struct cod_member *member, struct patient *ret)
{
	if (member->state != COD_MEMBER_ACTIVE && !member->replacing)
		return false;
	if (member->phase != COD_PHASE_RUNNING)
		return false;

	*ret = (struct patient){ .member = member, .node = cod_view_find(&world->view, member->name) };
	ret->group = cod_groups_find(&world->spec->groups, member->group);
	if (!ret->node || !ret->group)
		return false;

	ret->group_index = (size_t)(ret->group - world->spec->groups.items);
	return !cod_slurm_node_closed_by_admin(ret->node);
}

static void count(struct tally *tally, const struct patient *patient)
{
	enum cod_health_verdict verdict = patient->member->health.verdict;
	tally->nodes++;
	tally->healthy += verdict == COD_HEALTH_GOOD;
	tally->unheard += verdict == COD_HEALTH_UNKNOWN && cod_slurm_node_is_sick(patient->node);
	tally->failing[verdict]++;
}

static int64_t cap_of(const struct tally *tally)
{
	return (tally->nodes + 1) / 2;
}

static bool has_room(const struct tally *tally, enum cod_health_verdict verdict, bool is_drained_already)
{
	return tally->drained[verdict] + (is_drained_already ? 0 : tally->unheard) < cap_of(tally);
}

/* The head may start machines only if some group autoscales, and may give only those groups an identity. */
static bool has_rights(const struct cod_world *world, const struct cod_group *group)
{
	return cod_group_autoscales(group) || (cod_spec_autoscales(world->spec) && !group->identity);
}

static enum cod_remedy choose_remedy(const struct triage *self, const struct patient *patient, bool is_widespread)
{
	const struct cod_member *member = patient->member;
	if (member->replacing)
		return COD_REMEDY_REPLACE;

	/* With no node that reaches its mounts, it is the server that has failed. */
	bool blames_server = member->health.verdict == COD_HEALTH_MOUNT && self->cluster.healthy == 0;
	if (is_widespread || blames_server || member->health.verdict == COD_HEALTH_HOST_DISK)
		return COD_REMEDY_ELSEWHERE;
	if (member->existing || patient->group->is_external)
		return COD_REMEDY_BY_HAND;
	if (!has_rights(self->world, patient->group))
		return COD_REMEDY_COMMAND;

	const struct tally *tally = &self->groups[patient->group_index];
	int64_t in_a_row = self->world->growth[patient->group_index].replacements + tally->replacements;
	return in_a_row < cod_max(COD_REPLACEMENTS_MIN, tally->nodes / 10) ? COD_REMEDY_REPLACE : COD_REMEDY_USED_UP;
}

static bool is_ripe(const struct cod_world *world, const struct patient *patient)
{
	const struct cod_member *member = patient->member;
	const struct cod_slurm_node *node = patient->node;
	if (member->replacing || world->paused || !cod_slurm_node_is_sick(node))
		return false;
	if (node->flags & (COD_SLURM_NODE_BUSY | COD_SLURM_NODE_RESERVED))
		return false;

	const struct cod_listed *machine = cod_listing_find(&world->listing, member->instance);
	int64_t idle_ms = world->now - cod_max(node->busy_at, member->sick_at);
	return machine && !machine->terminating &&
	       idle_ms >= COD_SICK_INTERVALS * cod_health_interval_ms(patient->group);
}

static void treat(struct triage *self, const struct patient *patient, struct cod_sick_node *ret)
{
	const struct cod_member *member = patient->member;
	enum cod_health_verdict verdict = member->health.verdict;
	struct tally *group = &self->groups[patient->group_index];
	struct tally *cluster = &self->cluster;
	snprintf(ret->name, sizeof(ret->name), "%s", member->name);
	snprintf(ret->reason, sizeof(ret->reason), COD_SICK_MARK "%s", member->health.reason);
	ret->group = patient->group;
	ret->is_confirmed = self->world->now - member->sick_at >= cod_health_interval_ms(patient->group);
	ret->is_widespread = group->failing[verdict] > cap_of(group) || cluster->failing[verdict] > cap_of(cluster);
	ret->remedy = choose_remedy(self, patient, ret->is_widespread);

	bool was_drained = cod_slurm_node_is_sick(patient->node);
	ret->is_drained = has_room(group, verdict, was_drained) && has_room(cluster, verdict, was_drained);
	if (!ret->is_drained)
		return;

	group->drained[verdict]++;
	cluster->drained[verdict]++;
	struct cod_member_care *care = cod_care_of(self->planner, member);
	care->drain_reason = ret->reason;
	if (ret->remedy != COD_REMEDY_REPLACE || !is_ripe(self->world, patient))
		return;

	group->replacements++;
	care->is_replaced = true;
	cod_plan_for(self->planner, COD_ACTION_REPLACE, member, member->health.reason);
}

/* Those that are drained already come first, so that the cap does not swap them for others. */
static void treat_all(struct triage *self, bool drained_ones)
{
	struct cod_sick_nodes *sick = &self->planner->plan->sick;
	cod_each (member, self->world->members) {
		struct patient patient;
		if (!cod_health_is_bad(&member->health) || !find_patient(self->world, member, &patient))
			continue;
		if (cod_slurm_node_is_sick(patient.node) == drained_ones)
			treat(self, &patient, &sick->items[sick->count++]);
	}
}

/* After the head's restart, no member's health is known until its next heartbeat. */
static bool may_be_sick_unheard(const struct cod_world *world, const struct cod_member *member)
{
	if (member->health.verdict != COD_HEALTH_UNKNOWN || !cod_member_is_present(member))
		return false;

	const struct cod_slurm_node *node = cod_view_find(&world->view, member->name);
	return member->heard_at <= member->changed_at || (node && cod_slurm_node_is_sick(node));
}

void cod_plan_health(struct cod_planner *planner)
{
	const struct cod_world *world = planner->world;
	struct cod_sick_nodes *sick = &planner->plan->sick;
	size_t sick_count = 0;
	sick->is_complete = true;
	cod_each (member, world->members) {
		sick_count += cod_health_is_bad(&member->health);
		sick->is_complete &= !may_be_sick_unheard(world, member);
	}
	if (sick_count == 0)
		return;

	cod_autofree struct triage *self = cod_new(1, sizeof(*self) + world->spec->groups.count * sizeof(struct tally));
	self->planner = planner;
	self->world = world;
	cod_each (member, world->members) {
		struct patient patient;
		if (!find_patient(world, member, &patient))
			continue;
		count(&self->cluster, &patient);
		count(&self->groups[patient.group_index], &patient);
	}

	/* The list never grows, as actions point into it. */
	sick->items = cod_new(sick_count, sizeof(*sick->items));
	treat_all(self, true);
	treat_all(self, false);
}

/* Slurm is not given every character, and a new figure is not worth a call, so only the letters count. */
static bool says_the_same(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (*a && !isalpha((unsigned char)*a))
			a++;
		while (*b && !isalpha((unsigned char)*b))
			b++;
		if (!*a || *a != *b)
			return *a == *b;
	}
}

static const char *reason_to_keep_out(const struct cod_planner *self, const struct cod_member *member)
{
	const char *sickness = cod_care_of(self, member)->drain_reason;
	if (sickness || member->health.owner == COD_OWNER_AWAY)
		return sickness;
	return member->health.owner == COD_OWNER_PRESENT ? COD_YIELD_MARK "someone is at it"
	                                                 : COD_YIELD_MARK "its own load is high";
}

bool cod_plan_keeping_out(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	const char *reason = reason_to_keep_out(self, member);
	if (!reason) {
		/* Only a running node is judged, so until then the drain stays as it is. */
		bool is_judged = member->health.verdict != COD_HEALTH_UNKNOWN && member->phase == COD_PHASE_RUNNING;
		return !is_judged && cod_slurm_node_is_kept_out(node);
	}

	bool is_open = !(node->flags & COD_SLURM_NODE_CLOSED);
	const char *own_reason = node->flags & COD_SLURM_NODE_DRAIN ? cod_after(node->reason, COD_REASON_MARK) : NULL;
	bool is_outdated = own_reason && !says_the_same(own_reason, reason);
	bool can_drain = !(node->flags & COD_SLURM_NODE_UNTAKEN) && !cod_use_of(self, node)->deleted;
	if (can_drain && (is_open || is_outdated))
		cod_plan_for(self, COD_ACTION_DRAIN, member, reason);
	return true;
}
