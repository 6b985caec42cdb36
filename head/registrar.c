/* The registrar's table, and the routes by which members hold their lease and leave. */
#include "head/registrar.h"

#include "common/clock.h"
#include "common/log.h"
#include "head/node_logs.h"
#include "head/roster/events.h"

#define ADMISSION_WAIT_MS (5 * COD_SECOND)
#define ADMISSION_RETRY_MS 200
#define LOG_PRUNING_MS COD_MINUTE

int64_t cod_head_heartbeat_ms(const struct cod_head *head)
{
	size_t nodes = cod_reconciler_hold(head->reconciler)->view.count;
	cod_reconciler_release(head->reconciler);
	return cod_heartbeat_ms(head->config.spec, nodes);
}

bool cod_registrar_refuse(struct cod_call *call, int status, const char *reason)
{
	/* It logs at most one line a second, so that a stranger cannot fill the disk. */
	if (cod_now_ms() - call->head->refusal_logged_at >= COD_SECOND) {
		cod_log("refused %s: %s", call->peer, reason);
		call->head->refusal_logged_at = cod_now_ms();
	}

	cod_call_refuse(call, status, reason);
	return false;
}

bool cod_registrar_look_up(struct cod_call *call, const struct cod_sender *sender, struct cod_member *ret,
                           bool *ret_proven)
{
	*ret = (struct cod_member){ .state = COD_MEMBER_GONE };
	*ret_proven = false;
	struct cod_error err;
	bool is_known = cod_roster_find(call->head->roster, COD_BY_INSTANCE, sender->instance, ret, &err);
	if (!is_known && err.kind != COD_ERROR_NOT_FOUND)
		return cod_registrar_refuse(call, HTTP_SERVUNAVAIL, err.message);

	char hash[COD_SHA256_HEX];
	cod_sha256(sender->credential, strlen(sender->credential), hash);
	*ret_proven = ret->state != COD_MEMBER_GONE && cod_secret_equal(hash, ret->credential_hash);
	return true;
}

/* A member that calls from a new address must join again, so that Slurm and its peers learn of it. */
static bool authenticate(struct cod_call *call, const struct cod_sender *sender, struct cod_member *ret)
{
	bool proven;
	if (!cod_registrar_look_up(call, sender, ret, &proven))
		return false;
	if (!proven || !cod_equal(ret->address, call->peer))
		return cod_registrar_refuse(call, COD_REFUSED_STRANGER, "this machine is not a member");
	return true;
}

static bool is_drained(struct cod_head *head, const struct cod_member *member)
{
	const struct cod_slurm_node *node = cod_view_find(&cod_reconciler_hold(head->reconciler)->view, member->name);
	bool drained = node && (node->flags & COD_SLURM_NODE_CLOSED) && !(node->flags & COD_SLURM_NODE_BUSY);
	cod_reconciler_release(head->reconciler);
	return drained;
}

/* False until the pass that @call waits for has ended. */
static bool has_pass_ended(struct cod_call *call, bool *ret_went_well)
{
	const struct cod_outcome *outcome = cod_reconciler_hold(call->head->reconciler);
	bool has_ended = outcome->pass >= call->awaited_pass;
	*ret_went_well = has_ended && !*outcome->error;
	cod_reconciler_release(call->head->reconciler);
	return has_ended;
}

/* A prepared node's heartbeat is held until it is admitted, so that slurmd starts without delay or polling. */
static bool answer_heartbeat(struct cod_call *call, bool out_of_time)
{
	struct cod_head *head = call->head;
	const struct cod_heartbeat *heartbeat = call->request;
	struct cod_member member;
	if (!authenticate(call, &heartbeat->sender, &member))
		return true;

	bool is_waiting = member.phase == COD_PHASE_PREPARED && member.admission == 0;
	if (is_waiting && !out_of_time)
		return false;

	struct cod_heartbeat_reply reply = { .admission = member.admission, .setup_digest = head->setup.digest };
	if (call->awaited_pass && !has_pass_ended(call, &reply.has_heeded_health) && !out_of_time)
		return false;

	reply.is_drained = member.needs_drain && is_drained(head, &member);
	reply.times.next_ms = is_waiting ? ADMISSION_RETRY_MS : cod_head_heartbeat_ms(head);
	reply.times.clock_ms = cod_wall_clock_ms();
	cod_call_answer(call, &reply);
	return true;
}

static bool note_health(struct cod_head *head, const struct cod_member *member, const struct cod_health *health,
                        struct cod_error *err)
{
	const struct cod_health *old = &member->health;
	if (cod_schema_equal(&cod_health_schema, health, old))
		return true;
	if (!cod_roster_set_health(head->roster, member, health, err))
		return false;

	bool was_or_is_sick = cod_health_is_bad(health) || cod_health_is_bad(old);
	bool is_news = was_or_is_sick && health->verdict != old->verdict;
	if (is_news && cod_health_is_bad(health))
		cod_event(head->roster, "unhealthy", member->name, "%s (machine %s)", health->reason, member->instance);
	else if (is_news && health->verdict == COD_HEALTH_GOOD)
		cod_event(head->roster, "healthy", member->name, "it passes its health checks again");

	if (is_news || health->owner != old->owner)
		cod_reconciler_wake(head->reconciler);
	return true;
}

/* What a heartbeat says nothing of stays as it was. */
static bool note_heartbeat(struct cod_head *head, struct cod_member *member, const struct cod_heartbeat *heartbeat,
                           struct cod_error *err)
{
	bool is_remeasured = heartbeat->shape && cod_shape_compare(heartbeat->shape, &member->shape) != 0;
	if (is_remeasured && !cod_roster_set_shape(head->roster, member, heartbeat->shape, err))
		return false;
	if (!cod_roster_heard(head->roster, member, heartbeat->phase, &heartbeat->report, err))
		return false;
	if (heartbeat->activity && !cod_activities_note(head->roster, member, heartbeat->activity, err))
		return false;
	if (heartbeat->health && !note_health(head, member, heartbeat->health, err))
		return false;

