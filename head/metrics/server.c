#include "head/metrics/server.h"

#include "cluster/metrics_address.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/net.h"
#include "head/alerts.h"
#include "head/metrics/files.h"
#include "head/slurm/store.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

#define FRESH_S 10
#define USABLE_S 120             /* older metrics than these are not even served for want of newer ones */
#define WAIT_MS (8 * COD_SECOND) /* Prometheus gives up after 10 s */
#define LISTEN_AGAIN_MS (5 * COD_SECOND)
#define CONNECTIONS_MAX 32
#define HEADERS_MAX (8 * COD_KIB)
#define LIFETIME_MS (30 * COD_SECOND)
#define BACKLOG 128
#define HTTP_FORBIDDEN 403
#define ALERT_KIND "metrics"
#define ALERT_SUBJECT "metrics-address"

struct scrape {
	struct evhttp_request *request;
	int64_t deadline;
};

struct cod_metrics_server {
	struct event_base *base;
	const struct cod_head *head;
	struct cod_http_server *for_admins, *for_anyone;
	int64_t listens_again_at;
	struct {
		struct scrape *items;
		size_t count;
	} waiting;
};

bool cod_metrics_server_prepare(int *ret_fd, struct cod_error *err)
{
	if (!cod_folder_make(COD_METRICS_FOLDER, 0700, err))
		return false;
	if (!cod_slurm_give_path(COD_METRICS_FOLDER, err))
		return false;

	/* The admins have no group, so it is the server that tells them from other users. */
	if (!cod_net_unix_listen(SOCK_STREAM, COD_METRICS_SOCKET, ret_fd, err))
		return false;
	if (chmod(COD_METRICS_SOCKET, 0666) < 0)
		return cod_fail_errno(err, "cannot set the mode of " COD_METRICS_SOCKET ": %m");
	return true;
}

static bool is_younger_than(int64_t seconds)
{
	struct stat status;
	return stat(COD_METRICS_PATH, &status) == 0 &&
	       llabs(cod_wall_clock_ms() / COD_SECOND - status.st_mtime) < seconds;
}

static void refuse(struct evhttp_request *request, int status, const char *reason)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", reason);
	evhttp_send_reply(request, status, NULL, NULL);
}

/* The file is mapped, so that a large one costs the loop no time. It is replaced whole, and never cut short. */
static bool add_page(struct evbuffer *output)
{
	struct stat status;
	cod_autoclose int fd = open(COD_METRICS_PATH, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return false;

	struct evbuffer_file_segment *segment =
		evbuffer_file_segment_new(fd, 0, status.st_size, EVBUF_FS_DISABLE_SENDFILE);
	if (!segment)
		return false;

	/* After a failure libevent has freed it. */
	bool is_added = evbuffer_add_file_segment(output, segment, 0, -1) == 0;
	if (is_added)
		evbuffer_file_segment_free(segment);
	return is_added;
}

static void answer(struct evhttp_request *request)
{
	if (!is_younger_than(USABLE_S) || !add_page(evhttp_request_get_output_buffer(request))) {
		refuse(request, HTTP_SERVUNAVAIL, "the metrics are still being collected; try again");
		return;
	}

	evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
	evhttp_send_reply(request, HTTP_OK, NULL, NULL);
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct cod_metrics_server *server = context;
	if (!cod_equal(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)), "/metrics")) {
		refuse(request, HTTP_NOTFOUND, "the metrics are at /metrics");
		return;
	}
	if (is_younger_than(FRESH_S) || server->waiting.count >= CONNECTIONS_MAX) {
		answer(request);
		return;
	}

	cod_file_put(COD_METRICS_REQUEST, "", 0600, &(struct cod_error){ 0 });
	*cod_list_add(&server->waiting) = (struct scrape){ request, cod_now_ms() + WAIT_MS };
}

