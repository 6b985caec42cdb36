/* Puts the daemon together, and takes it apart. */
#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/process.h"
#include "discovery/hardware.h"
#include "discovery/mdns.h"
#include "head/alerts.h"
#include "head/head.h"
#include "head/metrics/server.h"
#include "head/names.h"
#include "head/node_logs.h"
#include "head/package.h"
#include "head/public_status.h"
#include "head/roster/rebuild.h"
#include "head/roster/secrets.h"
#include "head/slurm/store.h"
#include "head/tls.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/eventfd.h>

#define ROSTER_COPY_MS COD_MINUTE
#define FIRST_COPY_MS (2 * COD_SECOND) /* so as not to hold up the first joins */
#define REJOIN_MS (10 * COD_SECOND)
#define DNS_PORT 53
#define API_BODY_MAX (16 * COD_MIB)
#define REGISTRAR_CONNECTIONS_MAX 512
#define REGISTRAR_LIFETIME_MS (15 * COD_SECOND)
#define TICK_MICROSECONDS 100000

struct daemon {
	struct cod_head head;
	int registrar_fd, api_fd, metrics_fd, dns_fd, notify;
	struct event_base *base;
	struct event *tick;
	struct cod_server *registrar, *api;
	struct cod_metrics_server *metrics;
	struct evdns_server_port *names;
	struct cod_announcement *announcement;
};

static void daemon_free(struct daemon *self)
{
	cod_announcement_freep(&self->announcement);
	if (self->names)
		evdns_close_server_port(self->names);
	cod_server_freep(&self->registrar);
	cod_server_freep(&self->api);
	cod_metrics_server_freep(&self->metrics);
	if (self->base) {
		event_free(self->tick);
		event_base_free(self->base);
	}
	SSL_CTX_free(self->head.tls);

	cod_reconciler_stop(self->head.reconciler);
	cod_group_calls_stopp(&self->head.calls);
	cod_reconciler_free(self->head.reconciler);
	cod_instance_cache_freep(&self->head.instance_cache);
	cod_roster_closep(&self->head.roster);
	cod_served_setup_free(&self->head.setup);
	cod_node_config_clear(&self->head.config);
	free(self->head.munge_key);
}

static bool load_tls_key(struct daemon *self, struct cod_error *err)
{
	const struct cod_node_config *config = &self->head.config;
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *key = NULL;
	if (!cod_key_parse(config->keys.tls_key ?: "", &key, err))
		return cod_fail_within(err, COD_HEAD_CONFIG_PATH ": tls_key");

	char pin[COD_SHA256_HEX];
	cod_token_pin(key, pin);
	if (!cod_equal(pin, config->lasting_pin ?: config->token.pin))
		return cod_fail(err, COD_ERROR_INVALID,
		                COD_HEAD_CONFIG_PATH ": the token was not made for this tls_key");

	return cod_tls_context_new(key, &self->head.tls, err);
}

static bool load_config(struct daemon *self, struct cod_error *err)
{
	struct cod_head *head = &self->head;
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &head->config, err))
		return false;
	cod_served_setup_set(&head->setup, head->config.spec, &head->config.keys);

	cod_cleanup(cod_bytes_free) struct cod_bytes munge_key = { 0 };
	if (!cod_file_read(COD_MUNGE_KEY_PATH, COD_KIB, &munge_key, err))
		return false;
	head->munge_key = cod_base64(munge_key.data, munge_key.size);

	return load_tls_key(self, err);
}

/* Existing machines have their own ways to find each other, and the port may be a name server's. */
static bool serves_names(const struct cod_head *head)
{
	return !head->config.spec->derived.head_is_existing;
}

static bool open_sockets(struct daemon *self, struct cod_error *err)
{
	if (!cod_net_listen(SOCK_STREAM, COD_REGISTRAR_PORT, &self->registrar_fd, err))
		return false;

	if (serves_names(&self->head) && !cod_net_listen(SOCK_DGRAM, DNS_PORT, &self->dns_fd, err))
		return false;

	if (!cod_metrics_server_prepare(&self->metrics_fd, err))
		return false;

	/* The daemon has no route for other users, so they may not even connect, and cannot use up the daemon's
	 * descriptors. */
	if (!cod_net_unix_listen(SOCK_STREAM, COD_API_SOCKET, &self->api_fd, err))
		return false;
	return cod_slurm_give_path(COD_API_SOCKET, err);
}

/* Does all that needs root, and gives root up. No byte from the network is read before that. */
static bool use_privileges(struct daemon *self, struct cod_error *err)
{
	umask(077);
	cod_process_raise_file_limit();
	if (!load_config(self, err))
		return false;

	if (!cod_folder_make(COD_ROSTER_FOLDER, 0700, err))
		return false;
	if (!cod_slurm_give_path(COD_ROSTER_FOLDER, err))
		return false;

	if (!cod_public_status_prepare(err))
		return false;

	if (!cod_alerts_prepare(err))
		return false;

	if (!cod_node_logs_prepare(err))
		return false;

	if (!open_sockets(self, err))
		return false;

	return cod_process_become(COD_HEAD_USER, err);
}

