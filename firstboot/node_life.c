/* A node's life: it boots, holds its lease, follows what the head tells it, and leaves. */
#include "common/clock.h"
#include "common/log.h"
#include "firstboot/existing/owner_policy.h"
#include "firstboot/health/monitor.h"
#include "firstboot/jobs.h"
#include "firstboot/keepalive.h"
#include "firstboot/life.h"
#include "firstboot/node_boot.h"
#include "firstboot/notice.h"
#include "system/setup.h"

#define RETRY_MIN_MS 100
#define RETRY_MAX_MS (3 * COD_SECOND)
#define SETUP_RETRY_MS COD_MINUTE
#define ACTIVITY_REPORT_MS (4 * COD_SECOND)
#define CHECKPOINT_MS (20 * COD_SECOND)

static void node_free(struct cod_node *node)
{
	cod_registration_free(&node->link);
	cod_join_clear(&node->join);
	cod_join_reply_clear(&node->welcome);
	cod_node_setup_free(&node->setup);
	cod_pairs_free(&node->accounts);
	free(node->log.sent);
}

/* The node stays joined, so that the head can show why it takes no jobs. */
static void give_up_for_now(struct cod_boot *boot, enum cod_node_trouble trouble)
{
	struct cod_node *node = boot->node;
	if (cod_interrupted())
		return;

	/* A step of the boot has had its failure reported already. */
	if (trouble != COD_TROUBLE_BOOTING)
		cod_boot_failed(boot, &node->failure);
	if (trouble != COD_TROUBLE_DAEMON)
		cod_error_prefix(&node->failure, "phase %s", boot->report.phase ?: "update");

	node->trouble = trouble;
	node->phase = COD_PHASE_FAILED;
	node->failed_at = cod_now_ms();
}

static void recover(struct cod_boot *boot)
{
	cod_log("this machine works again");
	boot->node->phase = COD_PHASE_RUNNING;
	cod_boot_complete(boot);
}

static void begin_health_checks(const struct cod_boot *boot)
{
	if (boot->setup->group)
		cod_monitor_use(
			cod_checks_new(&boot->host, boot->setup, &boot->node->setup.mounts, boot->node->shape.gpus));
}

static bool has_trouble(const struct cod_node *node, enum cod_node_trouble trouble)
{
	return node->phase == COD_PHASE_FAILED && node->trouble == trouble;
}

static bool is_time_to_retry(const struct cod_node *node)
{
	return cod_now_ms() - node->failed_at > SETUP_RETRY_MS;
}

static void watch_daemons(struct cod_boot *boot)
{
	struct cod_node *node = boot->node;
	if (node->phase != COD_PHASE_RUNNING && !has_trouble(node, COD_TROUBLE_DAEMON))
		return;

	bool all_alive = cod_services_check(boot->host.services, &node->failure);
	if (all_alive && node->phase == COD_PHASE_FAILED)
		recover(boot);
	else if (!all_alive && node->phase == COD_PHASE_RUNNING)
		give_up_for_now(boot, COD_TROUBLE_DAEMON);
}

/* The message then borrows *@activity. */
static void add_activity(struct cod_node *node, struct cod_heartbeat *message, struct cod_activity *activity)
{
	if (node->admission == 0 || cod_now_ms() - node->activity_reported_at < ACTIVITY_REPORT_MS)
		return;
	if (!cod_activity_scan(activity))
		return;

	message->activity = activity;
	node->activity_reported_at = cod_now_ms();

	/* The lease matters more than the activity. The margin is for the sender, which is added last. */
	cod_autofree char *text = cod_schema_dump(&cod_heartbeat_schema, message);
	if (strlen(text) > COD_MESSAGE_MAX - COD_KIB)
		message->activity = NULL;
}

/* @ret_reply may be NULL. */
static bool send_heartbeat(struct cod_boot *boot, struct cod_heartbeat_reply *ret_reply, struct cod_error *err)
{
	struct cod_node *node = boot->node;
	struct cod_heartbeat message = {
		.phase = node->phase,
		.report = { .timings = boot->report.timings,
		            .setup_digest = boot->setup->digest,
		            .accounts = node->accounts },
		.needs_drain = node->setup.needs_drain,
	};
	if (node->phase == COD_PHASE_PREPARED)
		message.shape = &node->shape;
	if (node->phase == COD_PHASE_FAILED)
		message.report.error = cod_printable(node->failure.message);

	node->health = cod_monitor_read(&message.awaits_drain);
	message.health = &node->health;

	cod_auto(cod_activity, activity);
	add_activity(node, &message, &activity);
	return cod_registration_call(&node->link, &cod_route_heartbeat, &message, ret_reply, err);
}

