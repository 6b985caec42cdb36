/* The routes by which a machine asks about a cluster, and joins it. A check that fails has refused the call. */
#include "cluster/identifiers.h"
#include "common/clock.h"
#include "head/newcomer.h"
#include "head/registrar.h"
#include "head/roster/events.h"
#include "head/roster/secrets.h"
#include "head/slurm/gpu_files.h"
#include "system/host.h"

#define LISTING_WAIT_MS (8 * COD_SECOND)
#define HOST_KEY_MAX 1024

/* A rotation evicts nobody: a machine that was dropped comes back on its credential, whatever token it has. */
static bool check_token(struct cod_call *call, const struct cod_sender *sender, const char *secret,
                        const struct cod_member *known)
{
	struct cod_roster *roster = call->head->roster;
	char hash[COD_SHA256_HEX];
	cod_sha256(secret, strlen(secret), hash);

	int64_t revoked_at;
	struct cod_error err;
	if (!cod_secrets_find(roster, hash, &revoked_at, &err))
		return cod_registrar_refuse(call, HTTP_SERVUNAVAIL, err.message);
	if (revoked_at == 0)
		return cod_registrar_refuse(call, COD_REFUSED_TOKEN, "the token is wrong");
	if (cod_wall_clock_ms() / COD_SECOND < revoked_at)
		return true;

	cod_sha256(sender->credential, strlen(sender->credential), hash);
	if (cod_secret_equal(hash, known->credential_hash) || cod_roster_remembers(roster, sender->instance, hash))
		return true;
	return cod_registrar_refuse(call, COD_REFUSED_TOKEN,
	                            "the token has been revoked; give this machine the one that 'cod token' shows");
}

/* A machine that is off or gone gives way to another of its name, once Slurm has let go of that. */
static bool make_way(struct cod_call *call, const struct cod_member *holder, const char *why)
{
	struct cod_error err;
	bool marked = cod_roster_set_state(call->head->roster, holder, COD_MEMBER_GONE, &err);
	cod_reconciler_wake(call->head->reconciler);
	return cod_registrar_refuse(call, HTTP_SERVUNAVAIL, marked ? why : err.message);
}

/* *@ret_state is COD_MEMBER_GONE unless the machine has proved to be a member already. */
static bool check_right_to_join(struct cod_call *call, const struct cod_join *join, enum cod_member_state *ret_state)
{
	struct cod_member known;
	bool proven;
	if (!cod_registrar_look_up(call, &join->sender, &known, &proven))
		return false;
	if (!proven && !check_token(call, &join->sender, join->introduction.secret ?: "", &known))
		return false;
	if (!proven && known.state != COD_MEMBER_GONE)
		return cod_registrar_refuse(
			call, COD_REFUSED_TAKEOVER,
			"a live node has this instance id; it can be used again once that node's lease has ended");

	if (*known.name && !cod_equal(known.group, join->introduction.group))
		return make_way(call, &known, "this machine is still leaving another group");
	if (known.existing && !cod_equal(known.name, join->introduction.name))
		return make_way(call, &known, "this machine is still leaving under its old name");

	*ret_state = known.state;
	return true;
}

static bool check_form(struct cod_call *call, const struct cod_join *join)
{
	if (!cod_instance_is_valid(join->sender.instance))
		return cod_registrar_refuse(call, COD_REFUSED_MESSAGE,
		                            "the instance id should be 1 to 255 letters, digits and . _ -");
	if (strlen(join->sender.credential) < COD_SHA256_HEX - 1)
		return cod_registrar_refuse(call, COD_REFUSED_MESSAGE, "the credential is too short");

	const char *host_key = join->host_key ?: "";
	if (*host_key && (strlen(host_key) > HOST_KEY_MAX || !cod_ssh_key_is_valid(host_key)))
		return cod_registrar_refuse(call, COD_REFUSED_MESSAGE, "the host key is not an SSH public key");

	/* The schema's own check refuses the zeros of a shape that could not be read. */
	struct cod_shape shape = join->shape;
	struct cod_error err;
	if (!cod_shape_schema.complete(&shape, &err))
		return cod_registrar_refuse(call, COD_REFUSED_MESSAGE, err.message);
	return true;
}

/* A NULL @group_name is the default group. */
static bool check_fitness(struct cod_call *call, const struct cod_sender *sender,
                          const struct cod_introduction *introduction, const char *group_name,
                          struct cod_group **ret_group)
{
	struct cod_error err;
	if (!cod_spec_need_group(call->head->config.spec, group_name, ret_group, &err))
		return cod_registrar_refuse(call, COD_REFUSED_GROUP, err.message);

	if (cod_newcomer_check(call->head, sender->instance, introduction, *ret_group, &err))
		return true;
	return cod_registrar_refuse(call, err.kind == COD_ERROR_EXISTS ? COD_REFUSED_TAKEOVER : COD_REFUSED_UNFIT,
	                            err.message);
}

static bool claim_own_name(struct cod_call *call, const struct cod_member *joiner)
{
	struct cod_member holder;
	if (!cod_roster_find(call->head->roster, COD_BY_NAME, joiner->name, &holder, &(struct cod_error){ 0 }))
		return true;
	if (cod_equal(holder.instance, joiner->instance))
		return true;
	return make_way(call, &holder, "an earlier machine of this name is still leaving");
}