void cod_head_copy_roster(struct cod_head *head)
{
	struct cod_error err;
	head->roster_copied_at = cod_now_ms();
	if (!cod_roster_copy(head->roster, COD_ROSTER_PATH, &err))
		cod_log("cannot copy the roster: %s", err.message);
}

/* Runs when the reconciler has news, and several times a second besides. */
static void on_tick(int fd, short what, void *context)
{
	struct daemon *self = context;
	eventfd_t ignored;
	if (what & EV_READ)
		eventfd_read(fd, &ignored);
	cod_roster_listening(self->head.roster);
	cod_server_resume(self->registrar);
	cod_server_resume(self->api);
	cod_metrics_server_tend(self->metrics);
	cod_public_status_publish(&self->head);

	cod_head_watch_usage(&self->head);
	if (cod_interrupted())
		cod_head_meter(&self->head);
	if (cod_now_ms() - self->head.roster_copied_at > ROSTER_COPY_MS)
		cod_head_copy_roster(&self->head);
	if (cod_interrupted())
		event_base_loopbreak(self->base);
	if (self->head.restarting || cod_roster_is_damaged(self->head.roster))
		raise(SIGTERM); /* the loop ends a tick later, when the answer has gone out */
}

static bool open_services(struct daemon *self, struct cod_error *err)
{
	struct cod_head *head = &self->head;
	self->base = cod_must(event_base_new());
	self->tick = cod_must(event_new(self->base, self->notify, EV_READ | EV_PERSIST, on_tick, self));
	if (event_add(self->tick, &(struct timeval){ .tv_usec = TICK_MICROSECONDS }) < 0)
		return cod_fail_errno(err, "cannot start the event loop: %m");

	if (serves_names(head))
		self->names = cod_names_serve(self->base, self->dns_fd, head);

	struct cod_server_options api = { .table = cod_head_api_table, .http.body_max = API_BODY_MAX };
	if (!cod_server_start(self->base, self->api_fd, head, &api, &self->api, err))
		return false;

	if (!cod_metrics_server_start(self->base, self->metrics_fd, head, &self->metrics, err))
		return false;

	struct cod_server_options registrar = {
		.table = cod_registrar_table,
		.http.body_max = COD_MESSAGE_MAX,
		.http.connections_max = REGISTRAR_CONNECTIONS_MAX,
		.http.lifetime_ms = REGISTRAR_LIFETIME_MS,
		.http.new_stream = cod_tls_new_stream,
		.http.stream_context = head->tls,
		.intercept = cod_package_serve,
	};
	return cod_server_start(self->base, self->registrar_fd, head, &registrar, &self->registrar, err);
}

static void wake(void *reconciler)
{
	cod_reconciler_wake(reconciler);
}

static bool start_reconciling(struct daemon *self, struct cod_error *err)
{
	struct cod_head *head = &self->head;
	struct cod_pass_context context = { .spec = head->config.spec, .roster = head->roster, .notify = self->notify };
	const struct cod_group_provider *provider;
	if (!cod_group_provider_find(context.spec->provider, &provider, err))
		return false;
	head->instance_cache = cod_instance_cache_new(context.spec, head->roster, cod_provider_poll_ms(provider));
	cod_head_watch_usage(head);

	if (cod_spec_autoscales(context.spec)) {
		if (!cod_hardware_measure("", &context.own_shape, err))
			return false;

		if (!cod_group_calls_start(&head->config, provider, head->instance_cache, wake, head->reconciler,
		                           &head->calls, err))
			return false;
	}

	context.instance_cache = head->instance_cache;
	context.calls = head->calls;
	context.idle_until = head->rejoining_until;
	return cod_reconciler_start(head->reconciler, &context, head->exports_home, err);
}

static bool open_roster(struct cod_head *head, struct cod_error *err)
{
	char hash[COD_SHA256_HEX];
	cod_token_hash(&head->config.token, hash);
	bool rebuilt;
	if (!cod_roster_open_or_rebuild(COD_ROSTER_PATH, &head->roster, &rebuilt, err))
		return false;

	/* A member learns that it is no longer known at its next heartbeat, within a quarter of a lease. */
	if (rebuilt)
		head->rejoining_until = cod_now_ms() + REJOIN_MS + head->config.spec->lease_s * COD_SECOND / 4;
	head->roster_copied_at = cod_now_ms() - ROSTER_COPY_MS + FIRST_COPY_MS;
	return cod_secrets_add(head->roster, hash, err);
}

bool cod_head_serve(bool exports_home, struct cod_error *err)
{
	cod_cleanup(daemon_free) struct daemon self = { .head = { .exports_home = exports_home,
		                                                  .reconciler = cod_reconciler_new() },
		                                        .notify = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	struct cod_head *head = &self.head;
	if (!use_privileges(&self, err))
		return false;

	bool announces = head->config.discovery == COD_DISCOVERY_MDNS;
	if (announces && !cod_mdns_announce(head->config.token.id, head->config.cluster, &self.announcement, err))
		return false;

	if (!open_roster(head, err))
		return false;

	if (!start_reconciling(&self, err))
		return false;

	if (!open_services(&self, err))
		return false;

	cod_log("serving cluster %s, id %s", head->config.cluster, head->config.token.id);
	if (event_base_dispatch(self.base) < 0)
		return cod_fail(err, COD_ERROR_FAILED, "the event loop failed");
	return true;
}
