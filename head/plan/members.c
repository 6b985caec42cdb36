/* Keeps each member's Slurm node in step with the member. */
#include "common/map.h"
#include "head/plan/planner.h"

#define HEARTBEATS_TO_PROVE_ADDRESS 2
/* Slurm blames the node for a launch that it has itself sent twice. */
#define DUPLICATE_JOB "Duplicate jobid"
#define SWITCHED_OFF "switched off or out of reach"

static const char *reason_to_reshape(const struct cod_member *member, const struct cod_slurm_node *node)
{
	if (cod_shape_falls_short(&member->shape, &node->shape))
		return "the machine is smaller than its Slurm node";
	if (node->flags & COD_SLURM_NODE_STALE)
		return "the node needs the group's new GRES";
	return "the node needs the machine's real size";
}

/* A Slurm node's shape cannot be changed, only made anew; and never while a job holds it. */
static void plan_reshape(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	bool drained = node->flags & COD_SLURM_NODE_DRAIN;
	bool busy = node->flags & COD_SLURM_NODE_BUSY;
	/* A job may be about to claim a spare node, so a machine that joins takes it as it is. */
	bool is_spare = (node->flags & COD_SLURM_NODE_UNTAKEN) && cod_world_autoscales(self->world, member->group);

	if (!busy && (drained || (member->admission == 0 && !is_spare)))
		cod_plan_deletion(self, node);
	else if (member->admission == 0)
		cod_plan_for(self, COD_ACTION_ADMIT, member, NULL);
	else if (!drained && !(node->flags & COD_SLURM_NODE_UNTAKEN)) /* a drain would kill an srun that waits on it */
		cod_plan_for(self, COD_ACTION_DRAIN, member, reason_to_reshape(member, node));
}

static void plan_unprepared(struct cod_planner *self, const struct cod_member *member,
                            const struct cod_slurm_node *node)
{
	if (!node || member->phase == COD_PHASE_PREPARING)
		return;
	/* Setting a drained Slurm node down would overwrite the reason for the drain. */
	if (node->flags & COD_SLURM_NODE_CLOSED)
		return;
	if (member->phase == COD_PHASE_FAILED && !(node->flags & COD_SLURM_NODE_UNTAKEN)) /* its jobs can run on */
		cod_plan_for(self, COD_ACTION_DRAIN, member, "an update failed on this node");
	else
		cod_plan_for(self, COD_ACTION_DOWN, member,
		             member->phase == COD_PHASE_FAILED ? "machine failed to boot" : "rebooting");
}

static void plan_prepared(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	bool fits = cod_shape_suits(&node->shape, &member->shape) && (node->flags & COD_SLURM_NODE_CLOUD) &&
	            !(node->flags & COD_SLURM_NODE_STALE);
	bool drained = node->flags & COD_SLURM_NODE_DRAIN;
	bool drained_by_cod = drained && cod_slurm_node_closed_by_cod(node);
	/* Deleting the Slurm node would lift another's drain, so the wrong shape stays as long as that does. */
	bool must_stay = (drained && !drained_by_cod) || (node->flags & COD_SLURM_NODE_PINNED);
	bool untaken = node->flags & COD_SLURM_NODE_UNTAKEN;
	/* A slurmctld that crashes can forget a registration, and slurmd does not notice. */
	bool overdue = untaken && member->admission > 0 &&
	               (!member->expected || self->world->now - member->changed_at > COD_READMISSION_MS);

	if (!untaken && member->expected)
		cod_plan_for(self, COD_ACTION_CONFIRM, member, NULL);
	self->plan->awaits_slurm |= untaken;
	if (node->flags & COD_SLURM_NODE_POWERING_DOWN)
		return; /* Slurm would ignore a slurmd now */

	if (!fits && !must_stay && !overdue)
		plan_reshape(self, member, node);
	else if (member->admission == 0 || overdue)
		cod_plan_for(self, COD_ACTION_ADMIT, member, NULL);

	bool is_kept_out = cod_plan_keeping_out(self, member, node);
	bool is_drain_done = !member->needs_drain && (fits || must_stay) && drained_by_cod;
	bool is_drain_from_crash = drained && cod_after(node->reason, DUPLICATE_JOB);
	bool lacks_own_drain = !is_kept_out && (!drained || cod_slurm_node_is_kept_out(node));
	if (member->needs_drain && lacks_own_drain && !untaken)
		cod_plan_for(self, COD_ACTION_DRAIN, member, "a mount changes once its jobs have ended");
	else if ((is_drain_done && !is_kept_out) || is_drain_from_crash)
		cod_plan_for(self, COD_ACTION_UNDRAIN, member, NULL);
	self->plan->awaits_slurm |= member->needs_drain && !(node->flags & COD_SLURM_NODE_BUSY);
}