static bool read_joiner(struct cod_call *call, const struct cod_join *join, struct cod_member *ret)
{
	if (!check_form(call, join))
		return false;

	struct cod_group *group;
	if (!check_fitness(call, &join->sender, &join->introduction, join->introduction.group ?: "", &group))
		return false;

	*ret = (struct cod_member){ .shape = join->shape, .existing = join->introduction.is_existing };
	snprintf(ret->instance, sizeof(ret->instance), "%s", join->sender.instance);
	snprintf(ret->name, sizeof(ret->name), "%s", join->introduction.name ?: "");
	snprintf(ret->group, sizeof(ret->group), "%s", group->name);
	/* Of a machine's several addresses, the one that it calls from is the one that routes to the head. */
	snprintf(ret->address, sizeof(ret->address), "%.15s", call->peer);
	cod_sha256(join->sender.credential, strlen(join->sender.credential), ret->credential_hash);

	if (!ret->existing)
		return true;
	return claim_own_name(call, ret);
}

/* Nothing has been done about the Slurm node of such a member yet, so its jobs are still its own. */
static bool returns_to_rebuilt_roster(struct cod_head *head, const struct cod_member *member)
{
	struct cod_member holder;
	if (cod_now_ms() >= head->rejoining_until || !*member->name)
		return false;
	return !cod_roster_find(head->roster, COD_BY_NAME, member->name, &holder, &(struct cod_error){ 0 });
}

static bool enter_in_roster(struct cod_head *head, struct cod_member *member, const char *host_key,
                            struct cod_error *err)
{
	cod_outcome_offer_name(cod_reconciler_hold(head->reconciler), head->roster, member);
	cod_reconciler_release(head->reconciler);

	if (!cod_roster_join(head->roster, member, host_key, err))
		return false;
	if (!member->existing)
		return true;
	return cod_gpu_files_follow(head->config.spec, head->roster, err);
}

static void welcome(struct cod_call *call, const struct cod_join *join, struct cod_member *member, bool is_resumed)
{
	struct cod_head *head = call->head;
	if (!join->has_booted && returns_to_rebuilt_roster(head, member))
		is_resumed = true;
	member->lost_jobs = !is_resumed || join->has_booted;

	struct cod_error err;
	if (!enter_in_roster(head, member, join->host_key ?: "", &err)) {
		cod_registrar_refuse(call, HTTP_SERVUNAVAIL, err.message);
		return;
	}

	cod_event(head->roster, "joined", member->name, "%s, from %s", member->instance, member->address);
	cod_call_trust(call);
	if (head->exports_home)
		cod_reconciler_wake(head->reconciler);

	struct cod_join_reply reply = {
		.setup = cod_served_setup_for_group(&head->setup, member->group, head->exports_home),
		.name = member->name,
		.munge_key = head->munge_key,
		.is_resumed = is_resumed,
		.times.next_ms = cod_head_heartbeat_ms(head),
	};
	if (member->existing)
		reply.setup.directory = NULL;
	reply.times.clock_ms = cod_wall_clock_ms();
	cod_call_answer(call, &reply);
}

/* A head that can list its provider's machines admits no others. A list may lag, so the join is held for a while. */
static bool answer_join(struct cod_call *call, bool out_of_time)
{
	struct cod_head *head = call->head;
	const struct cod_join *join = call->request;
	enum cod_member_state state = COD_MEMBER_GONE;
	if (!check_right_to_join(call, join, &state))
		return true;

	struct cod_member member = { 0 };
	if (!read_joiner(call, join, &member))
		return true;

	struct cod_error err;
	bool must_be_listed = head->calls && state != COD_MEMBER_ACTIVE;
	if (!must_be_listed || cod_instance_cache_check_joiner(head->instance_cache, &member, call->arrived_at, &err)) {
		welcome(call, join, &member, state != COD_MEMBER_GONE && state != COD_MEMBER_OFF);
		return true;
	}

	cod_group_calls_list(head->calls);
	if (out_of_time)
		cod_registrar_refuse(call, err.kind == COD_ERROR_PERMISSION ? COD_REFUSED_TOKEN : HTTP_SERVUNAVAIL,
		                     err.message);
	return out_of_time;
}

void cod_registrar_join(struct cod_call *call)
{
	cod_call_hold(call, answer_join, LISTING_WAIT_MS);
}

void cod_registrar_survey(struct cod_call *call)
{
	struct cod_head *head = call->head;
	const struct cod_survey *survey = call->request;
	if (!check_token(call, &survey->sender, survey->introduction.secret ?: "", &(struct cod_member){ 0 }))
		return;

	struct cod_group *group;
	if (!check_fitness(call, &survey->sender, &survey->introduction, survey->introduction.group, &group))
		return;

	cod_autofree char *home_id = cod_host_home_id();
	cod_cleanup(cod_named_numbers_free) struct cod_named_numbers uids = { 0 };
	cod_host_users(&uids);

	struct cod_survey_reply reply = {
		.setup = cod_served_setup_for_group(&head->setup, group->name, head->exports_home),
		.cluster = head->config.cluster,
		.uids = uids,
		.home_id = home_id,
		.home_is_remote = cod_host_home_is_remote(),
		.times.clock_ms = cod_wall_clock_ms(),
	};
	reply.setup.directory = NULL;
	cod_call_answer(call, &reply);
}
