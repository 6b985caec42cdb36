/* A compute node's life: find the head, join, prepare, start slurmd when told to, hold the lease, and leave. */
#include "cluster/activity.h"
#include "cluster/site.h"
#include "common/clock.h"
#include "common/log.h"
#include "discovery/hardware.h"
#include "firstboot/cloud_init.h"
#include "firstboot/existing/owner_policy.h"
#include "firstboot/metadata_proxy.h"
#include "firstboot/jobs.h"
#include "firstboot/keepalive.h"
#include "firstboot/node_site.h"
#include "firstboot/notice.h"
#include "firstboot/registration.h"
#include "firstboot/resources.h"
#include "system/setup.h"
#include "system/used_ids.h"
#include "system/volumes.h"

#define RETRY_MIN_MS 4
#define RETRY_MAX_MS (3 * COD_SECOND)
#define REFUSED_RETRY_MS (5 * COD_SECOND)
#define PREPARE_RETRY_MS COD_MINUTE
#define JOINED_MARK COD_MACHINE_RUN "/joined" /* tells a restart of firstboot from a boot */
#define ACTIVITY_REPORT_MS (4 * COD_SECOND)
#define CHECKPOINT_MS (20 * COD_SECOND)

struct node {
	struct cod_host *machine;
	struct cod_registration link;
	json_t *join_message;
	json_t *welcome;        /* the answer to the join */
	struct cod_shape shape; /* as it is once it is prepared */
	json_t *accounts;       /* what its hook and cloud-config have made, whose ids the head must not give out */
	enum cod_phase phase;
	int64_t admission; /* the one for which slurmd was started; 0 if it was not */
	struct cod_node_site site;
	int64_t activity_reported_at;

	/* In the phase COD_PHASE_FAILED: */
	enum trouble {
		TROUBLE_BOOTING,  /* it joins again, and starts over */
		TROUBLE_CHANGING, /* it tries the change again, while slurmd and the jobs run on */
		TROUBLE_DAEMON,   /* it waits for the daemon to stay alive */
	} trouble;
	struct cod_error failure;
	int64_t failed_at;
	char complaint[sizeof(((struct cod_error *)0)->message)];
};

static void node_free(struct node *node)
{
	cod_registration_free(&node->link);
	json_decref(node->join_message);
	json_decref(node->welcome);
	cod_node_site_free(&node->site);
	json_decref(node->accounts);
}

/* A wait can be long, so the console gets each reason once. Figures in it, such as a duration, do not count. */
static void complain(struct node *node, const struct cod_error *err)
{
	char gist[sizeof(node->complaint)], *end = gist;
	for (const char *at = err->message; *at; at++)
		if (*at < '0' || *at > '9')
			*end++ = *at;
	*end = '\0';
	if (err->kind != COD_ERROR_INTERRUPTED && !cod_equal(gist, node->complaint))
		cod_log("%s; trying again", err->message);
	strcpy(node->complaint, gist);
}

static bool describe_self(struct node *node, struct cod_error *err)
{
	const struct cod_node_config *config = &node->machine->platform.config;
	cod_autofree char *host_key = NULL;
	struct cod_shape shape;
	if (!cod_hardware_measure("", &shape, err) ||
	    (!node->machine->is_existing && !cod_setup_host_key(NULL, &host_key, err)))
		return false;
	/* With a key from the provider, a node that never joins can still be looked into. */
	if (json_array_size(node->machine->platform.ssh_keys) > 0 && !cod_setup_ssh(node->machine, NULL, err))
		return false;
	node->join_message =
		json_pack("{s:b, s:s, s:s, s:o, s:s*}", "booted",
	                  !node->machine->is_real || !cod_file_exists(JOINED_MARK), "secret", config->token.secret,
	                  "group", config->group, "shape", cod_shape_to_json(&shape), "host_key", host_key);
	return cod_registration_open(node->machine, &node->link, err);
}

/* Tries for as long as it takes: the head may boot later, move, or learn of this node's group. */
static bool join(struct node *node, struct cod_error *err)
{
	json_decref(cod_take(node->welcome));
	json_object_set(node->join_message, "name", json_object_get(node->link.identity, "name"));
	if (!cod_registration_introduce(node->machine, node->join_message, err))
		return false;
	for (struct cod_backoff backoff = { RETRY_MIN_MS, RETRY_MAX_MS }; cod_check_interrupt(err);) {
		cod_host_enter(node->machine, "find");
		bool found = cod_discovery_find_head(&node->machine->platform, node->link.head, err);
		if (!found && err->kind == COD_ERROR_INVALID)
			return false;
		if (found) {
			cod_host_enter(node->machine, "join");
			if (cod_registration_call(&node->link, "join", node->join_message, &node->welcome, err)) {
				cod_log("joined the head at %s as %s", node->link.head,
				        cod_json_text(node->welcome, "name"));
				json_object_del(node->join_message, "booted");
				return cod_owner_policy_trim_site(node->machine, node->welcome, err) &&
				       cod_file_put(JOINED_MARK, "", 0600, err);
			}
		}
		complain(node, err);
		if (err->kind == COD_ERROR_PERMISSION)
			backoff.next_ms = REFUSED_RETRY_MS;
		cod_backoff_sleep(&backoff);
	}
	return false;
}

