/* Keeps each member's record in step with the member. */
#include "cluster/spec.h"
#include "head/plan/planner.h"

#define HEARTBEATS_TO_PROVE_ADDRESS 2
/* Slurm blames the node for a launch that it has itself sent twice. */
#define DUPLICATE_JOB "Duplicate jobid"
#define SWITCHED_OFF "switched off or out of reach"

/* A record's shape cannot be changed, only made anew; and never while a job holds it. */
static void plan_reshape(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record)
{
	bool drained = record->flags & COD_SLURM_NODE_DRAIN, busy = record->flags & COD_SLURM_NODE_BUSY;
	/* A job may be about to claim a spare record, so a machine that joins takes it as it is. */
	bool is_spare = (record->flags & COD_SLURM_NODE_UNTAKEN) &&
	                cod_group_autoscales(cod_spec_group(self->world->spec, member->group));
	if (!busy && (drained || (member->admission == 0 && !is_spare)))
		cod_plan_deletion(self, record);
	else if (member->admission == 0)
		cod_plan_for(self, COD_ACTION_ADMIT, member, NULL);
	else if (!drained && !(record->flags & COD_SLURM_NODE_UNTAKEN)) /* a drain would kill an srun that waits on it */
		cod_plan_for(self, COD_ACTION_DRAIN, member,
		             cod_shape_falls_short(&member->shape, &record->shape)
		                     ? "the machine is smaller than its record"
		                     : "the record is to get the machine's size");
}

static void plan_unprepared(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record)
{
	if (!record || member->phase == COD_PHASE_PREPARING)
		return;
	/* Setting a drained record down would overwrite the reason for the drain. */
	if (record->flags & COD_SLURM_NODE_CLOSED)
		return;
	if (member->phase == COD_PHASE_FAILED && !(record->flags & COD_SLURM_NODE_UNTAKEN)) /* its jobs can run on */
		cod_plan_for(self, COD_ACTION_DRAIN, member, "a change failed here");
	else
		cod_plan_for(self, COD_ACTION_DOWN, member,
		             member->phase == COD_PHASE_FAILED ? "machine failed to boot" : "rebooting");
}

static void plan_prepared(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record)
{
	bool fits = cod_shape_suits(&record->shape, &member->shape) && (record->flags & COD_SLURM_NODE_CLOUD);
	bool drained = record->flags & COD_SLURM_NODE_DRAIN, drained_by_cod = drained && cod_record_closed_by_cod(record);
	/* Deleting the record would lift another's drain, so the wrong shape stays as long as that does. */
	bool must_stay = (drained && !drained_by_cod) || (record->flags & COD_SLURM_NODE_PINNED);
	bool untaken = record->flags & COD_SLURM_NODE_UNTAKEN;
	/* A slurmctld that crashes can forget a registration, and slurmd does not notice. */
	bool overdue = untaken && member->admission > 0 &&
	               (!member->expected || self->world->now - member->changed_at > COD_READMISSION_MS);
	if (!untaken && member->expected)
		cod_plan_for(self, COD_ACTION_CONFIRM, member, NULL);
	self->plan->awaits_slurm |= untaken;
	if (record->flags & COD_SLURM_NODE_POWERING_DOWN)
		return; /* Slurm would ignore a slurmd now */
	if (!fits && !must_stay && !overdue)
		plan_reshape(self, member, record);
	else if (member->admission == 0 || overdue)
		cod_plan_for(self, COD_ACTION_ADMIT, member, NULL);

	bool is_drain_done = !member->needs_drain && (fits || must_stay) && drained_by_cod;
	bool is_drain_from_crash = drained && cod_after(record->reason, DUPLICATE_JOB);
	if (member->needs_drain && !drained && !untaken)
		cod_plan_for(self, COD_ACTION_DRAIN, member, "a mount changes once its jobs have ended");
	else if (is_drain_done || is_drain_from_crash)
		cod_plan_for(self, COD_ACTION_UNDRAIN, member, NULL);
	self->plan->awaits_slurm |= member->needs_drain && !(record->flags & COD_SLURM_NODE_BUSY);
}

