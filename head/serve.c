/* Puts the daemon together, and takes it apart. */
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "discovery/hardware.h"
#include "discovery/mdns.h"
#include "head/head.h"
#include "head/names.h"
#include "head/package.h"
#include "head/roster/rebuild.h"
#include "head/roster/secrets.h"
#include "head/roster/usage.h"
#include "head/tls_gate.h"

#include <event2/event.h>
#include <pwd.h>
#include <signal.h>
#include <sys/eventfd.h>

#define ROSTER_FOLDER COD_MACHINE_STATE "/roster"
#define ROSTER_PATH ROSTER_FOLDER "/roster.db"
#define ROSTER_COPY_MS COD_MINUTE
#define FIRST_COPY_MS (2 * COD_SECOND) /* so as not to hold up the first joins */
#define REJOIN_MS (10 * COD_SECOND)
#define DNS_PORT 53
#define ADMIN_BODY_MAX (16 * COD_MIB)
#define METER_MS (10 * COD_SECOND)
#define TICK_MICROSECONDS 100000

struct daemon {
	struct cod_head head;
	EVP_PKEY *tls_key;
	int registrar_fd, admin_fd, dns_fd, notify;
	struct event_base *base;
	struct event *tick;
	struct cod_server *registrar, *admin;
	struct cod_tls_gate *gate;
	struct evdns_server_port *names;
	struct cod_announcement *announcement;
};

static void daemon_free(struct daemon *self)
{
	cod_announcement_freep(&self->announcement);
	if (self->base) {
		if (self->names)
			evdns_close_server_port(self->names);
		cod_server_free(self->registrar);
		cod_server_free(self->admin);
		event_free(self->tick);
		event_base_free(self->base);
	}
	if (self->gate)
		cod_tls_gate_free(self->gate);
	cod_reconciler_stop(self->head.reconciler);
	cod_group_calls_stopp(&self->head.calls);
	cod_reconciler_free(self->head.reconciler);
	cod_instance_cache_freep(&self->head.census);
	cod_roster_closep(&self->head.roster);
	cod_site_free(&self->head.site);
	cod_node_config_free(&self->head.config);
	EVP_PKEY_free(self->tls_key);
	free(self->head.munge_key);
}

static bool load_keys(struct daemon *self, struct cod_error *err)
{
	struct cod_node_config *config = &self->head.config;
	cod_cleanup(cod_bytes_free) struct cod_bytes munge_key = { 0 };
	char pin[COD_SHA256_HEX];
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, config, err) ||
	    !cod_file_read(COD_MUNGE_KEY_PATH, COD_KIB, &munge_key, err))
		return false;
	cod_site_set(&self->head.site, config->spec);
	self->head.munge_key = cod_base64(munge_key.data, munge_key.size);
	if (!cod_key_parse(cod_json_text(config->json, "tls_key"), &self->tls_key, err))
		return cod_fail_within(err, COD_HEAD_CONFIG_PATH ": tls_key");
	cod_token_pin(self->tls_key, pin);
	return cod_equal(pin, config->token.pin) ||
	       cod_fail(err, COD_ERROR_INVALID, COD_HEAD_CONFIG_PATH ": the token was not made for this tls_key");
}

/* Existing machines have their own ways to find each other, and the port may be a name server's. */
static bool serves_names(const struct cod_head *head)
{
	return !cod_json_flag(head->config.spec, COD_EXISTING);
}

/* All that needs root. No byte from the network is read before this has given root up. */
static bool use_privileges(struct daemon *self, struct cod_error *err)
{
	umask(077);
	cod_process_raise_file_limit();
	const struct passwd *user = getpwnam(COD_HEAD_USER);
	if (!load_keys(self, err) || !cod_folder_make(ROSTER_FOLDER, 0700, err))
		return false;
	if (user && chown(ROSTER_FOLDER, user->pw_uid, user->pw_gid) < 0)
		return cod_fail_errno(err, "cannot set the owner of " ROSTER_FOLDER ": %m");
	return cod_net_listen(SOCK_STREAM, COD_REGISTRAR_PORT, &self->registrar_fd, err) &&
	       (!serves_names(&self->head) || cod_net_listen(SOCK_DGRAM, DNS_PORT, &self->dns_fd, err)) &&
	       cod_net_unix_listen(SOCK_STREAM, COD_ADMIN_SOCKET, &self->admin_fd, err) &&
	       (!user || chown(COD_ADMIN_SOCKET, user->pw_uid, user->pw_gid) == 0 ||
	        cod_fail_errno(err, "cannot set the owner of " COD_ADMIN_SOCKET ": %m")) &&
	       cod_process_become(COD_HEAD_USER, err);
}