static bool set_names(struct node *node, struct cod_error *err)
{
	char own_address[INET_ADDRSTRLEN];
	return cod_net_address_towards(node->link.head, own_address, err) &&
	       cod_setup_names(node->machine, cod_json_text(node->welcome, "name"), own_address, node->link.head, err);
}

static bool set_clock(const struct node *node, const json_t *answer, struct cod_error *err)
{
	return node->machine->is_existing ||
	       cod_setup_clock(cod_json_integer(answer, "time_ms"), node->link.round_trip_ms, err);
}

static bool set_up_logins(struct node *node, struct cod_error *err)
{
	struct cod_host *machine = node->machine;
	return machine->is_existing || (cod_setup_admin_password(cod_json_text(node->welcome, "admin_password"), err) &&
	                                cod_setup_ssh(machine, json_object_get(node->welcome, "admin_keys"), err) &&
	                                (!machine->is_real || cod_setup_job_gate(err)));
}

static bool set_up_site(struct node *node, struct cod_error *err)
{
	struct cod_host *machine = node->machine;
	const json_t *welcome = node->welcome, *group = json_object_get(welcome, "group");
	return cod_setup_users(json_object_get(welcome, "users"), err) &&
	       cod_site_place_files(json_object_get(welcome, "slurm_files"), COD_SLURM_FOLDER, err) &&
	       cod_setup_scratch(machine, group, json_object_get(welcome, "site_mounts"), err) &&
	       cod_identity_serve(machine, group, err) && cod_cloud_init_run_user_parts(machine, err) &&
	       cod_setup_mounts_and_hook(machine, json_object_get(welcome, "site_mounts"),
	                                 json_object_get(group, "hook"), cod_json_integer(welcome, "hook_timeout"),
	                                 err) &&
	       cod_resources_prepare(machine, group, &node->shape, err);
}

static void list_accounts(struct node *node)
{
	json_decref(node->accounts);
	node->accounts = node->machine->is_existing ? NULL : cod_foreign_accounts();
	/* A directory service can list thousands, and a message is small. */
	while (json_object_size(node->accounts) > COD_NODE_ACCOUNTS_MAX)
		json_object_del(node->accounts, json_object_iter_key(json_object_iter(node->accounts)));
}

static bool prepare(struct node *node, struct cod_error *err)
{
	struct cod_host *machine = node->machine;
	const json_t *welcome = node->welcome;
	cod_cleanup(cod_keepalive_stopp) __attribute__((unused)) struct cod_keepalive *keepalive =
		cod_keepalive_start(&node->link, node->phase, cod_json_integer(welcome, "next_ms"));
	cod_cleanup(cod_bytes_free) struct cod_bytes munge_key = { 0 };
	cod_host_enter(machine, "prepare");
	if (!set_clock(node, welcome, err) ||
	    !cod_registration_keep_name(&node->link, cod_json_text(welcome, "name"), err) || !set_names(node, err) ||
	    !set_up_logins(node, err) || !cod_setup_reboot(machine, err) ||
	    !cod_unbase64(cod_json_text(welcome, "munge_key"), &munge_key, err) ||
	    !cod_setup_munge(machine, &munge_key, err) || !cod_setup_await_munge(err) ||
	    !cod_setup_mounts(json_object_get(welcome, "mounts"), err) || !set_up_site(node, err))
		return false;
	list_accounts(node);
	node->phase = COD_PHASE_PREPARED;
	cod_host_enter(node->machine, "admit");
	return true;
}

/* -b, since Slurm ignores a machine that booted before its record asked for one; -N, since it would keep a domain. */
static bool start_slurmd(struct node *node, struct cod_error *err)
{
	const json_t *group = json_object_get(node->welcome, "group");
	cod_autofree char *features =
		group ? cod_group_features(group) : cod_copy(node->machine->platform.config.group);
	cod_autofree char *gres = cod_group_gres(group, node->shape.gpus),
			  *traits = cod_format("Feature=%s%s%s", features, *gres ? " Gres=" : "", gres);
	cod_host_enter(node->machine, "slurmd");
	if (!node->machine->services->start(COD_SLURMD,
	                                    COD_ARGV("-b", "-Z", "-N", cod_json_text(node->welcome, "name"), "--conf",
	                                             traits, "--conf-server", COD_HEAD_NAME),
	                                    err))
		return false;
	node->phase = COD_PHASE_RUNNING;
	cod_host_enter(node->machine, NULL);
	return true;
}