/* On an existing machine, the uid of the user cod is somebody else's. */
static bool is_admin(const struct cod_head *head, uid_t uid)
{
	if (uid == 0 || (uid == COD_ADMIN_UID && !head->config.spec->derived.head_is_existing))
		return true;

	cod_each (user, head->setup.users)
		if (user->is_admin && user->uid == uid)
			return true;
	return false;
}

static void on_request_for_admins(struct evhttp_request *request, void *context)
{
	const struct cod_metrics_server *server = context;
	struct ucred peer;
	int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
	bool is_known = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0;
	if (is_known && is_admin(server->head, peer.uid))
		on_request(request, context);
	else
		refuse(request, HTTP_FORBIDDEN, "only admins can read the metrics");
}

static bool serve(struct cod_metrics_server *server, int fd, void (*handler)(struct evhttp_request *, void *),
                  struct cod_http_server **ret, struct cod_error *err)
{
	struct cod_http_server_options options = {
		.methods = EVHTTP_REQ_GET,
		.headers_max = HEADERS_MAX,
		.connections_max = CONNECTIONS_MAX,
		.lifetime_ms = LIFETIME_MS,
		.content_type = "text/plain; version=0.0.4; charset=utf-8",
		.on_request = handler,
		.context = server,
	};
	return cod_http_server_start(server->base, fd, &options, ret, err);
}

static bool listen_at(struct cod_metrics_server *server, const char *text, struct cod_error *err)
{
	struct sockaddr_in address;
	if (!cod_metrics_address_parse(text, &address, err))
		return false;

	cod_autoclose int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0)
		return cod_fail_errno(err, "%m");
	if (bind(fd, &address, sizeof(address)) < 0 || listen(fd, BACKLOG) < 0)
		return cod_fail_errno(err, "%m");

	if (!serve(server, fd, on_request, &server->for_anyone, err))
		return false;
	cod_take_fd(&fd);
	return true;
}

/* Something else on the head may have the port, and machines must be able to join all the same. */
static void try_to_listen(struct cod_metrics_server *server)
{
	const char *address = server->head->config.spec->metrics_address;
	struct cod_error err;
	if (!address || listen_at(server, address, &err)) {
		server->listens_again_at = INT64_MAX;
		cod_alert_lift(ALERT_KIND, ALERT_SUBJECT);
		return;
	}

	server->listens_again_at = cod_now_ms() + LISTEN_AGAIN_MS;
	cod_alert_raise(ALERT_KIND, ALERT_SUBJECT,
	                "The head cannot serve its metrics at %s (%s); change metrics-address.", address, err.message);
}

bool cod_metrics_server_start(struct event_base *base, int fd, const struct cod_head *head,
                              struct cod_metrics_server **ret, struct cod_error *err)
{
	cod_autofree struct cod_metrics_server *server = cod_new(1, sizeof(*server));
	*server = (struct cod_metrics_server){ .base = base, .head = head };
	if (!serve(server, fd, on_request_for_admins, &server->for_admins, err))
		return false;

	try_to_listen(server);
	*ret = cod_take(server);
	return true;
}

static void answer_waiting(struct cod_metrics_server *server, int64_t now)
{
	bool is_fresh = server->waiting.count > 0 && is_younger_than(FRESH_S);
	while (server->waiting.count > 0 && (is_fresh || now >= server->waiting.items[0].deadline)) {
		answer(server->waiting.items[0].request);
		cod_list_remove(&server->waiting, server->waiting.items);
	}
}

void cod_metrics_server_tend(struct cod_metrics_server *server)
{
	if (cod_now_ms() >= server->listens_again_at)
		try_to_listen(server);
	answer_waiting(server, cod_now_ms());
}

void cod_metrics_server_free(struct cod_metrics_server *server)
{
	answer_waiting(server, INT64_MAX);
	cod_http_server_freep(&server->for_admins);
	cod_http_server_freep(&server->for_anyone);
	free(server->waiting.items);
	free(server);
}
