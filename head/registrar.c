/* The routes by which machines join, hold their lease and leave. */
#include "cluster/spec.h"
#include "cluster/users.h"
#include "common/clock.h"
#include "common/log.h"
#include "head/head.h"
#include "head/newcomer.h"
#include "head/roster/events.h"
#include "head/roster/secrets.h"
#include "head/slurm/gpu_files.h"
#include "head/tls_gate.h"

#define ADMISSION_WAIT_MS (5 * COD_SECOND)
#define ADMISSION_RETRY_MS 200
#define LISTING_WAIT_MS (8 * COD_SECOND)
#define HOST_KEY_MAX 1024
#define TIMINGS_MAX 32
#define TIMING_MAX_MS (INT64_MAX / TIMINGS_MAX) /* so that they can be added up */

int64_t cod_head_heartbeat_ms(const struct cod_head *head)
{
	size_t nodes = cod_reconciler_hold(head->reconciler)->view.count;
	cod_reconciler_release(head->reconciler);
	return cod_heartbeat_ms(head->config.spec, nodes);
}

static bool refuse(struct cod_call *call, int status, const char *reason)
{
	/* At most one line a second, so that a stranger cannot fill the disk. */
	if (cod_now_ms() - call->head->refusal_logged_at >= COD_SECOND) {
		cod_log("refused %s: %s", call->peer, reason);
		call->head->refusal_logged_at = cod_now_ms();
	}
	cod_call_refuse(call, status, reason);
	return false;
}

static void hash_credential(const struct cod_call *call, char ret_hash[COD_SHA256_HEX])
{
	const char *credential = cod_json_text(call->message, "credential");
	cod_sha256(credential, strlen(credential), ret_hash);
}

/* Reads the member whom the message names, if any; *@ret_proven is whether it holds that member's credential. */
static bool look_up(struct cod_call *call, struct cod_member *ret, bool *ret_proven)
{
	struct cod_error err;
	char hash[COD_SHA256_HEX];
	*ret = (struct cod_member){ .standing = COD_GONE };
	if (!cod_roster_find(call->head->roster, COD_BY_INSTANCE, cod_json_text(call->message, "instance"), ret,
	                     &err) &&
	    err.kind != COD_ERROR_NOT_FOUND)
		return refuse(call, HTTP_SERVUNAVAIL, err.message);
	hash_credential(call, hash);
	*ret_proven = ret->standing != COD_GONE && cod_secret_equal(hash, ret->credential_hash);
	return true;
}

/* A rotation evicts nobody: a machine that was dropped comes back on its credential, whatever token it has. */
static bool check_token(struct cod_call *call, const struct cod_member *known)
{
	struct cod_roster *roster = call->head->roster;
	const char *secret = cod_json_text(call->message, "secret");
	char hash[COD_SHA256_HEX];
	int64_t revoked_at;
	struct cod_error err;
	cod_sha256(secret, strlen(secret), hash);
	if (!cod_secrets_find(roster, hash, &revoked_at, &err))
		return refuse(call, HTTP_SERVUNAVAIL, err.message);
	if (revoked_at == 0)
		return refuse(call, COD_REFUSED_TOKEN, "the token is wrong");
	hash_credential(call, hash);
	return cod_wall_clock_ms() / COD_SECOND < revoked_at || cod_secret_equal(hash, known->credential_hash) ||
	       cod_roster_remembers(roster, cod_json_text(call->message, "instance"), hash) ||
	       refuse(call, COD_REFUSED_TOKEN,
	              "the token has been revoked; give this machine the one that 'cod token' shows");
}

/* A machine that is off or gone gives way to another of its name, once Slurm has let go of that. */
static bool make_way(struct cod_call *call, const struct cod_member *holder, const char *why)
{
	struct cod_error err;
	bool marked = cod_roster_set_standing(call->head->roster, holder, COD_GONE, &err);
	cod_reconciler_wake(call->head->reconciler);
	return refuse(call, HTTP_SERVUNAVAIL, marked ? why : err.message);
}

/* *@ret_standing is COD_GONE unless it has proved to be a member already. */
static bool check_right_to_join(struct cod_call *call, enum cod_standing *ret_standing)
{
	struct cod_member known;
	bool proven;
	if (!look_up(call, &known, &proven) || (!proven && !check_token(call, &known)))
		return false;
	*ret_standing = known.standing;
	if (!proven && known.standing != COD_GONE)
		return refuse(
			call, COD_REFUSED_TAKEOVER,
			"a live node has this instance id; it can be used again once that node's lease has ended");
	if (*known.name && !cod_equal(known.group, cod_json_text(call->message, "group")))
		return make_way(call, &known, "this machine is still leaving another group");
	return !known.existing || cod_equal(known.name, cod_json_text(call->message, "name")) ||
	       make_way(call, &known, "this machine is still leaving under its old name");
}

