/* The routes by which the launcher reads and steers the cluster, and by which Slurm's prolog waits for machines. */
#include "common/clock.h"
#include "head/head.h"
#include "head/roster/events.h"
#include "head/roster/secrets.h"
#include "head/roster/usage.h"
#include "head/slurm/controller.h"

#define PASS_WAIT_MS (5 * COD_SECOND)
#define SETTLE_WAIT_MS (20 * COD_SECOND)
#define MISSED_HEARTBEATS 3

static const char *state_of(const struct cod_member *member, const struct cod_slurm_node *record, int64_t silent_before)
{
	unsigned flags = record ? record->flags : COD_SLURM_NODE_UNTAKEN;
	if (!cod_member_is_present(member) ||
	    (member->heard_at < silent_before && member->phase != COD_PHASE_REBOOTING))
		return "lost";
	if (member->phase == COD_PHASE_FAILED || (flags & COD_SLURM_NODE_INVALID))
		return "failed";
	if (member->standing != COD_ACTIVE || (flags & COD_SLURM_NODE_DRAIN))
		return "draining";
	if (member->phase != COD_PHASE_RUNNING || (flags & COD_SLURM_NODE_UNTAKEN))
		return "booting";
	if (flags & COD_SLURM_NODE_DOWN)
		return "lost";
	if (flags & COD_SLURM_NODE_BUSY)
		return "busy";
	/* Slurm also calls a node silent from the lifting of its drain until the next ping. */
	return flags & COD_SLURM_NODE_SILENT ? "booting" : "idle";
}

static json_t *describe(const struct cod_member *member, const struct cod_slurm_node *record, json_t *details,
                        int64_t silent_before)
{
	json_t *node = json_pack("{s:s, s:s, s:s, s:s, s:s, s:b, s:i, s:I, s:{}}", "name", member->name, "instance",
	                         member->instance, "address", member->address, "group", member->group, "state",
	                         state_of(member, record, silent_before), "has_jobs",
	                         record && (record->flags & COD_SLURM_NODE_BUSY), "cpus", cod_shape_cpus(&member->shape),
	                         "memory_mib", (json_int_t)member->shape.memory_mib, "timings");
	if (record && *record->reason && (record->flags & (COD_SLURM_NODE_DRAIN | COD_SLURM_NODE_DOWN)))
		cod_json_set_text(node, "reason", record->reason);
	else if (record && cod_shape_falls_short(&member->shape, &record->shape))
		cod_json_set_text(node, "reason", "the machine is smaller than its record");
	cod_json_set_integer(node, "gpus", member->shape.gpus);
	json_object_update(node, details);
	return node;
}

/* What the launcher waits for after a change. The flags are left out unless they hold. */
static void describe_progress(json_t *node, const struct cod_head *head, const struct cod_member *member,
                              const struct cod_slurm_node *record)
{
	if (!cod_equal(cod_json_text(node, "site_digest"), head->site.digest))
		json_object_set_new(node, "change_pending", json_true());
	json_object_del(node, "site_digest");
	if (member->needs_drain)
		json_object_set_new(node, "needs_drain", json_true());
	if (record && cod_record_closed_by_admin(record))
		json_object_set_new(node, "closed_by_admin", json_true());
	if (record)
		cod_json_set_integer(node, "slurmd_started", record->slurmd_started_s);
}

static void answer_status(struct cod_call *call)
{
	struct cod_head *head = call->head;
	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	json_auto_t *details = NULL;
	struct cod_error err;
	if (!cod_roster_list(head->roster, &members, &err) || !cod_roster_details(head->roster, &details, &err)) {
		cod_call_refuse(call, HTTP_SERVUNAVAIL, err.message);
		return;
	}
	int64_t silent_before = cod_now_ms() - MISSED_HEARTBEATS * cod_head_heartbeat_ms(head) - PASS_WAIT_MS;

	const struct cod_outcome *outcome = cod_reconciler_hold(head->reconciler);
	json_t *nodes = json_array();
	for (const struct cod_member *member = members.items; member < members.items + members.count; member++) {
		const struct cod_slurm_node *record = cod_view_find(&outcome->view, member->name);
		json_t *node = describe(member, record, json_object_get(details, member->instance), silent_before);
		describe_progress(node, head, member, record);
		json_array_append_new(nodes, node);
	}
	json_t *status = json_pack("{s:I, s:b, s:b, s:o}", "pass", (json_int_t)outcome->pass, "slurm_answers",
	                           outcome->view.records != NULL, "settled", outcome->settled, "nodes", nodes);
	cod_json_set_text(status, "error", *outcome->error ? outcome->error : NULL);
	json_object_set_new(status, "opening", json_boolean(outcome->opening));
	json_object_set_new(status, "scheduling_paused", json_boolean(outcome->paused));
	cod_reconciler_release(head->reconciler);
	json_object_set_new(status, "growth_paused", json_boolean(cod_instance_cache_is_paused(head->census)));
	json_object_set_new(status, "lost_jobs", cod_controller_lost_jobs());
	json_object_set_new(status, "groups", cod_instance_cache_describe(head->census));
	cod_head_meter(head);
	json_object_set_new(status, "usage", cod_usage_describe(head->roster));
	json_object_set_new(status, "events", cod_events_recent(head->roster));
	cod_call_answer(call, status);
}