/* A head that has forgotten this node has still shown its pinned key. */
static bool true_head_answers(struct cod_boot *boot)
{
	struct cod_error err;
	return send_heartbeat(boot, NULL, &err) || err.kind == COD_ERROR_STALE;
}

/* The address is taken only if the true head answers there, and then slurmd must learn it. */
static void look_for_moved_head(struct cod_boot *boot)
{
	struct cod_node *node = boot->node;
	char found[INET_ADDRSTRLEN] = "";
	struct cod_error err;
	if (!cod_discovery_find_head(&boot->host.platform, found, &err) || cod_equal(found, node->link.head))
		return;

	char old[INET_ADDRSTRLEN];
	strcpy(old, node->link.head);
	strcpy(node->link.head, found);
	if (!true_head_answers(boot) || !cod_node_boot_set_names(boot, &err)) {
		strcpy(node->link.head, old);
		return;
	}

	cod_log("the head has moved from %s to %s", old, found);
	node->admission = 0;
}

static void follow_clock(struct cod_boot *boot, const struct cod_heartbeat_reply *reply, bool has_slurmd)
{
	struct cod_node *node = boot->node;
	bool may_set = has_slurmd && boot->host.kind != COD_MACHINE_EXISTING;
	struct cod_error err;
	if (may_set && !cod_setup_clock(reply->times.clock_ms, node->link.round_trip_ms, &err))
		cod_node_boot_complain(node, &err);
	else
		node->complaint[0] = '\0';
}

static bool has_setup_changed(const struct cod_boot *boot, const struct cod_heartbeat_reply *reply)
{
	return !cod_equal(reply->setup_digest ?: "", boot->setup->digest ?: "");
}

static bool fetch_setup(struct cod_boot *boot, struct cod_error *err)
{
	cod_auto(cod_machine_setup, setup);
	if (!cod_registration_call(&boot->node->link, &cod_route_setup, &(struct cod_sender){ 0 }, &setup, err))
		return false;
	if (!cod_owner_policy_trim_setup(&boot->host, &setup, err))
		return false;

	cod_node_setup_want(&boot->node->setup, &setup);
	return true;
}

static struct cod_keepalive *hold_lease(const struct cod_node *node)
{
	return cod_keepalive_start(&node->link, node->phase, node->welcome.times.next_ms);
}

/*
 * A change that fails here takes the node out of service, and leaves its jobs running. True if anything was done, which
 * the head should hear of at once.
 */
static bool follow_setup(struct cod_boot *boot, const struct cod_heartbeat_reply *reply)
{
	struct cod_node *node = boot->node;
	bool is_new = has_setup_changed(boot, reply);
	struct cod_error err;
	if (is_new && !fetch_setup(boot, &err)) {
		cod_node_boot_complain(node, &err);
		return false;
	}

	if (!is_new && has_trouble(node, COD_TROUBLE_CHANGING) && !is_time_to_retry(node))
		return false;
	if (!cod_node_setup_is_due(&node->setup, reply->is_drained))
		return false;

	cod_cleanup(cod_keepalive_stopp) __attribute__((unused)) struct cod_keepalive *keepalive = hold_lease(node);
	cod_monitor_use(NULL);
	if (cod_node_setup_apply(&node->setup, &boot->host, reply->is_drained, &node->failure)) {
		begin_health_checks(boot);
		if (has_trouble(node, COD_TROUBLE_CHANGING))
			recover(boot);
	} else {
		give_up_for_now(boot, COD_TROUBLE_CHANGING);
	}

	cod_node_boot_list_accounts(boot);
	return true;
}

/* True if that changed something that the head should hear of at once. */
static bool follow_admission(struct cod_boot *boot, int64_t admission)
{
	struct cod_node *node = boot->node;
	if (node->phase == COD_PHASE_FAILED || admission == 0 || admission == node->admission)
		return false;

	if (!cod_boot_run(boot, cod_node_boot_steps, COD_STAGE_SLURMD, &node->failure)) {
		give_up_for_now(boot, COD_TROUBLE_BOOTING);
		return true;
	}

	node->admission = admission;
	node->phase = COD_PHASE_RUNNING;
	cod_boot_complete(boot);
	return true;
}

/* Does what the head has replied, and waits until the next heartbeat is due. */
static void follow_reply(struct cod_boot *boot, const struct cod_heartbeat_reply *reply)
{
	struct cod_node *node = boot->node;
	bool has_slurmd = node->admission > 0 && !has_trouble(node, COD_TROUBLE_BOOTING);
	follow_clock(boot, reply, has_slurmd);
	if (reply->has_heeded_health)
		cod_monitor_heeded(node->health.verdict);

	bool has_news = false;
	if (has_slurmd)
		has_news = follow_setup(boot, reply);
	if (follow_admission(boot, reply->admission))
		has_news = true;
	if (has_news || reply->times.next_ms <= 0)
		return;

	if (node->phase != COD_PHASE_PREPARED)
		cod_log_tail_follow(&node->log, &node->link, node->phase, node->health.verdict, reply->times.next_ms);
	cod_registration_hang_up(&node->link);
	cod_monitor_sleep(reply->times.next_ms);
}

