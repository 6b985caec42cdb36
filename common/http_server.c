#include "common/http_server.h"

#include "common/clock.h"
#include "common/list.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <sys/socket.h>

#define CROWDED_LIFETIME_MS (2 * COD_SECOND)
#define SWEEP_MS 50
/* A read may bring in this much beyond a request that is within its limits. */
#define READ_AHEAD_MAX (32 * COD_KIB)

struct connection {
	struct bufferevent
		*stream; /* with a reference of its own, so that it can be looked at after libevent ends it */
	int64_t since;
};

struct cod_http_server {
	struct cod_http_server_options options;
	struct evhttp *http;
	struct evconnlistener *listener;
	struct event *sweeper;
	struct {
		struct connection *items;
		size_t count;
	} connections;
};

static struct timeval to_timeval(int64_t ms)
{
	return (struct timeval){ .tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000 };
}

static bool is_full(const struct cod_http_server *server)
{
	return server->options.connections_max > 0 && server->connections.count >= server->options.connections_max;
}

/* libevent limits headers and bodies, but would gather the line that gives a chunk's size for ever. */
static void limit_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
	const struct cod_http_server *server = context;
	size_t limit = server->options.headers_max + server->options.body_max + READ_AHEAD_MAX;
	if (change->n_added == 0 || evbuffer_get_length(input) <= limit)
		return;

	cod_each (connection, server->connections)
		if (bufferevent_get_input(connection->stream) == input)
			bufferevent_trigger_event(connection->stream, BEV_EVENT_READING | BEV_EVENT_ERROR,
			                          BEV_TRIG_DEFER_CALLBACKS);
}

static void release(struct cod_http_server *server, const struct connection *connection)
{
	evbuffer_remove_cb(bufferevent_get_input(connection->stream), limit_input, server);
	bufferevent_decref(connection->stream);
}

/* libevent 2.1 does not tell when a connection ends, but it then clears the callbacks of its stream. */
static bool has_ended(const struct connection *connection)
{
	bufferevent_event_cb on_event;
	bufferevent_getcb(connection->stream, NULL, NULL, &on_event, NULL);
	return !on_event;
}

static void forget_ended(struct cod_http_server *server)
{
	size_t kept = 0;
	cod_each (connection, server->connections) {
		if (has_ended(connection))
			release(server, connection);
		else
			server->connections.items[kept++] = *connection;
	}
	server->connections.count = kept;
}

static void end_overdue(const struct cod_http_server *server)
{
	if (server->options.lifetime_ms == 0)
		return;

	int64_t lifetime = is_full(server) ? CROWDED_LIFETIME_MS : server->options.lifetime_ms;
	int64_t oldest_allowed = cod_now_ms() - lifetime;
	cod_each (connection, server->connections)
		if (connection->since < oldest_allowed)
			shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
}

/* The timer runs only while there are connections, so that an idle server takes no time from jobs. */
static void follow_count(struct cod_http_server *server)
{
	struct timeval pause = to_timeval(SWEEP_MS);
	if (server->connections.count > 0 && !evtimer_pending(server->sweeper, NULL))
		evtimer_add(server->sweeper, &pause);

	if (is_full(server))
		evconnlistener_disable(server->listener);
	else
		evconnlistener_enable(server->listener);
}

static void sweep(evutil_socket_t fd, short events, void *context)
{
	(void)fd, (void)events;
	struct cod_http_server *server = context;
	forget_ended(server);
	end_overdue(server);
	follow_count(server);
}

/* This must not return NULL: libevent would then make a plain stream, with no TLS and no limits. */
static struct bufferevent *on_connection(struct event_base *base, void *context)
{
	struct cod_http_server *server = context;
	const struct cod_http_server_options *options = &server->options;
	struct bufferevent *stream =
		cod_must(options->new_stream ? options->new_stream(base, options->stream_context)
	                                     : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));

	bufferevent_incref(stream);
	cod_must(evbuffer_add_cb(bufferevent_get_input(stream), limit_input, server));

	/* This comes first, since the new stream has no callbacks yet and would count as ended. */
	forget_ended(server);
	*cod_list_add(&server->connections) = (struct connection){ .stream = stream, .since = cod_now_ms() };
	follow_count(server);
	return stream;
}

bool cod_http_server_start(struct event_base *base, int fd, const struct cod_http_server_options *options,
                           struct cod_http_server **ret, struct cod_error *err)
{
	cod_cleanup(cod_http_server_freep) struct cod_http_server *server = cod_new(1, sizeof(*server));
	server->options = *options;
	server->http = cod_must(evhttp_new(base));
	server->sweeper = cod_must(evtimer_new(base, sweep, server));

	struct timeval idle = to_timeval(options->idle_ms);
	evhttp_set_timeout_tv(server->http, options->idle_ms ? &idle : NULL);
	evhttp_set_allowed_methods(server->http, (ev_uint16_t)options->methods);
	evhttp_set_max_headers_size(server->http, (ev_ssize_t)options->headers_max);
	evhttp_set_max_body_size(server->http, (ev_ssize_t)options->body_max);
	if (options->content_type)
		evhttp_set_default_content_type(server->http, options->content_type);
	evhttp_set_bevcb(server->http, on_connection, server);
	evhttp_set_gencb(server->http, options->on_request, options->context);

	struct evhttp_bound_socket *bound = evhttp_accept_socket_with_handle(server->http, fd);
	if (!bound)
		return cod_fail_errno(err, "cannot accept connections: %m");
	server->listener = evhttp_bound_socket_get_listener(bound);

	*ret = cod_take(server);
	return true;
}

void cod_http_server_renew(struct cod_http_server *server, struct evhttp_request *request)
{
	struct evhttp_connection *link = evhttp_request_get_connection(request);
	if (!link) /* A request that was held can outlive its connection. */
		return;

	const struct bufferevent *stream = evhttp_connection_get_bufferevent(link);
	cod_each (connection, server->connections)
		if (connection->stream == stream)
			connection->since = cod_now_ms();
}

void cod_http_server_free(struct cod_http_server *server)
{
	evhttp_free(server->http);
	event_free(server->sweeper);
	cod_each (connection, server->connections)
		release(server, connection);
	free(server->connections.items);
	free(server);
}
