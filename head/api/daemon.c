#include "head/api/daemon.h"

#include "common/http.h"
#include "head/head.h"

#define REPLY_MAX (256 * COD_MIB)

bool cod_daemon_call(const struct cod_route *route, const void *request, void *ret_reply, struct cod_error *err)
{
	cod_autofree char *body = cod_route_message_dump(route->request, request);
	cod_autofree char *url = cod_format("http://localhost/v1/%s", route->name);
	struct cod_http_request post = {
		.url = url,
		.unix_socket = COD_API_SOCKET,
		.direct = true,
		.body = body,
		.body_size = strlen(body),
		.reply_max = REPLY_MAX,
	};
	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	if (!cod_http_send(http, &post, &reply, err)) {
		enum cod_error_kind kind = err->kind == COD_ERROR_INTERRUPTED ? err->kind : COD_ERROR_NO_PROCESS;
		return cod_fail(err, kind, "cod-head is not answering%s", geteuid() ? "; only root can ask it" : "");
	}

	if (reply.status != HTTP_OK) {
		struct cod_error failure;
		if (cod_schema_parse(&cod_error_schema, reply.body.data, reply.body.size, &failure, err))
			*err = failure;
		return false;
	}

	if (!route->reply || !ret_reply)
		return true;
	return cod_schema_parse(route->reply, reply.body.data, reply.body.size, ret_reply, err);
}

bool cod_daemon_read_status(struct cod_head_status *ret, struct cod_error *err)
{
	return cod_daemon_call(&cod_route_status, NULL, ret, err);
}
