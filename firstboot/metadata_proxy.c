#include "firstboot/metadata_proxy.h"

#include "common/clock.h"
#include "common/thread.h"
#include "discovery/relay.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>

#define PORT 681 /* below 1024, so that no job can pose as the proxy while firstboot is away */
#define CONNECTIONS_MAX 128
#define BACKLOG 1024
#define REQUEST_MAX (8 * COD_KIB)
/* For the whole connection, as a time-out between bytes would let a job hold on by trickling them. */
#define LIFETIME_MS (30 * COD_SECOND)
#define CROWDED_LIFETIME_MS (2 * COD_SECOND) /* while others wait for a place */
#define SWEEP_US 50000

struct proxy {
	struct cod_metadata *metadata;
	struct event_base *base;
	struct evconnlistener *listener;
	struct event *sweeper;
	struct {
		struct bufferevent *stream;
		int64_t since;
	} connections[CONNECTIONS_MAX];
	size_t count;
};

/* The timer runs only while there are connections, so that it takes no time from jobs. */
static void plan_sweep(struct proxy *self)
{
	if (self->count > 0 && !evtimer_pending(self->sweeper, NULL))
		evtimer_add(self->sweeper, &(struct timeval){ .tv_usec = SWEEP_US });
	if (self->count < CONNECTIONS_MAX)
		evconnlistener_enable(self->listener);
	else
		evconnlistener_disable(self->listener);
}

/* libevent 2.1 does not tell when a connection ends. But it then clears the callbacks of a stream, which is held. */
static void sweep(evutil_socket_t fd, short events, void *context)
{
	(void)fd, (void)events;
	struct proxy *self = context;
	for (size_t i = self->count; i-- > 0;) {
		bufferevent_event_cb on_event;
		bufferevent_getcb(self->connections[i].stream, NULL, NULL, &on_event, NULL);
		if (!on_event) {
			bufferevent_decref(self->connections[i].stream);
			self->connections[i] = self->connections[--self->count];
		}
	}
	int64_t oldest_allowed = cod_now_ms() - (self->count == CONNECTIONS_MAX ? CROWDED_LIFETIME_MS : LIFETIME_MS);
	for (size_t i = 0; i < self->count; i++)
		if (self->connections[i].since < oldest_allowed)
			shutdown(bufferevent_getfd(self->connections[i].stream), SHUT_RDWR);
	plan_sweep(self);
}

static struct bufferevent *on_connection(struct event_base *base, void *context)
{
	struct proxy *self = context;
	if (self->count == CONNECTIONS_MAX) /* only a libevent that goes on accepting once it is told to stop */
		return NULL;
	struct bufferevent *stream = cod_must(bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setwatermark(stream, EV_READ, 0, 2 * REQUEST_MAX);
	bufferevent_incref(stream);
	self->connections[self->count].stream = stream;
	self->connections[self->count++].since = cod_now_ms();
	plan_sweep(self);
	return stream;
}

/* One request at a time goes to the service, which throttles a machine that asks more of it. */
static void on_request(struct evhttp_request *request, void *context)
{
	const struct proxy *self = context;
	json_auto_t *headers = json_object();
	for (const struct evkeyval *header = evhttp_request_get_input_headers(request)->tqh_first; header;
	     header = header->next.tqe_next) {
		cod_autofree char *name = cod_lower(cod_copy(header->key));
		cod_json_set_text(headers, name, header->value);
	}
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	struct evkeyvalq *reply_headers = evhttp_request_get_output_headers(request);
	struct evbuffer *body = evhttp_request_get_output_buffer(request);
	struct cod_error err;
	evhttp_add_header(reply_headers, "Connection", "close");
	if (!cod_metadata_relay(self->metadata, evhttp_request_get_command(request) == EVHTTP_REQ_PUT ? "PUT" : "GET",
	                        evhttp_request_get_uri(request), headers, &reply, &err)) {
		evbuffer_add_printf(body, "cod: %s\n", err.message);
		evhttp_send_reply(request, err.kind == COD_ERROR_PERMISSION ? 403 : 502, NULL, NULL);
		return;
	}
	const char *name;
	json_t *value;
	json_object_foreach (reply.headers, name, value)
		evhttp_add_header(reply_headers, name, json_string_value(value) ?: "");
	evbuffer_add(body, reply.body.data ?: "", reply.body.size);
	evhttp_send_reply(request, (int)reply.status, NULL, NULL);
}

static void *run(void *context)
{
	event_base_dispatch(((struct proxy *)context)->base);
	return NULL;
}

static bool start(struct proxy *self, struct cod_error *err)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) }, { 0 } };
	self->base = cod_must(event_base_new());
	self->listener = evconnlistener_new_bind(self->base, NULL, NULL,
	                                         LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
	                                         BACKLOG, (struct sockaddr *)&address, sizeof(address));
	if (!self->listener) {
		cod_error_set_system(err, errno, "cannot listen on port %d, for jobs' cloud credentials: %m", PORT);
		event_base_free(cod_take(self->base));
		return false;
	}
	struct evhttp *http = cod_must(evhttp_new(self->base));
	self->sweeper = cod_must(evtimer_new(self->base, sweep, self));
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_PUT);
	evhttp_set_max_headers_size(http, REQUEST_MAX);
	evhttp_set_max_body_size(http, COD_KIB);
	evhttp_set_default_content_type(http, "text/plain");
	evhttp_set_bevcb(http, on_connection, self);
	evhttp_set_gencb(http, on_request, self);
	cod_must(evhttp_bind_listener(http, self->listener));
	pthread_t thread;
	if (cod_thread_start(&thread, run, self))
		return pthread_detach(thread) == 0;
	event_free(self->sweeper);
	evhttp_free(http);
	event_base_free(cod_take(self->base));
	return cod_fail(err, COD_ERROR_TRY_AGAIN, "cannot start a thread for jobs' cloud credentials");
}

bool cod_identity_serve(const struct cod_host *machine, const json_t *group, struct cod_error *err)
{
	static struct proxy proxy;
	if (!machine->platform.metadata || !json_object_get(group, "identity"))
		return true;
	/* Its own, as the thread outlives the machine's. */
	proxy.metadata = proxy.metadata ?: cod_must(cod_metadata_detect());
	return (proxy.base || start(&proxy, err)) && cod_platform_divert_jobs(PORT, err);
}