static bool is_unopened(const struct cod_planner *self, const struct cod_member *member,
                        const struct cod_slurm_node *node)
{
	return cod_slurm_node_is_unopened(node) && cod_world_autoscales(self->world, member->group);
}

/* Slurm would take many minutes to notice that they are gone. True if there is anything to do about it. */
static bool plan_lost_jobs(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	if (!member->lost_jobs || !node || (node->flags & COD_SLURM_NODE_UNTAKEN))
		return false;

	if (!(node->flags & COD_SLURM_NODE_CLOSED) ||
	    ((node->flags & COD_SLURM_NODE_BUSY) && cod_slurm_node_closed_by_cod(node)))
		cod_plan_for(self, COD_ACTION_DOWN, member, "rebooting");
	else if (node->flags & COD_SLURM_NODE_ALLOCATED) /* setting it down would overwrite the reason for the drain */
		cod_plan_for(self, COD_ACTION_EVICT, member, NULL);
	else
		return false;
	return true;
}

static void plan_active(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	if (plan_lost_jobs(self, member, node))
		return;

	if (node && is_unopened(self, member, node))
		cod_plan_add(self, COD_ACTION_OPEN, node->name, NULL)->group = member->group;
	/* With no Slurm node before the machine is prepared, no job can be placed on one that then fails. */
	else if (member->phase != COD_PHASE_PREPARED && member->phase != COD_PHASE_RUNNING)
		plan_unprepared(self, member, node);
	else if (node)
		plan_prepared(self, member, node);
	else
		cod_plan_for(self, COD_ACTION_CREATE, member, NULL);
}

/* The head has released the member, or its cloud is taking it back. */
static void plan_departing(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node,
                           bool terminating)
{
	if (!node)
		return;

	bool interrupted = member->state == COD_MEMBER_INTERRUPTED;
	bool busy = node->flags & COD_SLURM_NODE_BUSY;
	if (busy && (node->flags & COD_SLURM_NODE_UNTAKEN))
		cod_plan_for(self, COD_ACTION_DOWN, member, "machine did not come up");
	else if (!interrupted && !terminating && (busy || cod_slurm_node_closed_by_admin(node)))
		cod_plan_for(self, COD_ACTION_REINSTATE, member, NULL);
	else if (!(node->flags & COD_SLURM_NODE_DRAIN))
		cod_plan_for(self, COD_ACTION_DRAIN, member,
		             interrupted ? "the cloud is reclaiming it" : "being removed");
	else if (interrupted && (node->flags & COD_SLURM_NODE_ALLOCATED))
		cod_plan_for(self, COD_ACTION_EVICT, member, NULL);
	self->plan->awaits_slurm |= busy;
}

/* A job that has claimed its Slurm node still gets it, before it is drained. True if that is what is to happen. */
static bool plan_outdated(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	if (!node || !(node->flags & COD_SLURM_NODE_ALLOCATED) ||
	    (member->admission > 0 && !(node->flags & COD_SLURM_NODE_UNTAKEN)))
		return false;
	if (member->admission == 0 && member->phase == COD_PHASE_PREPARED)
		cod_plan_for(self, COD_ACTION_ADMIT, member, NULL);
	self->plan->awaits_slurm = true;
	return true;
}

static void plan_off(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	if (!node)
		cod_plan_for(self, COD_ACTION_CREATE, member, NULL);
	else if (cod_slurm_node_closed_by_admin(node) && (node->flags & COD_SLURM_NODE_ALLOCATED))
		cod_plan_for(self, COD_ACTION_EVICT, member, NULL);
	else if (!cod_slurm_node_closed_by_admin(node) &&
	         !((node->flags & COD_SLURM_NODE_DOWN) && cod_equal(node->reason, COD_REASON_MARK SWITCHED_OFF)))
		cod_plan_for(self, COD_ACTION_PARK, member, SWITCHED_OFF);
}

static int64_t lease_of(const struct cod_world *world, const struct cod_member *member)
{
	return cod_max(world->spec->lease_s * COD_SECOND, member->phase == COD_PHASE_REBOOTING ? COD_REBOOT_MS : 0);
}

