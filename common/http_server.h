/* The one set-up of libevent's HTTP server, with the limits that libevent lacks or leaves off. */
#pragma once

#include "common/error.h"

#include <event2/event.h>
#include <event2/http.h>

struct cod_http_server_options {
	int methods; /* EVHTTP_REQ_POST and the like */
	size_t headers_max, body_max;
	int64_t idle_ms; /* how long a peer may be silent; 0 is libevent's default */
	/* Further peers wait in the socket's backlog. 0 is for no limit. */
	size_t connections_max;
	/*
	 * How long a connection may last, or 0 for no limit. A time-out between bytes alone would let a peer hold on by
	 * trickling them. While all places are taken it is 2 s instead, so that stalled peers cannot keep honest ones
	 * out.
	 */
	int64_t lifetime_ms;
	const char *content_type; /* of a reply that names none; NULL is libevent's default */

	/* If not NULL, this makes each connection's stream, as for TLS: with no socket yet, and BEV_OPT_CLOSE_ON_FREE.
	 */
	struct bufferevent *(*new_stream)(struct event_base *base, void *stream_context);
	void *stream_context;
	void (*on_request)(struct evhttp_request *request, void *context);
	void *context;
};

struct cod_http_server;

/* Serves on @fd, a non-blocking socket that listens. The server owns the socket, unless this fails. */
bool cod_http_server_start(struct event_base *base, int fd, const struct cod_http_server_options *options,
                           struct cod_http_server **ret, struct cod_error *err);
/* Starts the lifetime of @request's connection anew, once its peer has shown that it can be trusted. */
void cod_http_server_renew(struct cod_http_server *server, struct evhttp_request *request);
/* Closes every connection. It must come before the event base is freed. */
void cod_http_server_free(struct cod_http_server *server);
COD_DEFINE_CLEANUP(struct cod_http_server *, cod_http_server_free)