static bool check_fitness(struct cod_call *call, const char *group, json_t **ret_group)
{
	struct cod_error err;
	if (!cod_spec_need_group(call->head->config.spec, group, ret_group, &err))
		return refuse(call, COD_REFUSED_GROUP, err.message);
	return cod_newcomer_check(call->head, call->message, *ret_group, &err) ||
	       refuse(call, err.kind == COD_ERROR_EXISTS ? COD_REFUSED_TAKEOVER : COD_REFUSED_UNFIT, err.message);
}

static bool claim_own_name(struct cod_call *call, const struct cod_member *joiner)
{
	struct cod_member holder;
	return !joiner->existing ||
	       !cod_roster_find(call->head->roster, COD_BY_NAME, joiner->name, &holder, &(struct cod_error){ 0 }) ||
	       cod_equal(holder.instance, joiner->instance) ||
	       make_way(call, &holder, "an earlier machine of this name is still leaving");
}

static bool read_joiner(struct cod_call *call, struct cod_member *ret)
{
	const char *instance = cod_json_text(call->message, "instance"), *group = cod_json_text(call->message, "group");
	const char *host_key = cod_json_text(call->message, "host_key");
	struct cod_error err;
	json_t *settings;
	if (!cod_instance_is_valid(instance))
		return refuse(call, COD_REFUSED_MESSAGE,
		              "the instance id should be 1 to 255 letters, digits and . _ -");
	if (strlen(cod_json_text(call->message, "credential")) < COD_SHA256_HEX - 1)
		return refuse(call, COD_REFUSED_MESSAGE, "the credential is too short");
	if (*host_key && (strlen(host_key) > HOST_KEY_MAX || !cod_ssh_key_is_valid(host_key)))
		return refuse(call, COD_REFUSED_MESSAGE, "the host key is not an SSH public key");
	if (!cod_shape_from_json(json_object_get(call->message, "shape"), &ret->shape, &err))
		return refuse(call, COD_REFUSED_MESSAGE, err.message);
	if (!check_fitness(call, group, &settings))
		return false;

	ret->existing = cod_json_flag(call->message, COD_EXISTING);
	snprintf(ret->instance, sizeof(ret->instance), "%s", instance);
	snprintf(ret->name, sizeof(ret->name), "%s", cod_json_text(call->message, "name"));
	snprintf(ret->group, sizeof(ret->group), "%s", group);
	/* Of a machine's several addresses, the one that it calls from is the one that routes to the head. */
	snprintf(ret->address, sizeof(ret->address), "%.15s", call->peer);
	hash_credential(call, ret->credential_hash);
	return claim_own_name(call, ret);
}

static void answer_member(struct cod_call *call, json_t *answer, int64_t next_ms)
{
	cod_json_set_integer(answer, "time_ms", cod_wall_clock_ms());
	cod_json_set_integer(answer, "next_ms", next_ms);
	cod_call_answer(call, answer);
}

/* Nothing has been done about its record yet, so its jobs are still its own. */
static bool returns_to_rebuilt_roster(struct cod_head *head, const struct cod_member *member)
{
	struct cod_member holder;
	if (cod_now_ms() >= head->rejoining_until || !*member->name)
		return false;
	return !cod_roster_find(head->roster, COD_BY_NAME, member->name, &holder, &(struct cod_error){ 0 });
}

static void welcome(struct cod_call *call, struct cod_member *member, bool resumed)
{
	struct cod_head *head = call->head;
	struct cod_error err;
	bool booted = cod_json_flag(call->message, "booted");
	resumed |= !booted && returns_to_rebuilt_roster(head, member);
	member->lost_jobs = !resumed || booted;
	cod_outcome_offer_name(cod_reconciler_hold(head->reconciler), head->roster, member);
	cod_reconciler_release(head->reconciler);
	if (!cod_roster_join(head->roster, member, cod_json_text(call->message, "host_key"), &err) ||
	    (member->existing && !cod_gpu_files_follow(head->config.spec, head->roster, &err))) {
		refuse(call, HTTP_SERVUNAVAIL, err.message);
		return;
	}
	cod_event(head->roster, "joined", member->name, "%s, from %s", member->instance, member->address);
	cod_tls_gate_trust(call->request);
	if (head->exports_home)
		cod_reconciler_wake(head->reconciler);
	json_t *answer = cod_site_describe(&head->site, member->group, head->exports_home);
	json_object_update_new(answer, json_pack("{s:s, s:s, s:O*, s:b}", "name", member->name, "munge_key",
	                                         head->munge_key, "admin_keys",
	                                         json_object_get(head->config.json, "admin_keys"), "resumed", resumed));
	answer_member(call, answer, cod_head_heartbeat_ms(head));
}

