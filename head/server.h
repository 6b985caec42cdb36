/* Serves a table of routes as JSON over HTTP. A call can be held open until there is an answer. */
#pragma once

#include "cluster/route.h"
#include "common/http_server.h"

#include <sys/queue.h>

struct cod_head;
struct cod_server;

struct cod_call {
	struct cod_server *server;
	struct cod_head *head;
	const struct cod_route *route;
	void *request; /* the route's request struct; it is the call's own, so a handler may change it */
	struct evhttp_request *http;
	char peer[64]; /* the caller's address, over TCP */
	uid_t uid;     /* the caller's, over a Unix socket; else -1 */
	int64_t arrived_at;
	int64_t awaited_pass; /* for a held call's own use; 0 at first */

	bool (*resume)(struct cod_call *call, bool out_of_time);
	int64_t deadline;
	TAILQ_ENTRY(cod_call) link;
};

enum cod_callers {
	COD_BY_ROOT,
	COD_BY_ROOT_OR_SLURM,
	COD_BY_ANYONE, /* the handler checks the caller itself, as the registrar's do */
};

/* A row of a table of routes. The table ends with a row of zeros. */
struct cod_handler {
	const struct cod_route *route;
	enum cod_callers callers;
	/* Runs in the daemon, which is not root and must not wait. It answers, refuses or holds the call. */
	void (*serve)(struct cod_call *call);
	/*
	 * If it is set, `cod-head call` runs this in its own process instead. That is for what needs root, takes long
	 * or must work while the daemon is down. It may ask the daemon, also by the same route. *@reply starts as
	 * zeros.
	 */
	bool (*run)(const void *request, void *reply, struct cod_error *err);
};

/* NULL if @table has no such route. */
const struct cod_handler *cod_handler_find(const struct cod_handler *table, const char *name);
/* Fails unless the row admits @uid. */
bool cod_handler_admits(const struct cod_handler *handler, uid_t uid, struct cod_error *err);

struct cod_server_options {
	const struct cod_handler *table;
	/* Its limits and TLS. The server fills in the methods, the limits on headers and silence, and the callback. */
	struct cod_http_server_options http;
	/* If not NULL, this sees each request first, and is true if it has answered it. */
	bool (*intercept)(struct evhttp_request *request);
};

/*
 * Serves on the listening socket @fd. Each route takes a POST to /v1/NAME. The server checks and writes "version", so
 * a route's schemas need none.
 */
bool cod_server_start(struct event_base *base, int fd, struct cod_head *head, const struct cod_server_options *options,
                      struct cod_server **ret, struct cod_error *err);
/* Lets each held call see whether it can be answered now. */
void cod_server_resume(struct cod_server *server);
/* Answers the held calls, and closes every connection. */
void cod_server_free(struct cod_server *server);
COD_DEFINE_CLEANUP(struct cod_server *, cod_server_free)

/* @reply is the route's reply struct, and stays the caller's. */
void cod_call_answer(struct cod_call *call, const void *reply);
/* Refuses with an HTTP @status of the handler's choosing. */
void cod_call_refuse(struct cod_call *call, int status, const char *reason);
/* Refuses with the fields of @failure, and the status that suits its kind. */
void cod_call_fail(struct cod_call *call, const struct cod_error *failure);
/* Starts the lifetime of the call's connection anew, for a peer that has proved who it is. */
void cod_call_trust(struct cod_call *call);
/* @resume is tried now and then, and returns true once it has answered, as it must when it is out of time. */
void cod_call_hold(struct cod_call *call, bool (*resume)(struct cod_call *call, bool out_of_time), int64_t timeout_ms);
