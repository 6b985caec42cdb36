/*
 * A person who scales and updates a fixed group, and the launcher that does it for them. The launcher can be killed at
 * any step. The head's side, and what an update stores, are the real code.
 */
#include "cluster/pending_update.h"
#include "head/drain.h"
#include "tests/sim/sim.h"

#define ANSWER_WITHIN_MS (20 * COD_SECOND)

static struct {
	enum {
		IDLE,
		RESIZING,
		EVICTING,
		REMOVING
	} step;
	struct cod_resize_request request;
	struct cod_resize_reply reply;
	int64_t asked_at, awaited_pass, answered_at, due_at;
	bool guard_must_act;

	bool has_update;
	struct cod_pending_update update; /* as it is stored */
} launcher;

static struct cod_error err;

static struct cod_group *group(void)
{
	return cod_spec_group(sim.spec, GROUP);
}

static bool is_updating(void)
{
	return launcher.request.busy_policy == COD_BUSY_WAIT;
}

static bool is_forced(void)
{
	return launcher.request.busy_policy == COD_BUSY_ALLOW;
}

static void end_command(bool has_succeeded)
{
	trace("the launcher %s", has_succeeded ? "is done" : "fails, or is killed");
	/* The guard can be lost too, and the head then calls the retirement off by itself. */
	launcher.guard_must_act |= !has_succeeded && !is_updating() && !mishap(20);
	launcher.step = IDLE;
	cod_resize_request_clear(&launcher.request);
	cod_resize_reply_clear(&launcher.reply);
}

static void call_off(void)
{
	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	expect(cod_roster_list(sim.head.roster, &members, &err), "the roster can be read");
	cod_each (member, members)
		if (member->state == COD_MEMBER_RETIRING)
			cod_roster_set_state(sim.head.roster, member, COD_MEMBER_ACTIVE, &err);
	launcher.guard_must_act = false;
}

static void begin_call(void)
{
	launcher.asked_at = ++sim.now;
	launcher.awaited_pass = 0;
}

static void grow(int64_t size)
{
	while ((int64_t)cloud_count_running() < size)
		cloud_start_machine();
}

static void remove_and_report(struct machine *machine)
{
	cloud_remove(machine);

	struct cod_member member;
	if (sim.head_is_up && cod_roster_find(sim.head.roster, COD_BY_INSTANCE, machine->instance, &member, &err))
		cod_roster_set_state(sim.head.roster, &member, COD_MEMBER_GONE, &err);
}

static void scale(int64_t size, bool force)
{
	trace("cod scale %lld%s", (long long)size, force ? " --force" : "");
	for (struct machine *machine = sim.machines; machine < sim.machines + sim.machine_count; machine++)
		if (machine->exists && !machine->powered)
			remove_and_report(machine);

	group()->nodes = size;
	if (size >= (int64_t)cloud_count_running()) {
		grow(size);
		return;
	}

	launcher.request.busy_policy = force ? COD_BUSY_ALLOW : COD_BUSY_REFUSE;
	cod_named_numbers_set(&launcher.request.shrink_to, GROUP, size);
	cloud_list(&launcher.request.machines);
	launcher.step = RESIZING;
	begin_call();
}

static void go_on_updating(void)
{
	cod_pending_update_request(&launcher.update, sim.spec, &launcher.request);
	cloud_list(&launcher.request.machines);
	launcher.step = RESIZING;
	begin_call();
}

static void update(int64_t size, bool replaces)
{
	trace("cod update to %lld nodes%s", (long long)size, replaces ? " of a new kind" : "");
	cod_auto(cod_diff, diff);
	cod_strings_add(&diff.resized, GROUP);
	if (replaces)
		cod_strings_add(&diff.replaced, GROUP);
	group()->nodes = size;
	cod_pending_update_add(&launcher.update, &diff);
	launcher.has_update = true;

	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	cloud_list(&machines);
	cod_pending_update_outdate(&launcher.update, &machines);
	for (struct machine *machine = sim.machines; machine < sim.machines + sim.machine_count; machine++)
		machine->is_outdated |= replaces && cod_machines_find(&machines, machine->instance);

	go_on_updating();
}

/* Once it is calm, the person removes the machines that will never work, and restores the group's size. */
static void tidy_up(void)
{
	for (struct machine *machine = sim.machines; machine < sim.machines + sim.machine_count; machine++)
		if (machine->exists && machine->health != SOUND)
			remove_and_report(machine);

	scale(sim.max, false);
}