/* The launcher is to remove the member, once it is drained. */
static void plan_leaving(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	if (plan_lost_jobs(self, member, node))
		return;

	if (member->state == COD_MEMBER_RETIRING && self->world->now - member->changed_at > COD_RETIREMENT_MS) {
		cod_plan_for(self, COD_ACTION_REINSTATE, member, NULL);
		return;
	}
	if (!node)
		return;

	bool needs_drain = !(node->flags & (COD_SLURM_NODE_DRAIN | COD_SLURM_NODE_POWERING_UP));
	bool must_evict = member->evicting && (node->flags & COD_SLURM_NODE_ALLOCATED);
	bool is_emptying = member->evicting || !(node->flags & COD_SLURM_NODE_ALLOCATED);
	self->plan->awaits_slurm |= is_emptying && (node->flags & COD_SLURM_NODE_BUSY);
	if (!must_evict && member->state == COD_MEMBER_OUTDATED && plan_outdated(self, member, node))
		return;

	if (needs_drain)
		cod_plan_for(self, COD_ACTION_DRAIN, member, "being removed");
	else if (must_evict)
		cod_plan_for(self, COD_ACTION_EVICT, member, NULL);
}

static void plan_present(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node,
                         bool held_back)
{
	const struct cod_listed *machine = cod_listing_find(&self->world->listing, member->instance);
	bool terminating = machine && machine->terminating;

	if (member->state == COD_MEMBER_RELEASED || member->state == COD_MEMBER_INTERRUPTED ||
	    (terminating && member->state == COD_MEMBER_OUTDATED))
		plan_departing(self, member, node, terminating);
	else if (terminating) /* it joined again while its removal was under way */
		cod_plan_for(self, COD_ACTION_RELEASE, member, NULL);
	else if (member->state != COD_MEMBER_ACTIVE)
		plan_leaving(self, member, node);
	else if (held_back)
		self->plan->awaits_slurm = true;
	else
		plan_active(self, member, node);
}

static void plan_gone(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *node)
{
	bool is_kept_vacated = node && (node->flags & COD_SLURM_NODE_PINNED) && cod_slurm_node_is_vacated(node);
	if (node && !is_kept_vacated)
		cod_plan_deletion(self, node);
	else
		cod_plan_for(self, COD_ACTION_FORGET, member, NULL);
}

static bool awaits_admission(const struct cod_member *member)
{
	return member->state == COD_MEMBER_ACTIVE && member->admission == 0;
}

/* Gives, by address, the member that has joined from there last and has no slurmd yet. */
static void find_newcomers(const struct cod_members *members, struct cod_map *ret)
{
	cod_each (member, *members) {
		if (!awaits_admission(member) || !*member->address)
			continue;

		const struct cod_member *other = cod_map_get(ret, member->address);
		if (!other || member->changed_at > other->changed_at)
			cod_map_put(ret, member->address, member);
	}
}

/*
 * A dead machine's address can pass to a new one. What Slurm sent to the old Slurm node would then reach the new
 * slurmd, so that waits until the old member has either been heard again or lost its Slurm node.
 */
static bool is_superseded(const struct cod_member *member, const struct cod_slurm_node *node,
                          const struct cod_map *newcomers)
{
	const struct cod_member *newcomer = cod_map_get(newcomers, member->address);
	if (!newcomer || !node)
		return false;
	if (awaits_admission(member) && member->changed_at == newcomer->changed_at)
		return false;

	return member->state == COD_MEMBER_GONE || member->heard_at <= newcomer->changed_at;
}

void cod_plan_members(struct cod_planner *self)
{
	const struct cod_world *world = self->world;
	cod_automap struct cod_map newcomers = { 0 };
	find_newcomers(&world->members, &newcomers);

	cod_automap struct cod_map contested = { 0 };
	cod_each (member, world->members)
		if (newcomers.count > 0 && is_superseded(member, cod_view_find(&world->view, member->name), &newcomers))
			cod_map_put(&contested, member->address, member);

	cod_each (member, world->members) {
		const struct cod_slurm_node *node = cod_view_find(&world->view, member->name);
		if (node)
			cod_use_of(self, node)->accounted_for = true;

		int64_t silence = world->now - member->heard_at;
		if (member->state == COD_MEMBER_GONE)
			plan_gone(self, member, node);
		else if (member->state == COD_MEMBER_OFF)
			plan_off(self, member, node);
		else if (silence > lease_of(world, member))
			cod_plan_for(self, COD_ACTION_EXPIRE, member, "it did not answer for longer than its lease");
		else if (silence > HEARTBEATS_TO_PROVE_ADDRESS * world->heartbeat_ms &&
		         is_superseded(member, node, &newcomers))
			cod_plan_for(self, COD_ACTION_EXPIRE, member, "another machine has its address");
		else
			plan_present(self, member, node,
			             awaits_admission(member) && cod_map_get(&contested, member->address));
	}
}