/* The node stays joined, so that the head can show why it takes no jobs. */
static void give_up_for_now(struct node *node, enum trouble trouble)
{
	if (cod_interrupted())
		return;
	cod_host_failed(node->machine, &node->failure);
	if (trouble != TROUBLE_DAEMON)
		cod_error_prefix(&node->failure, "phase %s", node->machine->phase ?: "update");
	node->trouble = trouble;
	node->phase = COD_PHASE_FAILED;
	node->failed_at = cod_now_ms();
}

static void recover(struct node *node)
{
	cod_log("this machine works again");
	node->phase = COD_PHASE_RUNNING;
	cod_host_enter(node->machine, NULL);
}

static bool has_trouble(const struct node *node, enum trouble trouble)
{
	return node->phase == COD_PHASE_FAILED && node->trouble == trouble;
}

static void watch_daemons(struct node *node)
{
	if (node->phase != COD_PHASE_RUNNING && !has_trouble(node, TROUBLE_DAEMON))
		return;

	bool all_alive = cod_services_check(node->machine->services, &node->failure);
	if (all_alive && node->phase == COD_PHASE_FAILED)
		recover(node);
	else if (!all_alive && node->phase == COD_PHASE_RUNNING)
		give_up_for_now(node, TROUBLE_DAEMON);
}

static void add_activity(struct node *node, json_t *message)
{
	cod_cleanup(cod_activity_free) struct cod_activity activity = { 0 };
	if (node->admission == 0 || cod_now_ms() - node->activity_reported_at < ACTIVITY_REPORT_MS)
		return;
	if (!cod_activity_scan(&activity))
		return;
	json_object_set_new(message, "activity", cod_activity_to_json(&activity));
	node->activity_reported_at = cod_now_ms();

	/* The lease matters more. The margin is for the node's identity, which is added last. */
	if (json_dumpb(message, NULL, 0, JSON_COMPACT) > COD_MESSAGE_MAX - COD_KIB)
		json_object_del(message, "activity");
}

static bool heartbeat(struct node *node, json_t **ret_orders, struct cod_error *err)
{
	json_auto_t *message =
		json_pack("{s:s, s:O}", "phase", cod_phase_name(node->phase), "timings", node->machine->timings);
	json_object_set(message, "site_digest", json_object_get(node->site.wanted, "site_digest"));
	json_object_set_new(message, "needs_drain", json_boolean(node->site.needs_drain));
	if (json_object_size(node->accounts) > 0)
		json_object_set(message, "accounts", node->accounts);
	if (node->phase == COD_PHASE_PREPARED)
		json_object_set_new(message, "shape", cod_shape_to_json(&node->shape));
	if (node->phase == COD_PHASE_FAILED)
		cod_json_set_text(message, "error", cod_printable(node->failure.message));
	add_activity(node, message);
	return cod_registration_call(&node->link, "heartbeat", message, ret_orders, err);
}

/* The address is taken only if the true head answers there, and then slurmd must learn it. */
static void look_for_moved_head(struct node *node)
{
	char old[INET_ADDRSTRLEN], found[INET_ADDRSTRLEN] = "";
	struct cod_error err;
	if (!cod_discovery_find_head(&node->machine->platform, found, &err) || cod_equal(found, node->link.head))
		return;
	strcpy(old, node->link.head);
	strcpy(node->link.head, found);
	json_auto_t *orders = NULL;
	if ((heartbeat(node, &orders, &err) || err.kind == COD_ERROR_STALE) && set_names(node, &err)) {
		cod_log("the head has moved from %s to %s", old, found);
		node->admission = 0;
	} else {
		strcpy(node->link.head, old);
	}
}

static bool has_site_changed(const struct node *node, const json_t *orders)
{
	return !cod_equal(cod_json_text(orders, "site_digest"), cod_json_text(node->site.wanted, "site_digest"));
}

static bool fetch_site(struct node *node, struct cod_error *err)
{
	json_auto_t *message = json_object(), *site = NULL;
	if (!cod_registration_call(&node->link, "site", message, &site, err) ||
	    !cod_owner_policy_trim_site(node->machine, site, err))
		return false;

	cod_node_site_want(&node->site, site);
	json_object_set(node->welcome, "group", json_object_get(site, "group"));
	return true;
}

static bool is_time_to_retry(const struct node *node)
{
	return cod_now_ms() - node->failed_at > PREPARE_RETRY_MS;
}

/*
 * A change that fails here takes the node out of service, and leaves its jobs running. True if anything was done, which
 * the head should hear of at once.
 */