/* Returns when it is time to shut down, or to join again. */
static void stay(struct cod_boot *boot)
{
	struct cod_node *node = boot->node;
	struct cod_backoff backoff = { RETRY_MIN_MS, RETRY_MAX_MS };
	while (!cod_interrupted()) {
		if (has_trouble(node, COD_TROUBLE_BOOTING) && is_time_to_retry(node))
			return;
		watch_daemons(boot);

		cod_auto(cod_heartbeat_reply, reply);
		struct cod_error err;
		if (!send_heartbeat(boot, &reply, &err)) {
			cod_node_boot_complain(node, &err);
			if (err.kind == COD_ERROR_STALE)
				return;
			if (cod_backoff_sleep(&backoff))
				look_for_moved_head(boot);
			continue;
		}

		backoff.next_ms = RETRY_MIN_MS;
		if (has_trouble(node, COD_TROUBLE_BOOTING) && has_setup_changed(boot, &reply))
			return;
		follow_reply(boot, &reply);
	}
}

static bool announce_ending(struct cod_boot *boot, enum cod_ending ending, struct cod_error *err)
{
	struct cod_node *node = boot->node;
	node->link.single_attempt = true;
	if (ending != COD_ENDING_REBOOT) {
		cod_autofree char *log = cod_log_tail_read(&node->log, &boot->host);
		return cod_registration_call(&node->link, &cod_route_leave, &(struct cod_leave){ .log = log }, NULL,
		                             err);
	}

	node->phase = COD_PHASE_REBOOTING;
	return send_heartbeat(boot, NULL, err);
}

/* Only a machine that goes off leaves. One that reboots keeps its name, and a restart of firstboot ends no job. */
static void say_goodbye(struct cod_boot *boot)
{
	cod_interrupt_forget();
	enum cod_ending ending = boot->host.services->ending();
	if (ending == COD_ENDING_FIRSTBOOT)
		return;

	cod_setup_flush_mounts(&boot->setup->shared_folders);
	cod_setup_flush_mounts(&boot->node->setup.mounts);

	struct cod_error err;
	if (announce_ending(boot, ending, &err))
		cod_log(ending == COD_ENDING_REBOOT ? "rebooting" : "left the cluster");
	else
		cod_log("%s; this node's lease will run out instead", err.message);
}

static bool set_up(struct cod_boot *boot)
{
	cod_cleanup(cod_keepalive_stopp) __attribute__((unused)) struct cod_keepalive *keepalive =
		hold_lease(boot->node);
	return cod_boot_run(boot, cod_node_boot_steps, COD_STAGE_SETUP, &boot->node->failure);
}

/* What follows a join. True if the machine is to shut down, and false if it is to join again. */
static bool be_member(struct cod_boot *boot)
{
	struct cod_node *node = boot->node;
	node->phase = COD_PHASE_PREPARING;
	node->admission = 0;
	if (!node->welcome.is_resumed)
		cod_jobs_kill();

	struct cod_notice_watch *watch = boot->setup->is_spot ? cod_notice_watch_start(&node->link) : NULL;
	if (set_up(boot))
		begin_health_checks(boot);
	else
		give_up_for_now(boot, COD_TROUBLE_BOOTING);
	stay(boot);
	cod_monitor_use(NULL);

	/* On GCP the notice comes with the signal to shut down. */
	bool is_ending = cod_interrupted();
	bool has_notice = watch && cod_notice_watch_stop(watch, is_ending);
	if (has_notice && is_ending)
		cod_jobs_await(CHECKPOINT_MS);
	return is_ending;
}

static bool live(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_boot_run(boot, cod_node_boot_steps, COD_STAGE_START, err))
		return false;

	while (cod_boot_run(boot, cod_node_boot_steps, COD_STAGE_JOIN, err)) {
		if (be_member(boot)) {
			say_goodbye(boot);
			return true;
		}

		/* Its name may be another machine's by now. */
		boot->host.services->stop(COD_SLURMD);
	}
	return false;
}

bool cod_live_as_node(struct cod_boot *boot, struct cod_error *err)
{
	cod_cleanup(node_free) struct cod_node node = { 0 };
	boot->node = &node;
	boot->setup = &node.setup.wanted;

	bool has_ended_well = live(boot, err);

	boot->node = NULL;
	boot->setup = NULL;
	return has_ended_well;
}
