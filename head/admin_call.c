#include "head/admin_call.h"

#include "head/head.h"

#define STATUS_MAX (256 * COD_MIB)

bool cod_admin_call(struct cod_http *http, const char *route, json_t *message, json_t **ret, struct cod_error *err)
{
	cod_json_set_integer(message, "version", COD_PROTOCOL_VERSION);
	cod_autofree char *body = cod_json_dump(message), *url = cod_format("http://localhost/v1/%s", route);
	struct cod_http_request request = {
		.url = url,
		.unix_socket = COD_ADMIN_SOCKET,
		.direct = true,
		.body = body,
		.body_size = strlen(body),
		.reply_max = STATUS_MAX,
	};
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	json_auto_t *answer = NULL;
	if (!cod_http_send(http, &request, &reply, err))
		return cod_fail(err, err->kind, "cod-head is not answering%s",
		                geteuid() ? "; only root can ask it" : "");
	if (!cod_json_parse(reply.body.data, reply.body.size, &answer, err))
		return false;
	if (reply.status != 200)
		return cod_fail(err, COD_ERROR_FAILED, "%s", cod_json_text(answer, "error"));
	*ret = cod_take(answer);
	return true;
}

bool cod_admin_read_status(json_t **ret, struct cod_error *err)
{
	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	json_auto_t *message = json_object();
	return cod_admin_call(http, "status", message, ret, err);
}