static bool is_unopened(const struct cod_planner *self, const struct cod_member *member,
                        const struct cod_slurm_node *record)
{
	return cod_record_is_unopened(record) && cod_group_autoscales(cod_spec_group(self->world->spec, member->group));
}

/* Slurm would take many minutes to notice that they are gone. True if there is anything to do about it. */
static bool plan_lost_jobs(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record)
{
	if (!member->lost_jobs || !record || (record->flags & COD_SLURM_NODE_UNTAKEN))
		return false;
	if (!(record->flags & COD_SLURM_NODE_CLOSED) ||
	    ((record->flags & COD_SLURM_NODE_BUSY) && cod_record_closed_by_cod(record)))
		cod_plan_for(self, COD_ACTION_DOWN, member, "rebooting");
	else if (record->flags & COD_SLURM_NODE_ALLOCATED) /* setting it down would overwrite the reason for the drain */
		cod_plan_for(self, COD_ACTION_EVICT, member, NULL);
	else
		return false;
	return true;
}

static void plan_active(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record)
{
	if (plan_lost_jobs(self, member, record))
		return;
	if (record && is_unopened(self, member, record))
		cod_plan_add(self, COD_ACTION_OPEN, record->name, NULL)->group = member->group;
	/* With no record before the machine is prepared, no job can be placed on one that then fails. */
	else if (member->phase != COD_PHASE_PREPARED && member->phase != COD_PHASE_RUNNING)
		plan_unprepared(self, member, record);
	else if (record)
		plan_prepared(self, member, record);
	else
		cod_plan_for(self, COD_ACTION_CREATE, member, NULL);
}

/* The head has released the member, or its cloud is taking it back. */
static void plan_departing(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record,
                           bool terminating)
{
	if (!record)
		return;
	bool doomed = member->standing == COD_INTERRUPTED, busy = record->flags & COD_SLURM_NODE_BUSY;
	if (busy && (record->flags & COD_SLURM_NODE_UNTAKEN))
		cod_plan_for(self, COD_ACTION_DOWN, member, "machine did not come up");
	else if (!doomed && !terminating && (busy || cod_record_closed_by_admin(record)))
		cod_plan_for(self, COD_ACTION_REINSTATE, member, NULL);
	else if (!(record->flags & COD_SLURM_NODE_DRAIN))
		cod_plan_for(self, COD_ACTION_DRAIN, member, doomed ? "the cloud is taking it back" : "being removed");
	else if (doomed && (record->flags & COD_SLURM_NODE_ALLOCATED))
		cod_plan_for(self, COD_ACTION_EVICT, member, NULL);
	self->plan->awaits_slurm |= busy;
}

/* A job that has claimed its record still gets it, before it is drained. True if that is what is to happen. */
static bool plan_outdated(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record)
{
	if (!record || !(record->flags & COD_SLURM_NODE_ALLOCATED) ||
	    (member->admission > 0 && !(record->flags & COD_SLURM_NODE_UNTAKEN)))
		return false;
	if (member->admission == 0 && member->phase == COD_PHASE_PREPARED)
		cod_plan_for(self, COD_ACTION_ADMIT, member, NULL);
	self->plan->awaits_slurm = true;
	return true;
}

static void plan_off(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record)
{
	if (!record)
		cod_plan_for(self, COD_ACTION_CREATE, member, NULL);
	else if (cod_record_closed_by_admin(record) && (record->flags & COD_SLURM_NODE_ALLOCATED))
		cod_plan_for(self, COD_ACTION_EVICT, member, NULL);
	else if (!cod_record_closed_by_admin(record) &&
	         !((record->flags & COD_SLURM_NODE_DOWN) && cod_equal(record->reason, COD_REASON_MARK SWITCHED_OFF)))
		cod_plan_for(self, COD_ACTION_PARK, member, SWITCHED_OFF);
}

static int64_t lease_of(const struct cod_world *world, const struct cod_member *member)
{
	return cod_max(cod_json_integer(world->spec, "lease") * COD_SECOND,
	               member->phase == COD_PHASE_REBOOTING ? COD_REBOOT_MS : 0);
}

