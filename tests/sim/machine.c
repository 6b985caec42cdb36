/* A machine's firstboot, and the registrar's part in its conversation. */
#include "tests/sim/sim.h"

#define REPORT_MS (4 * COD_SECOND)
#define NOTICE_MS (10 * COD_SECOND)

static struct cod_error err;

static bool can_call(const struct machine *machine)
{
	return sim.head_is_up && machine->powered && sim.now >= machine->cut_off_until;
}

static bool find_member(const struct machine *machine, struct cod_member *ret)
{
	return cod_roster_find(sim.head.roster, COD_BY_INSTANCE, machine->instance, ret, &err) &&
	       ret->state != COD_MEMBER_GONE;
}

void machine_boot(struct machine *machine)
{
	machine->powered = machine->just_booted = true;
	slurm_lose_jobs(machine);
	machine->joined = machine->has_slurmd = machine->in_contact = false;
	machine->ready_at = sim.now + pick(5) * COD_SECOND;
	if (mishap(5))
		machine->shape = (struct cod_shape){ 1, 1 + (int)pick(4), 1, 500 + 250 * pick(5), 0, "" };
	trace("%s boots", machine->instance);
}

void machine_shut_down(struct machine *machine, bool cleanly)
{
	struct cod_member member;
	trace("%s goes off", machine->instance);
	if (cleanly && can_call(machine) && find_member(machine, &member))
		cod_roster_set_state(sim.head.roster, &member, COD_MEMBER_GONE, &err);
	machine->powered = machine->has_slurmd = machine->in_contact = false;
}

static void join(struct machine *machine)
{
	struct cod_member known, member = { .group = GROUP, .shape = machine->shape };
	strcpy(member.instance, machine->instance);
	strcpy(member.address, machine->address);
	strcpy(member.name, machine->name);
	bool resumed = find_member(machine, &known);
	member.lost_jobs = machine->just_booted || !resumed;
	bool is_checked = !sim.is_fixed && !(resumed && known.state == COD_MEMBER_ACTIVE);
	if (is_checked && !cod_instance_cache_check_joiner(sim.head.instance_cache, &member, sim.now, &err)) {
		cod_group_calls_list(NULL);
		return;
	}
	cod_outcome_offer_name(&sim.outcome, sim.head.roster, &member);
	expect(cod_roster_join(sim.head.roster, &member, "", &err), "the roster takes a join");
	trace("%s joins as %s", machine->instance, member.name);
	strcpy(machine->name, member.name);
	machine->joined = true;
	machine->joined_at = sim.now;
	machine->just_booted = false;
	if (!resumed)
		slurm_lose_jobs(machine);
	machine->phase = COD_PHASE_PREPARING;
	machine->admission = 0;
	machine->ready_at = sim.now + pick(3) * COD_SECOND;
}

/* Once it is calm, every machine recovers. */
static void report_health(struct machine *machine, const struct cod_member *member)
{
	if (sim.has_sickness && mishap(15)) {
		machine->is_sick = !machine->is_sick;
		trace("%s %s", machine->instance, machine->is_sick ? "falls sick" : "recovers");
	}
	machine->is_sick &= !sim.calm;

	struct cod_health health = { .verdict = COD_HEALTH_GOOD };
	if (machine->is_sick)
		cod_health_fail(&health, COD_HEALTH_SCRIPT, "it is worn out");
	if (health.verdict != member->health.verdict)
		cod_roster_set_health(sim.head.roster, member, &health, &err);
}

static void heartbeat(struct machine *machine)
{
	struct cod_member member;
	if (!find_member(machine, &member)) {
		machine->joined = machine->has_slurmd = false;
		return;
	}
	if (machine->phase == COD_PHASE_PREPARING && sim.now >= machine->ready_at)
		machine->phase = machine->health == FAILS_TO_PREPARE ? COD_PHASE_FAILED : COD_PHASE_PREPARED;
	if (machine->phase == COD_PHASE_FAILED && member.phase != COD_PHASE_FAILED)
		cod_instance_cache_boot_failed(sim.head.instance_cache, machine->instance, "its hook failed");
	if (member.admission != machine->admission && member.admission > 0 && machine->phase != COD_PHASE_FAILED) {
		trace("%s starts slurmd as %s", machine->instance, machine->name);
		machine->admission = member.admission;
		machine->phase = COD_PHASE_RUNNING;
		machine->has_slurmd = true;
		slurm_register(machine);
	}
	cod_roster_heard(sim.head.roster, &member, machine->phase, &(struct cod_node_report){ 0 }, &err);
	if (machine->has_slurmd)
		report_health(machine, &member);
	if (machine->reclaimed_at && !machine->has_notice)
		machine->has_notice = cod_roster_set_state(sim.head.roster, &member, COD_MEMBER_INTERRUPTED, &err);
	if (machine->has_slurmd && sim.now - machine->reported_at >= REPORT_MS) {
		queue_report(machine, &member);
		machine->reported_at = sim.now;
	}
	machine->in_contact = true;
}

void machine_tick(struct machine *machine)
{
	machine->in_contact = false;
	if (machine->exists && machine->reclaimed_at && sim.now >= machine->reclaimed_at) {
		machine_shut_down(machine, false);
		machine->exists = false;
	}
	if (machine->powered && !machine->reclaimed_at && mishap(400))
		machine->reclaimed_at = sim.now + NOTICE_MS;
	if (!can_call(machine) || machine->health == NEVER_JOINS)
		return;
	if (!machine->joined && sim.now >= machine->ready_at)
		join(machine);
	if (machine->joined)
		heartbeat(machine);
}