/* A head that can list its provider's machines admits no others. A list may lag, so the join is held for a while. */
static bool answer_join(struct cod_call *call, bool out_of_time)
{
	struct cod_head *head = call->head;
	struct cod_member member = { 0 };
	struct cod_error err;
	enum cod_standing standing;
	if (!check_right_to_join(call, &standing) || !read_joiner(call, &member))
		return true;
	if (standing == COD_ACTIVE || !head->calls ||
	    cod_instance_cache_check_joiner(head->census, &member, call->arrived_at, &err)) {
		welcome(call, &member, standing != COD_GONE && standing != COD_OFF);
		return true;
	}
	cod_group_calls_list(head->calls);
	if (out_of_time)
		refuse(call, err.kind == COD_ERROR_PERMISSION ? COD_REFUSED_TOKEN : HTTP_SERVUNAVAIL, err.message);
	return out_of_time;
}

static void handle_join(struct cod_call *call)
{
	cod_call_hold(call, answer_join, LISTING_WAIT_MS);
}

/* Lets an existing machine find out what joining would mean. It changes nothing. */
static void handle_survey(struct cod_call *call)
{
	json_t *group;
	if (!check_token(call, &(struct cod_member){ 0 }) ||
	    !check_fitness(call, json_string_value(json_object_get(call->message, "group")), &group))
		return;
	answer_member(call, cod_newcomer_brief(call->head, group), 0);
}

/* A member that calls from a new address must join again, so that Slurm and its peers learn of it. */
static bool authenticate(struct cod_call *call, struct cod_member *ret)
{
	bool proven;
	return look_up(call, ret, &proven) && ((proven && cod_equal(ret->address, call->peer)) ||
	                                       refuse(call, COD_REFUSED_STRANGER, "this machine is not a member"));
}

static bool is_drained(struct cod_head *head, const struct cod_member *member)
{
	const struct cod_slurm_node *record = cod_view_find(&cod_reconciler_hold(head->reconciler)->view, member->name);
	bool drained = record && (record->flags & COD_SLURM_NODE_CLOSED) && !(record->flags & COD_SLURM_NODE_BUSY);
	cod_reconciler_release(head->reconciler);
	return drained;
}

/* A prepared node's heartbeat is held until it is admitted, so that slurmd starts without delay or polling. */
static bool answer_heartbeat(struct cod_call *call, bool out_of_time)
{
	struct cod_member member;
	if (!authenticate(call, &member))
		return true;
	bool waiting = member.phase == COD_PHASE_PREPARED && member.admission == 0;
	if (waiting && !out_of_time)
		return false;
	answer_member(call,
	              json_pack("{s:I, s:s, s:b}", "admission", (json_int_t)member.admission, "site_digest",
	                        call->head->site.digest, "drained",
	                        member.needs_drain && is_drained(call->head, &member)),
	              waiting ? ADMISSION_RETRY_MS : cod_head_heartbeat_ms(call->head));
	return true;
}

static bool is_timing(const json_t *value)
{
	return json_is_integer(value) && json_integer_value(value) >= 0 && json_integer_value(value) <= TIMING_MAX_MS;
}

/* The names of a node's own users and groups, by id; NULL if it has none. */
static json_t *read_accounts(const json_t *message)
{
	json_auto_t *accounts = json_object();
	const char *id;
	json_t *name;
	int64_t number;
	json_object_foreach (json_object_get(message, "accounts"), id, name)
		if (json_object_size(accounts) < COD_NODE_ACCOUNTS_MAX && strlen(id) <= 5 &&
		    cod_parse_integer(id, COD_LOWEST_UID, COD_LAST_UID, &number) &&
		    cod_instance_is_valid(json_string_value(name) ?: ""))
			json_object_set(accounts, id, name);
	return json_object_size(accounts) > 0 ? cod_take(accounts) : NULL;
}

/* Only what `cod status` shows is kept, and only in a form that is safe to show. */
static char *read_report(const json_t *message)
{
	json_auto_t *timings = json_object();
	const char *phase;
	json_t *value;
	json_object_foreach (json_object_get(message, "timings"), phase, value)
		if (is_timing(value) && json_object_size(timings) < TIMINGS_MAX && cod_instance_is_valid(phase))
			json_object_set(timings, phase, value);
	cod_autofree char *error = cod_printable(cod_copy(cod_json_text(message, "error")));
	json_auto_t *report = json_pack("{s:O, s:s*}", "timings", timings, "error", *error ? error : NULL);
	if (strlen(cod_json_text(message, "site_digest")) == COD_SHA256_HEX - 1)
		json_object_set(report, "site_digest", json_object_get(message, "site_digest"));
	json_object_set_new(report, "accounts", read_accounts(message));
	return cod_json_dump(report);
}