/* Answers once the pass that the message names has ended; if it asks to "settle", once there is nothing left to do. */
static bool answer_after_pass(struct cod_call *call, bool out_of_time)
{
	const struct cod_outcome *outcome = cod_reconciler_hold(call->head->reconciler);
	bool due = outcome->pass >= cod_json_integer(call->message, "pass") &&
	           (outcome->settled || !cod_json_flag(call->message, "settle"));
	cod_reconciler_release(call->head->reconciler);
	if (due || out_of_time)
		answer_status(call);
	return due || out_of_time;
}

static void handle_status(struct cod_call *call)
{
	if (!json_object_get(call->message, "pass"))
		cod_json_set_integer(call->message, "pass", cod_reconciler_wake(call->head->reconciler));
	cod_call_hold(call, answer_after_pass, PASS_WAIT_MS);
}

static bool mark(struct cod_head *head, const json_t *message, struct cod_error *err)
{
	static const char *const standings[] = {
		[COD_ACTIVE] = "active", [COD_RETIRING] = "retiring", [COD_GONE] = "gone", [COD_OUTDATED] = "outdated"
	};
	size_t standing = 0;
	while (standing < COD_COUNT(standings) && !cod_equal(standings[standing], cod_json_text(message, "standing")))
		standing++;
	if (standing == COD_COUNT(standings))
		return cod_fail_usage(err, "the standing should be active, retiring, outdated or gone");

	cod_json_each (instance, json_object_get(message, "instances")) {
		struct cod_member member;
		const char *key = json_string_value(instance) ?: "";
		/* Other machines' names pass from one to the next. */
		bool named = cod_roster_find(head->roster, COD_BY_NAME, key, &member, err) && member.existing;
		if (!named && !cod_roster_find(head->roster, COD_BY_INSTANCE, key, &member, err)) {
			if (err->kind != COD_ERROR_NOT_FOUND)
				return false;
		} else if ((member.standing == COD_INTERRUPTED || member.standing == COD_OUTDATED) && standing != COD_GONE) {
			continue;
		} else if (!cod_roster_set_standing(head->roster, &member, (enum cod_standing)standing, err)) {
			return false;
		} else if (standing == COD_GONE && member.standing != COD_GONE) {
			cod_event(head->roster, "dropped", member.name, "its machine has been removed");
		}
	}
	return true;
}

static void answer_when_settled(struct cod_call *call)
{
	cod_json_set_integer(call->message, "pass", cod_reconciler_wake(call->head->reconciler));
	json_object_set_new(call->message, "settle", json_true());
	cod_call_hold(call, answer_after_pass, SETTLE_WAIT_MS);
}

static void handle_mark(struct cod_call *call)
{
	struct cod_error err;
	if (mark(call->head, call->message, &err))
		answer_when_settled(call);
	else
		cod_call_refuse(call, err.kind == COD_ERROR_USAGE ? HTTP_BADREQUEST : HTTP_SERVUNAVAIL, err.message);
}

static void handle_pause(struct cod_call *call)
{
	cod_instance_cache_pause(call->head->census, cod_json_flag(call->message, "paused"));
	answer_when_settled(call);
}

static bool reinstate_retiring(struct cod_head *head, struct cod_error *err)
{
	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	if (!cod_roster_list(head->roster, &members, err))
		return false;
	for (const struct cod_member *member = members.items; member < members.items + members.count; member++)
		if (member->standing == COD_RETIRING && !cod_roster_set_standing(head->roster, member, COD_ACTIVE, err))
			return false;
	return true;
}