static void plan_present(struct cod_planner *self, const struct cod_member *member, const struct cod_slurm_node *record,
                         bool held_back)
{
	const struct cod_listed *machine = cod_listing_find(&self->world->listing, member->instance);
	bool terminating = machine && machine->terminating;
	if (member->standing == COD_RELEASED || member->standing == COD_INTERRUPTED ||
	    (terminating && member->standing == COD_OUTDATED))
		plan_departing(self, member, record, terminating);
	else if (terminating) /* it joined again while its removal was under way */
		cod_plan_for(self, COD_ACTION_RELEASE, member, NULL);
	else if (member->standing == COD_ACTIVE && !held_back)
		plan_active(self, member, record);
	else if (member->standing == COD_ACTIVE)
		self->plan->awaits_slurm = true;
	else if (plan_lost_jobs(self, member, record) ||
	         (member->standing == COD_OUTDATED && plan_outdated(self, member, record)))
		return;
	else if (member->standing == COD_RETIRING && self->world->now - member->changed_at > COD_RETIREMENT_MS)
		cod_plan_for(self, COD_ACTION_REINSTATE, member, NULL);
	else if (record && !(record->flags & (COD_SLURM_NODE_DRAIN | COD_SLURM_NODE_POWERING_UP)))
		cod_plan_for(self, COD_ACTION_DRAIN, member, "being removed");
}

static bool awaits_admission(const struct cod_member *member)
{
	return member->standing == COD_ACTIVE && member->admission == 0;
}

/* By address: when the latest member that has no slurmd yet joined from there. */
static json_t *find_newcomers(const struct cod_members *members)
{
	json_t *joined_at = json_object();
	for (const struct cod_member *member = members->items; member < members->items + members->count; member++)
		if (awaits_admission(member) && *member->address &&
		    member->changed_at > cod_json_integer(joined_at, member->address))
			cod_json_set_integer(joined_at, member->address, member->changed_at);
	return joined_at;
}

/*
 * A dead machine's address can pass to a new one. What Slurm sent to the old record would then reach the new slurmd,
 * so that waits until the old member has either been heard again or lost its record.
 */
static bool is_superseded(const struct cod_member *member, const struct cod_slurm_node *record, const json_t *newcomers)
{
	const json_t *joined_at = json_object_get(newcomers, member->address);
	return joined_at && record &&
	       !(awaits_admission(member) && member->changed_at == json_integer_value(joined_at)) &&
	       (member->standing == COD_GONE || member->heard_at <= json_integer_value(joined_at));
}

void cod_plan_members(struct cod_planner *self)
{
	const struct cod_world *world = self->world;
	const struct cod_member *first = world->members.items, *end = first + world->members.count;
	json_auto_t *newcomers = find_newcomers(&world->members), *contested = json_object();
	for (const struct cod_member *member = first; json_object_size(newcomers) > 0 && member < end; member++)
		if (is_superseded(member, cod_view_find(&world->view, member->name), newcomers))
			json_object_set_new(contested, member->address, json_true());

	for (const struct cod_member *member = first; member < end; member++) {
		const struct cod_slurm_node *record = cod_view_find(&world->view, member->name);
		int64_t silence = world->now - member->heard_at;
		if (record)
			cod_use_of(self, record)->accounted_for = true;
		if (member->standing == COD_GONE && record &&
		    !((record->flags & COD_SLURM_NODE_PINNED) && cod_record_is_vacated(record)))
			cod_plan_deletion(self, record);
		else if (member->standing == COD_GONE)
			cod_plan_for(self, COD_ACTION_FORGET, member, NULL);
		else if (member->standing == COD_OFF)
			plan_off(self, member, record);
		else if (silence > lease_of(world, member))
			cod_plan_for(self, COD_ACTION_EXPIRE, member, "it was silent for longer than its lease");
		else if (silence > HEARTBEATS_TO_PROVE_ADDRESS * world->heartbeat_ms &&
		         is_superseded(member, record, newcomers))
			cod_plan_for(self, COD_ACTION_EXPIRE, member, "another machine has its address");
		else
			plan_present(self, member, record,
			             awaits_admission(member) && json_object_get(contested, member->address));
	}
}