/* A heartbeat that says nothing of either leaves it as it was. */
static bool note_work(struct cod_call *call, const struct cod_member *member, struct cod_error *err)
{
	struct cod_head *head = call->head;
	cod_cleanup(cod_activity_free) struct cod_activity activity = { 0 };
	if (cod_activity_from_json(json_object_get(call->message, "activity"), &activity) &&
	    !cod_activities_note(head->roster, member, &activity, err))
		return false;

	const json_t *needs_drain = json_object_get(call->message, "needs_drain");
	if (!needs_drain || json_is_true(needs_drain) == member->needs_drain)
		return true;
	if (!cod_roster_set_needs_drain(head->roster, member, json_is_true(needs_drain), err))
		return false;
	cod_reconciler_wake(head->reconciler);
	return true;
}

static void handle_heartbeat(struct cod_call *call)
{
	struct cod_head *head = call->head;
	struct cod_member member;
	struct cod_error err;
	enum cod_phase phase;
	if (!authenticate(call, &member))
		return;
	if (!cod_phase_parse(cod_json_text(call->message, "phase"), &phase)) {
		refuse(call, COD_REFUSED_MESSAGE, "the phase is unknown");
		return;
	}
	cod_autofree char *report = read_report(call->message);
	struct cod_shape shape;
	bool remeasured = cod_shape_from_json(json_object_get(call->message, "shape"), &shape, &err) &&
	                  cod_shape_compare(&shape, &member.shape) != 0;
	if ((remeasured && !cod_roster_set_shape(head->roster, &member, &shape, &err)) ||
	    !cod_roster_heard(head->roster, &member, phase, report, &err) || !note_work(call, &member, &err)) {
		refuse(call, HTTP_SERVUNAVAIL, err.message);
		return;
	}
	if (phase != member.phase && phase == COD_PHASE_FAILED) {
		cod_autofree char *why = cod_printable(cod_format("in %.2000s", cod_json_text(call->message, "error")));
		cod_event(head->roster, "failed", member.name, "%s", why);
		cod_instance_cache_boot_failed(head->census, member.instance, why);
	}
	if (phase != member.phase)
		cod_reconciler_wake(head->reconciler);
	cod_tls_gate_trust(call->request);
	cod_call_hold(call, answer_heartbeat, cod_min(ADMISSION_WAIT_MS, cod_head_heartbeat_ms(head)));
}

static void handle_site(struct cod_call *call)
{
	struct cod_member member;
	if (authenticate(call, &member))
		cod_call_answer(call, cod_site_describe(&call->head->site, member.group, call->head->exports_home));
}

static void change_standing(struct cod_call *call, const struct cod_member *member, enum cod_standing standing,
                            const char *event, const char *why)
{
	struct cod_error err;
	if (!cod_roster_set_standing(call->head->roster, member, standing, &err)) {
		refuse(call, HTTP_SERVUNAVAIL, err.message);
		return;
	}
	cod_event(call->head->roster, event, member->name, "%s", why);
	cod_reconciler_wake(call->head->reconciler);
	cod_call_answer(call, json_object());
}

static void handle_notice(struct cod_call *call)
{
	struct cod_member member;
	if (authenticate(call, &member))
		change_standing(call, &member, COD_INTERRUPTED, "reclaimed",
		                "its cloud has given notice, so its jobs are signalled and requeued");
}

static void handle_leave(struct cod_call *call)
{
	struct cod_member member;
	bool proven;
	if (!look_up(call, &member, &proven))
		return;
	if (proven && member.existing && cod_json_flag(call->message, "for_good"))
		change_standing(call, &member, COD_GONE, "left", "its admin took it out");
	else if (authenticate(call, &member))
		change_standing(call, &member, member.existing ? COD_OFF : COD_GONE, member.existing ? "down" : "left",
		                "it was shut down");
}

const struct cod_route cod_registrar_routes[] = {
	{ "/v1/join", handle_join },
	{ "/v1/heartbeat", handle_heartbeat },
	{ "/v1/site", handle_site },
	{ "/v1/notice", handle_notice },
	{ "/v1/leave", handle_leave },
	{ "/v1/survey", handle_survey },
	{ 0 },
};