static void begin_command(void)
{
	if (launcher.has_update && (sim.calm || pick(2)))
		go_on_updating();
	else if (sim.calm)
		tidy_up();
	else if (mishap(8))
		scale(pick(sim.max + 1), pick(3) == 0);
	else if (mishap(12))
		update(1 + pick(sim.max), pick(2));
}

static void finish_round_of_update(void)
{
	cod_each (size, launcher.reply.grow)
		grow(size->value);
	cod_pending_update_note_done(&launcher.update, &launcher.reply);
	if (launcher.reply.draining.count > 0)
		return;

	for (const struct machine *machine = sim.machines; machine < sim.machines + sim.machine_count; machine++)
		expect(!machine->exists || !machine->is_outdated, "an update replaces every outdated machine");
	cod_pending_update_clear(&launcher.update);
	launcher.has_update = false;
}

static void carry_out_actions(void)
{
	for (struct machine *machine = sim.machines; machine < sim.machines + sim.machine_count; machine++) {
		if (!machine->exists || !cod_strings_contain(&launcher.reply.remove, machine->instance))
			continue;

		/* The head cannot answer for a machine that has joined only after its answer. */
		bool was_vouched_for = !is_forced() && machine->joined_at < launcher.answered_at;
		expect(!was_vouched_for || !cloud_is_busy(machine), "no busy node is removed unforced");
		remove_and_report(machine);

		if (mishap(30)) {
			end_command(false);
			return;
		}
	}

	if (is_updating())
		finish_round_of_update();
	end_command(true);
}

static void begin_removing(void)
{
	launcher.step = REMOVING;
	launcher.answered_at = sim.now;
	launcher.due_at = sim.now + pick(3) * COD_SECOND;
}

static void take_reply(void)
{
	const struct cod_resize_reply *reply = &launcher.reply;
	trace("the head lists %zu to remove, and %zu that drain", reply->remove.count, reply->draining.count);

	if (is_updating()) {
		cod_pending_update_note_choice(&launcher.update, reply);
		begin_removing();
	} else if (reply->refused_busy > 0) {
		end_command(true);
	} else if (reply->drain_failure || (reply->draining.count > 0 && !is_forced())) {
		end_command(false);
	} else if (reply->draining.count > 0) {
		launcher.step = EVICTING;
		begin_call();
	} else {
		begin_removing();
	}
}

static void take_eviction(const struct cod_evict_reply *eviction)
{
	if (!eviction->is_done) {
		begin_call();
		return;
	}

	cod_strings_extend(&launcher.reply.remove, cod_strings_argv(&launcher.reply.draining));
	begin_removing();
}

void launcher_hear_head(void)
{
	if (launcher.step != RESIZING && launcher.step != EVICTING)
		return;
	if (!sim.head_is_up) {
		end_command(false);
		return;
	}

	struct cod_drain drain = {
		.spec = sim.spec,
		.roster = sim.head.roster,
		.outcome = &sim.outcome,
		.asked_at = launcher.asked_at,
		.is_fresh = launcher.awaited_pass && sim.outcome.pass >= launcher.awaited_pass,
		.out_of_time = sim.now - launcher.asked_at >= ANSWER_WITHIN_MS,
	};
	struct cod_evict_reply eviction = { 0 };
	enum cod_drain_progress progress;
	if (launcher.step == RESIZING)
		progress = cod_drain_resize(&drain, &launcher.request, &launcher.reply, &err);
	else
		progress = cod_drain_evict(&drain, &(struct cod_evict_request){ launcher.reply.draining }, &eviction,
		                           &err);
	expect(progress != COD_DRAIN_FAILED, "the roster takes a mark");

	if (progress == COD_DRAIN_NEEDS_PASS)
		launcher.awaited_pass = sim.outcome.pass + 1;
	else if (progress == COD_DRAIN_ANSWERED && launcher.step == RESIZING)
		take_reply();
	else if (progress == COD_DRAIN_ANSWERED)
		take_eviction(&eviction);
}

void launcher_tick(void)
{
	if (launcher.step != IDLE && mishap(15))
		end_command(false);

	if (launcher.step == IDLE && sim.head_is_up) {
		if (launcher.guard_must_act)
			call_off();
		begin_command();
	}

	/* The first look is at a view that may be a second old, so jobs can reach a node that was chosen as idle. */
	launcher_hear_head();
	if (launcher.step == REMOVING && sim.now >= launcher.due_at)
		carry_out_actions();
}

bool launcher_is_idle(void)
{
	return launcher.step == IDLE && !launcher.has_update;
}

void launcher_reset(void)
{
	cod_resize_request_clear(&launcher.request);
	cod_resize_reply_clear(&launcher.reply);
	cod_pending_update_clear(&launcher.update);
	memset(&launcher, 0, sizeof(launcher));
}
