#include "head/server.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/json.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <pwd.h>

#define HEADERS_MAX (4 * COD_KIB)
#define IDLE_MS (30 * COD_SECOND)
#define HELD_MAX 256 /* well below the cap on connections */
#define HTTP_NOT_ALLOWED 403
#define NO_UID ((uid_t)-1)

struct cod_server {
	struct cod_http_server *http;
	struct cod_head *head;
	const struct cod_handler *table;
	bool (*intercept)(struct evhttp_request *request);
	TAILQ_HEAD(, cod_call) held;
	size_t held_count;
};

const struct cod_handler *cod_handler_find(const struct cod_handler *table, const char *name)
{
	for (const struct cod_handler *handler = table; handler->route; handler++)
		if (cod_equal(handler->route->name, name))
			return handler;
	return NULL;
}

static bool is_slurm_user(uid_t uid)
{
	struct passwd entry;
	struct passwd *found = NULL;
	char strings[4 * COD_KIB];
	getpwnam_r(COD_HEAD_USER, &entry, strings, sizeof(strings), &found);
	return found && entry.pw_uid == uid;
}

bool cod_handler_admits(const struct cod_handler *handler, uid_t uid, struct cod_error *err)
{
	if (uid == 0 || handler->callers == COD_BY_ANYONE)
		return true;

	bool admits_slurm = handler->callers == COD_BY_ROOT_OR_SLURM;
	if (admits_slurm && is_slurm_user(uid))
		return true;

	return cod_fail(err, COD_ERROR_PERMISSION, "only root%s can call the route %s, and not uid %d",
	                admits_slurm ? " and " COD_HEAD_USER : "", handler->route->name, (int)uid);
}

static void send_message(struct cod_call *call, int status, const struct cod_schema *schema, const void *message)
{
	cod_autofree char *text = cod_route_message_dump(schema, message);
	struct evkeyvalq *headers = evhttp_request_get_output_headers(call->http);
	if (status != HTTP_OK)
		evhttp_add_header(headers, "Connection", "close");
	evhttp_add_header(headers, "Content-Type", "application/json");
	evbuffer_add(evhttp_request_get_output_buffer(call->http), text, strlen(text));
	evhttp_send_reply(cod_take(call->http), status, NULL, NULL);
}

void cod_call_answer(struct cod_call *call, const void *reply)
{
	send_message(call, HTTP_OK, call->route->reply, reply);
}

struct refusal {
	char *reason;
};

static const struct cod_field refusal_fields[] = {
	COD_FIELD(struct refusal, reason, "error", .always = true),
	{ 0 },
};
static const struct cod_schema refusal_schema = { .size = sizeof(struct refusal), .fields = refusal_fields };

void cod_call_refuse(struct cod_call *call, int status, const char *reason)
{
	send_message(call, status, &refusal_schema, &(struct refusal){ (char *)reason });
}

static int status_of(enum cod_error_kind kind)
{
	switch (kind) {
	case COD_ERROR_USAGE:
	case COD_ERROR_INVALID:
	case COD_ERROR_MALFORMED:
		return HTTP_BADREQUEST;
	case COD_ERROR_PERMISSION:
		return HTTP_NOT_ALLOWED;
	default:
		return HTTP_SERVUNAVAIL;
	}
}

void cod_call_fail(struct cod_call *call, const struct cod_error *failure)
{
	send_message(call, status_of(failure->kind), &cod_error_schema, failure);
}

void cod_call_trust(struct cod_call *call)
{
	cod_http_server_renew(call->server->http, call->http);
}

void cod_call_hold(struct cod_call *call, bool (*resume)(struct cod_call *call, bool out_of_time), int64_t timeout_ms)
{
	if (resume(call, call->server->held_count >= HELD_MAX))
		return;

	call->resume = resume;
	call->deadline = cod_now_ms() + timeout_ms;
}

static void call_free(struct cod_call *call)
{
	if (call->route)
		cod_route_message_free(call->route->request, call->request);
	free(call);
}

static void resume_held(struct cod_server *server, int64_t now)
{
	for (struct cod_call *call = TAILQ_FIRST(&server->held), *next; call; call = next) {
		next = TAILQ_NEXT(call, link);
		if (call->resume(call, now >= call->deadline)) {
			TAILQ_REMOVE(&server->held, call, link);
			server->held_count--;
			call_free(call);
		}
	}
}

void cod_server_resume(struct cod_server *server)
{
	resume_held(server, cod_now_ms());
}

static bool read_request(struct cod_call *call, struct cod_error *err)
{
	struct evbuffer *body = evhttp_request_get_input_buffer(call->http);
	size_t size = evbuffer_get_length(body);
	json_auto_t *json = NULL;
	if (!cod_json_parse((const char *)evbuffer_pullup(body, -1) ?: "", size, &json, err))
		return false;

	if (!cod_json_check_version(json, COD_PROTOCOL_VERSION, "the message", err))
		return false;

	const struct cod_schema *schema = call->route->request;
	call->request = cod_route_message_new(schema);
	if (!schema)
		return true;
	return cod_schema_from_json(schema, json, call->request, err);
}

static void dispatch(struct cod_call *call)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(call->http));
	const struct cod_handler *handler = cod_handler_find(call->server->table, cod_after(path ?: "", "/v1/"));
	if (!handler || !handler->serve) {
		cod_call_refuse(call, HTTP_NOTFOUND, "cod " COD_VERSION " on the head has no such route");
		return;
	}

	struct cod_error err;
	if (!cod_handler_admits(handler, call->uid, &err)) {
		cod_call_fail(call, &err);
		return;
	}

	call->route = handler->route;
	if (read_request(call, &err))
		handler->serve(call);
	else
		send_message(call, HTTP_BADREQUEST, &cod_error_schema, &err);
}

static void identify_caller(struct cod_call *call)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(call->http);
	char *address;
	ev_uint16_t port;
	evhttp_connection_get_peer(connection, &address, &port);
	snprintf(call->peer, sizeof(call->peer), "%s", address);

	/* The kernel gives -1 for a peer that is not on a Unix socket. */
	struct ucred peer;
	int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(connection));
	bool is_known = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0;
	call->uid = is_known ? peer.uid : NO_UID;
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct cod_server *server = context;
	if (server->intercept && server->intercept(request))
		return;

	struct cod_call *call = cod_new(1, sizeof(*call));
	*call = (struct cod_call){
		.server = server, .head = server->head, .http = request, .arrived_at = cod_now_ms()
	};
	identify_caller(call);

	dispatch(call);
	if (call->resume) {
		TAILQ_INSERT_TAIL(&server->held, call, link);
		server->held_count++;
	} else {
		call_free(call);
	}
}

bool cod_server_start(struct event_base *base, int fd, struct cod_head *head, const struct cod_server_options *options,
                      struct cod_server **ret, struct cod_error *err)
{
	cod_autofree struct cod_server *server = cod_new(1, sizeof(*server));
	*server = (struct cod_server){ .head = head, .table = options->table, .intercept = options->intercept };
	TAILQ_INIT(&server->held);

	struct cod_http_server_options http = options->http;
	http.methods = EVHTTP_REQ_POST;
	http.headers_max = HEADERS_MAX;
	http.idle_ms = IDLE_MS;
	http.on_request = on_request;
	http.context = server;
	if (!cod_http_server_start(base, fd, &http, &server->http, err))
		return false;

	*ret = cod_take(server);
	return true;
}

void cod_server_free(struct cod_server *server)
{
	resume_held(server, INT64_MAX);
	cod_http_server_free(server->http);
	free(server);
}
