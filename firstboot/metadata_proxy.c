#include "firstboot/metadata_proxy.h"

#include "common/clock.h"
#include "common/http_server.h"
#include "common/thread.h"
#include "discovery/discovery.h"
#include "discovery/relay.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>

#define PORT 681 /* below 1024, so that no job can pose as the proxy while firstboot is away */
#define CONNECTIONS_MAX 128
#define BACKLOG 1024
#define HEADERS_MAX (8 * COD_KIB)
#define LIFETIME_MS (30 * COD_SECOND)

struct proxy {
	struct cod_metadata *metadata;
	struct event_base *base;
	struct cod_http_server *server;
};

COD_DEFINE_CLEANUP(struct event_base *, event_base_free)

static void read_headers(struct evhttp_request *request, struct cod_pairs *ret)
{
	const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
	for (const struct evkeyval *header = headers->tqh_first; header; header = header->next.tqe_next) {
		cod_autofree char *name = cod_lower(cod_copy(header->key));
		cod_pairs_set(ret, name, header->value);
	}
}

/* One request at a time goes to the service, which throttles a machine that asks more of it. */
static void on_request(struct evhttp_request *request, void *context)
{
	const struct proxy *self = context;
	const char *method = evhttp_request_get_command(request) == EVHTTP_REQ_PUT ? "PUT" : "GET";
	cod_autopairs struct cod_pairs headers = { 0 };
	read_headers(request, &headers);

	struct evkeyvalq *reply_headers = evhttp_request_get_output_headers(request);
	struct evbuffer *body = evhttp_request_get_output_buffer(request);
	evhttp_add_header(reply_headers, "Connection", "close");

	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	struct cod_error err;
	if (!cod_metadata_relay(self->metadata, method, evhttp_request_get_uri(request), &headers, &reply, &err)) {
		evbuffer_add_printf(body, "cod: %s\n", err.message);
		evhttp_send_reply(request, err.kind == COD_ERROR_PERMISSION ? 403 : 502, NULL, NULL);
		return;
	}

	cod_each (header, reply.headers)
		evhttp_add_header(reply_headers, header->key, header->value);
	evbuffer_add(body, reply.body.data ?: "", reply.body.size);
	evhttp_send_reply(request, (int)reply.status, NULL, NULL);
}

/* -1 with errno set if it fails. */
static int listen_on_loopback(void)
{
	cod_autoclose int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -1;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0)
		return -1;

	struct sockaddr_in address = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) }, { 0 } };
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	if (listen(fd, BACKLOG) < 0)
		return -1;
	return cod_take_fd(&fd);
}

static void *run(void *base)
{
	event_base_dispatch(base);
	return NULL;
}

static bool start(struct proxy *self, struct cod_error *err)
{
	cod_autoclose int fd = listen_on_loopback();
	if (fd < 0)
		return cod_fail_errno(err, "cannot listen on port %d, for jobs' cloud credentials: %m", PORT);

	struct cod_http_server_options options = {
		.methods = EVHTTP_REQ_GET | EVHTTP_REQ_PUT,
		.headers_max = HEADERS_MAX,
		.body_max = COD_KIB,
		.connections_max = CONNECTIONS_MAX,
		.lifetime_ms = LIFETIME_MS,
		.content_type = "text/plain",
		.on_request = on_request,
		.context = self,
	};
	cod_cleanup(event_base_freep) struct event_base *base = cod_must(event_base_new());
	cod_cleanup(cod_http_server_freep) struct cod_http_server *server = NULL;
	if (!cod_http_server_start(base, fd, &options, &server, err))
		return false;
	cod_take_fd(&fd);

	pthread_t thread;
	if (!cod_thread_start(&thread, run, base))
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "cannot start a thread for jobs' cloud credentials");
	pthread_detach(thread);

	self->base = cod_take(base);
	self->server = cod_take(server);
	return true;
}

bool cod_metadata_proxy_start(struct cod_error *err)
{
	/* It has a client of its own for the service, as the thread outlives the host's. */
	static struct proxy proxy;
	if (!proxy.metadata)
		proxy.metadata = cod_must(cod_metadata_detect());

	if (!proxy.server && !start(&proxy, err))
		return false;
	return cod_platform_divert_jobs(PORT, err);
}