static bool follow_site(struct node *node, const json_t *orders)
{
	struct cod_error err;
	bool is_new = has_site_changed(node, orders), is_drained = cod_json_flag(orders, "drained");
	if (is_new && !fetch_site(node, &err)) {
		complain(node, &err);
		return false;
	}
	if (!is_new && has_trouble(node, TROUBLE_CHANGING) && !is_time_to_retry(node))
		return false;
	if (!cod_node_site_is_due(&node->site, is_drained))
		return false;

	cod_cleanup(cod_keepalive_stopp) __attribute__((unused)) struct cod_keepalive *keepalive =
		cod_keepalive_start(&node->link, node->phase, cod_json_integer(node->welcome, "next_ms"));
	if (!cod_node_site_apply(&node->site, node->machine, is_drained, &node->failure))
		give_up_for_now(node, TROUBLE_CHANGING);
	else if (has_trouble(node, TROUBLE_CHANGING))
		recover(node);
	list_accounts(node);
	return true;
}

/* True if that changed something that the head should hear of at once. */
static bool obey(struct node *node, const json_t *orders)
{
	int64_t admission = cod_json_integer(orders, "admission");
	if (node->phase == COD_PHASE_FAILED || admission == 0 || admission == node->admission)
		return false;
	if (start_slurmd(node, &node->failure))
		node->admission = admission;
	else
		give_up_for_now(node, TROUBLE_BOOTING);
	return true;
}

/* Returns when it is time to shut down, or to join again. */
static void stay(struct node *node)
{
	struct cod_backoff backoff = { 100, RETRY_MAX_MS };
	while (!cod_interrupted()) {
		if (has_trouble(node, TROUBLE_BOOTING) && is_time_to_retry(node))
			return;
		watch_daemons(node);

		json_auto_t *orders = NULL;
		struct cod_error err;
		if (heartbeat(node, &orders, &err)) {
			backoff.next_ms = 100;
			if (has_trouble(node, TROUBLE_BOOTING) && has_site_changed(node, orders))
				return;

			bool has_slurmd = node->admission > 0 && !has_trouble(node, TROUBLE_BOOTING);
			if (has_slurmd && !set_clock(node, orders, &err))
				complain(node, &err);
			else
				node->complaint[0] = '\0';

			bool has_news = has_slurmd && follow_site(node, orders);
			has_news |= obey(node, orders);
			int64_t pause = cod_json_integer(orders, "next_ms");
			if (!has_news && pause > 0) {
				cod_registration_hang_up(&node->link);
				cod_sleep(pause);
			}
			continue;
		}
		complain(node, &err);
		if (err.kind == COD_ERROR_STALE)
			return;
		if (cod_backoff_sleep(&backoff))
			look_for_moved_head(node);
	}
}

/* Only a machine that goes off leaves. One that reboots keeps its name, and a restart of firstboot ends no job. */
static void say_goodbye(struct node *node)
{
	cod_interrupt_forget();
	enum cod_ending ending = node->machine->services->ending();
	if (ending == COD_ENDING_FIRSTBOOT)
		return;
	cod_setup_flush_mounts(json_object_get(node->welcome, "mounts"));
	cod_setup_flush_mounts(node->site.mounts);
	node->link.single_attempt = true;
	node->phase = COD_PHASE_REBOOTING;
	json_auto_t *message = json_object(), *reply = NULL;
	struct cod_error err;
	if (ending == COD_ENDING_REBOOT ? heartbeat(node, &reply, &err)
	                                : cod_registration_call(&node->link, "leave", message, &reply, &err))
		cod_log(ending == COD_ENDING_REBOOT ? "rebooting" : "left the cluster");
	else
		cod_log("%s; this node's lease will run out instead", err.message);
}

bool cod_live_as_node(struct cod_host *machine, struct cod_error *err)
{
	cod_cleanup(node_free) struct node node = { .machine = machine };
	if (!describe_self(&node, err))
		return false;
	while (join(&node, err)) {
		node.phase = COD_PHASE_PREPARING;
		node.admission = 0;
		if (json_is_false(json_object_get(node.welcome, "resumed")))
			cod_jobs_kill();
		struct cod_notice_watch *watch =
			cod_json_flag(node.welcome, "spot") ? cod_notice_watch_start(&node.link) : NULL;
		cod_node_site_begin(&node.site, node.welcome);
		if (!prepare(&node, &node.failure))
			give_up_for_now(&node, TROUBLE_BOOTING);
		stay(&node);
		bool ending = cod_interrupted();
		/* On GCP the notice comes with the signal to shut down. */
		if (watch && cod_notice_watch_stop(watch, ending) && ending)
			cod_jobs_await(CHECKPOINT_MS);
		if (ending) {
			say_goodbye(&node);
			return true;
		}
		/* Its name may be another machine's by now. */
		machine->services->stop(COD_SLURMD);
	}
	return false;
}