/* Undoes what a command has begun, and not lived to finish. */
static void handle_call_off(struct cod_call *call)
{
	struct cod_head *head = call->head;
	struct cod_error err;
	if (cod_instance_cache_is_paused(head->census))
		cod_instance_cache_pause(head->census, false);
	if (reinstate_retiring(head, &err))
		answer_when_settled(call);
	else
		cod_call_refuse(call, HTTP_SERVUNAVAIL, err.message);
}

static void handle_token(struct cod_call *call)
{
	struct cod_roster *roster = call->head->roster;
	const char *hash = cod_json_text(call->message, "hash");
	const json_t *overlap = json_object_get(call->message, "overlap");
	struct cod_error err;
	if (!cod_matches(hash, "[0-9a-f]{64}")) {
		cod_call_refuse(call, HTTP_BADREQUEST, "that is no SHA-256");
	} else if (!cod_secrets_add(roster, hash, &err) ||
	           (overlap &&
	            !cod_secrets_revoke_others(roster, hash,
	                                       cod_wall_clock_ms() / COD_SECOND + json_integer_value(overlap), &err))) {
		cod_call_refuse(call, HTTP_SERVUNAVAIL, err.message);
	} else {
		if (overlap)
			cod_event(roster, "token", COD_HEAD_NAME, "replaced; earlier ones work for at most %lld s more",
			          json_integer_value(overlap));
		cod_head_copy_roster(call->head);
		cod_call_answer(call, json_object());
	}
}

/* The threads hold the groups and their limits, so for those cod-head ends, and is started again. */
static void handle_site(struct cod_call *call)
{
	struct cod_head *head = call->head;
	json_t *spec = json_object_get(call->message, "spec");
	head->restarting = !cod_site_is_all_that_differs(head->config.spec, spec);
	cod_site_set(&head->site, spec);
	cod_call_answer(call, json_pack("{s:b}", "restarting", head->restarting));
}

static void handle_warn(struct cod_call *call)
{
	cod_event(call->head->roster, "stopping", COD_HEAD_NAME, "%s", cod_json_text(call->message, "text"));
	cod_call_answer(call, json_object());
}

/* Jobs are signalled and requeued, as on a spot machine. */
static void handle_wind_down(struct cod_call *call)
{
	struct cod_head *head = call->head;
	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	struct cod_error err;
	cod_instance_cache_pause(head->census, true);
	bool done = cod_roster_list(head->roster, &members, &err);
	for (size_t i = 0; done && i < members.count; i++)
		done = cod_roster_set_standing(head->roster, &members.items[i], COD_INTERRUPTED, &err);
	if (done)
		answer_when_settled(call);
	else
		cod_call_refuse(call, HTTP_SERVUNAVAIL, err.message);
}

/* Drops from the message the nodes that are up, and answers once none is left or the job has lost one. */
static bool answer_when_up(struct cod_call *call, bool out_of_time)
{
	json_t *nodes = json_object_get(call->message, "nodes");
	const struct cod_outcome *outcome = cod_reconciler_hold(call->head->reconciler);
	int64_t wanted_pass = cod_json_integer(call->message, "pass");
	bool lost = false;
	for (size_t count; (count = json_array_size(nodes)) > 0; json_array_remove(nodes, count - 1)) {
		const struct cod_slurm_node *record =
			cod_view_find(&outcome->view, json_string_value(json_array_get(nodes, count - 1)) ?: "");
		if (record && !(record->flags & COD_SLURM_NODE_UNTAKEN))
			continue;
		lost = wanted_pass && outcome->pass >= wanted_pass && outcome->view.records &&
		       !(record && (record->flags & COD_SLURM_NODE_ALLOCATED));
		break;
	}
	cod_reconciler_release(call->head->reconciler);
	bool over = lost || json_array_size(nodes) == 0;
	if (!over && !wanted_pass)
		cod_json_set_integer(call->message, "pass", cod_reconciler_wake(call->head->reconciler));
	if (over || out_of_time)
		cod_call_answer(call, json_pack("{s:b}", "waiting", !over));
	return over || out_of_time;
}

static void handle_await(struct cod_call *call)
{
	cod_call_hold(call, answer_when_up, SETTLE_WAIT_MS);
}

const struct cod_route cod_admin_routes[] = {
	{ "/v1/status", handle_status },       { "/v1/mark", handle_mark },
	{ "/v1/pause", handle_pause },         { "/v1/token", handle_token },
	{ "/v1/site", handle_site },           { "/v1/warn", handle_warn },
	{ "/v1/wind-down", handle_wind_down }, { "/v1/await", handle_await },
	{ "/v1/call-off", handle_call_off },   { 0 },
};