void cod_head_meter(struct cod_head *head)
{
	int64_t now = cod_now_ms();
	cod_usage_add(head->roster, head->config.spec, head->metered_at ? now - head->metered_at : 0);
	head->metered_at = now;
}

void cod_head_copy_roster(struct cod_head *head)
{
	struct cod_error err;
	head->roster_copied_at = cod_now_ms();
	if (!cod_roster_copy(head->roster, ROSTER_PATH, &err))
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
	cod_server_resume(self->admin);
	cod_tls_gate_sweep(self->gate);
	if (cod_now_ms() - self->head.metered_at > METER_MS || cod_interrupted())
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
	self->registrar = cod_server_new(self->base, head, cod_registrar_routes, COD_MESSAGE_MAX);
	self->admin = cod_server_new(self->base, head, cod_admin_routes, ADMIN_BODY_MAX);
	self->tick = cod_must(event_new(self->base, self->notify, EV_READ | EV_PERSIST, on_tick, self));
	if (serves_names(head))
		self->names = cod_names_serve(self->base, self->dns_fd, head);
	cod_package_serve(cod_server_http(self->registrar));
	if (event_add(self->tick, &(struct timeval){ .tv_usec = TICK_MICROSECONDS }) < 0 ||
	    evhttp_accept_socket(cod_server_http(self->admin), self->admin_fd) < 0)
		return cod_fail_errno(err, "cannot start the event loop: %m");
	return cod_tls_gate_open(cod_server_http(self->registrar), self->registrar_fd, self->tls_key, &self->gate, err);
}

static void wake(void *reconciler)
{
	cod_reconciler_wake(reconciler);
}

static bool start_reconciling(struct daemon *self, struct cod_error *err)
{
	struct cod_head *head = &self->head;
	struct cod_pass_context context = { .spec = head->config.spec, .roster = head->roster, .notify = self->notify };
	const struct cod_provider *provider;
	if (!cod_provider_of_groups(context.spec, &provider, err))
		return false;
	context.census = head->census = cod_instance_cache_new(context.spec, head->roster, cod_provider_poll_ms(provider));
	if (cod_spec_autoscales(context.spec) &&
	    !(cod_hardware_measure("", &context.own_shape, err) &&
	      cod_group_calls_start(&head->config, provider, head->census, wake, head->reconciler, &head->calls, err)))
		return false;
	context.calls = head->calls;
	context.idle_until = head->rejoining_until;
	return cod_reconciler_start(head->reconciler, &context, head->exports_home, err);
}

static bool open_roster(struct cod_head *head, struct cod_error *err)
{
	char hash[COD_SHA256_HEX];
	cod_token_hash(&head->config.token, hash);
	bool rebuilt;
	if (!cod_roster_open_or_rebuild(ROSTER_PATH, &head->roster, &rebuilt, err))
		return false;

	/* A member learns that it is no longer known at its next heartbeat, which is due within a quarter of a lease.
	 */
	if (rebuilt)
		head->rejoining_until =
			cod_now_ms() + REJOIN_MS + cod_json_integer(head->config.spec, "lease") * COD_SECOND / 4;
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
	if (cod_equal(head->config.discovery, "mdns") &&
	    !cod_mdns_announce(head->config.token.id, head->config.cluster, &self.announcement, err))
		return false;
	if (!open_roster(head, err) || !start_reconciling(&self, err) || !open_services(&self, err))
		return false;
	cod_log("serving cluster %s, id %s", head->config.cluster, head->config.token.id);
	return event_base_dispatch(self.base) >= 0 || cod_fail(err, COD_ERROR_FAILED, "the event loop failed");
}