	if (!heartbeat->tells_needs_drain || heartbeat->needs_drain == member->needs_drain)
		return true;
	if (!cod_roster_set_needs_drain(head->roster, member, heartbeat->needs_drain, err))
		return false;

	cod_reconciler_wake(head->reconciler);
	return true;
}

static void note_new_phase(struct cod_head *head, const struct cod_member *member,
                           const struct cod_heartbeat *heartbeat)
{
	if (heartbeat->phase == COD_PHASE_FAILED) {
		cod_autofree char *why = cod_format("in %.2000s", heartbeat->report.error ?: "");
		cod_event(head->roster, "failed", member->name, "%s", why);
		cod_instance_cache_boot_failed(head->instance_cache, member->instance, why);
	}
	cod_reconciler_wake(head->reconciler);
}

static void serve_heartbeat(struct cod_call *call)
{
	struct cod_head *head = call->head;
	const struct cod_heartbeat *heartbeat = call->request;
	struct cod_member member;
	if (!authenticate(call, &heartbeat->sender, &member))
		return;

	if (!heartbeat->tells_phase) {
		cod_registrar_refuse(call, COD_REFUSED_MESSAGE, "the phase is unknown");
		return;
	}

	struct cod_error err;
	if (!note_heartbeat(head, &member, heartbeat, &err)) {
		cod_registrar_refuse(call, HTTP_SERVUNAVAIL, err.message);
		return;
	}
	if (heartbeat->phase != member.phase)
		note_new_phase(head, &member, heartbeat);
	if (heartbeat->awaits_drain)
		call->awaited_pass = cod_reconciler_wake(head->reconciler);

	cod_call_trust(call);
	cod_call_hold(call, answer_heartbeat, cod_min(ADMISSION_WAIT_MS, cod_head_heartbeat_ms(head)));
}

static void serve_setup(struct cod_call *call)
{
	struct cod_member member;
	if (!authenticate(call, call->request, &member))
		return;

	struct cod_machine_setup setup =
		cod_served_setup_for_group(&call->head->setup, member.group, call->head->exports_home);
	if (member.existing)
		setup.directory = NULL;
	cod_call_answer(call, &setup);
}

static void keep_log(struct cod_head *head, const struct cod_member *member, char *text)
{
	cod_node_logs_store(COD_NODE_LOGS_FOLDER, member, text);
	if (head->logs_pruned_at && cod_now_ms() - head->logs_pruned_at < LOG_PRUNING_MS)
		return;

	head->logs_pruned_at = cod_now_ms();
	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	if (cod_roster_list(head->roster, &members, &(struct cod_error){ 0 }))
		cod_node_logs_prune(COD_NODE_LOGS_FOLDER, &members, COD_GONE_LOGS_KEPT);
}

static void serve_log(struct cod_call *call)
{
	struct cod_log_message *message = call->request;
	struct cod_member member;
	if (!authenticate(call, &message->sender, &member))
		return;

	keep_log(call->head, &member, message->text);
	cod_call_answer(call, NULL);
}

static void change_state(struct cod_call *call, const struct cod_member *member, enum cod_member_state state,
                         const char *event, const char *why)
{
	struct cod_error err;
	if (!cod_roster_set_state(call->head->roster, member, state, &err)) {
		cod_registrar_refuse(call, HTTP_SERVUNAVAIL, err.message);
		return;
	}

	cod_event(call->head->roster, event, member->name, "%s", why);
	cod_reconciler_wake(call->head->reconciler);
	cod_call_answer(call, NULL);
}

static void serve_notice(struct cod_call *call)
{
	struct cod_member member;
	if (!authenticate(call, call->request, &member))
		return;

	change_state(call, &member, COD_MEMBER_INTERRUPTED, "reclaimed",
	             "the cloud is about to reclaim it, so its jobs are signalled and requeued");
}

static void serve_leave(struct cod_call *call)
{
	const struct cod_leave *leave = call->request;
	struct cod_member member;
	bool proven;
	if (!cod_registrar_look_up(call, &leave->sender, &member, &proven))
		return;

	/* An existing machine that is off has no address in the roster, so its credential alone has to do. */
	if (proven && member.existing && leave->is_for_good) {
		change_state(call, &member, COD_MEMBER_GONE, "left", "its admin removed it from the cluster");
		return;
	}

	if (!authenticate(call, &leave->sender, &member))
		return;

	keep_log(call->head, &member, leave->log);
	if (member.existing)
		change_state(call, &member, COD_MEMBER_OFF, "down", "it was shut down");
	else
		change_state(call, &member, COD_MEMBER_GONE, "left", "it was shut down");
}

const struct cod_handler cod_registrar_table[] = {
	{ &cod_route_join, COD_BY_ANYONE, .serve = cod_registrar_join },
	{ &cod_route_heartbeat, COD_BY_ANYONE, .serve = serve_heartbeat },
	{ &cod_route_setup, COD_BY_ANYONE, .serve = serve_setup },
	{ &cod_route_log, COD_BY_ANYONE, .serve = serve_log },
	{ &cod_route_notice, COD_BY_ANYONE, .serve = serve_notice },
	{ &cod_route_leave, COD_BY_ANYONE, .serve = serve_leave },
	{ &cod_route_survey, COD_BY_ANYONE, .serve = cod_registrar_survey },
	{ 0 },
};
