#include "discovery/mdns.h"

#include "cluster/protocol.h"
#include "common/log.h"

#include <avahi-common/error.h>
#include <avahi-common/malloc.h>
#include <avahi-common/thread-watch.h>
#include <avahi-common/timeval.h>
#include <avahi-core/core.h>
#include <avahi-core/log.h>
#include <avahi-core/publish.h>

#define ADDRESS_CHECK_MS 5000

static void on_avahi_log(AvahiLogLevel level, const char *text)
{
	if (level == AVAHI_LOG_ERROR)
		cod_log("Avahi: %s", text);
}

static bool start_server(const AvahiPoll *poll, AvahiServer **ret, struct cod_error *err)
{
	AvahiServerConfig config;
	avahi_server_config_init(&config);
	config.use_ipv6 = config.enable_wide_area = 0;
	config.publish_addresses = config.publish_hinfo = config.publish_workstation = config.publish_domain = 0;
	avahi_set_log_function(on_avahi_log);

	int code = 0;
	*ret = avahi_server_new(poll, &config, NULL, NULL, &code);
	avahi_server_config_free(&config);
	if (!*ret)
		return cod_fail(err, COD_ERROR_FAILED, "cannot start mDNS: %s", avahi_strerror(code));
	return true;
}

struct cod_announcement {
	AvahiThreadedPoll *poll;
	AvahiServer *server;
	AvahiSEntryGroup *group;
	AvahiTimeout *timer;
	char *host, *service, *cluster;
	struct cod_interfaces announced;
};

/*
 * Probing for a name conflict would take 1.6 s, and a name that holds the cluster's id cannot have one. Only single
 * records can be added without it.
 */
static void add_record(struct cod_announcement *self, AvahiIfIndex interface, AvahiRecord *record)
{
	AvahiPublishFlags flags =
		record->key->type == AVAHI_DNS_TYPE_PTR
			? 0
			: AVAHI_PUBLISH_UNIQUE | AVAHI_PUBLISH_NO_PROBE | AVAHI_PUBLISH_ALLOW_MULTIPLE;
	int code = avahi_server_add(self->server, self->group, interface, AVAHI_PROTO_INET, flags, record);
	if (code < 0)
		cod_log("cannot announce %s: %s", record->key->name, avahi_strerror(code));
	avahi_record_unref(record);
}

static AvahiRecord *new_record(const char *name, uint16_t type)
{
	return cod_must(avahi_record_new_full(name, AVAHI_DNS_CLASS_IN, type, AVAHI_DEFAULT_TTL_HOST_NAME));
}

static void publish(struct cod_announcement *self)
{
	avahi_s_entry_group_reset(self->group);
	AvahiRecord *record = new_record(COD_MDNS_TYPE ".local", AVAHI_DNS_TYPE_PTR);
	record->data.ptr.name = avahi_strdup(self->service);
	add_record(self, AVAHI_IF_UNSPEC, record);

	record = new_record(self->service, AVAHI_DNS_TYPE_SRV);
	record->data.srv.port = COD_REGISTRAR_PORT;
	record->data.srv.name = avahi_strdup(self->host);
	add_record(self, AVAHI_IF_UNSPEC, record);

	record = new_record(self->service, AVAHI_DNS_TYPE_TXT);
	record->data.txt.string_list = avahi_string_list_add_pair(NULL, "cluster", self->cluster);
	add_record(self, AVAHI_IF_UNSPEC, record);

	cod_each (interface, self->announced) {
		record = new_record(self->host, AVAHI_DNS_TYPE_A);
		inet_pton(AF_INET, interface->address, &record->data.a.address.address);
		add_record(self, interface->index, record);
	}
	avahi_s_entry_group_commit(self->group);
}

static bool are_same(const struct cod_interfaces *a, const struct cod_interfaces *b)
{
	if (a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (a->items[i].index != b->items[i].index || !cod_equal(a->items[i].address, b->items[i].address))
			return false;
	return true;
}

static void follow_addresses(AvahiTimeout *timer, void *context)
{
	struct cod_announcement *self = context;
	cod_cleanup(cod_interfaces_free) struct cod_interfaces previous = self->announced;
	self->announced = (struct cod_interfaces){ 0 };
	cod_net_interfaces(&self->announced);
	if (avahi_s_entry_group_is_empty(self->group) || !are_same(&previous, &self->announced))
		publish(self);

	struct timeval next;
	avahi_threaded_poll_get(self->poll)->timeout_update(timer, avahi_elapse_time(&next, ADDRESS_CHECK_MS, 0));
}

bool cod_mdns_announce(const char *id, const char *cluster, struct cod_announcement **ret, struct cod_error *err)
{
	cod_cleanup(cod_announcement_freep) struct cod_announcement *self = cod_new(1, sizeof(*self));
	self->host = cod_format("cod-%s.local", id);
	self->service = cod_format(COD_MDNS_SERVICE, id);
	self->cluster = cod_copy(cluster);
	self->poll = cod_must(avahi_threaded_poll_new());

	const AvahiPoll *poll = avahi_threaded_poll_get(self->poll);
	if (!start_server(poll, &self->server, err))
		return false;

	self->group = cod_must(avahi_s_entry_group_new(self->server, NULL, NULL));
	self->timer = poll->timeout_new(poll, NULL, follow_addresses, self);
	follow_addresses(self->timer, self);
	if (avahi_threaded_poll_start(self->poll) < 0)
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "cannot start a thread for mDNS");

	*ret = cod_take(self);
	return true;
}

void cod_announcement_free(struct cod_announcement *self)
{
	avahi_threaded_poll_stop(self->poll);
	if (self->server)
		avahi_server_free(self->server);
	avahi_threaded_poll_free(self->poll);
	cod_interfaces_free(&self->announced);
	free(self->host);
	free(self->service);
	free(self->cluster);
	free(self);
}
