#include "providers/local/control.h"

#include "common/net.h"

#define ANSWER_TIMEOUT_SECONDS 300

bool cod_control_call(const char *folder, json_t *request, json_t **ret_answer, int *ret_fd, struct cod_error *err)
{
	cod_json_set_integer(request, "version", COD_CONTROL_VERSION);
	cod_autofree char *text = cod_json_dump(request), *path = cod_format("%s/" COD_CONTROL_SOCKET, folder);
	json_decref(request);

	cod_autoclose int connection = -1, passed = -1;
	if (!cod_net_unix_connect(SOCK_SEQPACKET, path, &connection, err))
		return (err->code == ENOENT || err->code == ECONNREFUSED) &&
		       cod_fail(err, ESRCH, "the cluster's machines are not running");
	struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_SECONDS };
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	cod_autofree char *answer_text = NULL;
	if (!cod_net_send_packet(connection, text, -1) || !cod_net_receive_packet(connection, &answer_text, &passed))
		return cod_fail(err, errno == ECONNRESET || errno == EPIPE ? ESRCH : errno,
		                "lost " COD_SUPERVISOR ": %m");

	json_auto_t *answer = NULL;
	if (!cod_json_parse(answer_text, strlen(answer_text), &answer, err))
		return false;
	if (json_object_get(answer, "error"))
		return cod_fail(err, EIO, "%s", cod_json_text(answer, "error"));
	if (ret_answer)
		*ret_answer = cod_take(answer);
	if (ret_fd)
		*ret_fd = cod_take_fd(&passed);
	return true;
}
