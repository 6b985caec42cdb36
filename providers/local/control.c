#include "providers/local/control.h"

#include "common/clock.h"
#include "common/net.h"
#include "providers/provider.h"

#define ANSWER_TIMEOUT_SECONDS 300
#define CONNECT_TIMEOUT_MS (5 * COD_SECOND)
#define ANSWER_MAX COD_MIB

static char *encode(json_t *request)
{
	cod_json_set_integer(request, "version", COD_CONTROL_VERSION);
	char *text = cod_json_dump(request);
	json_decref(request);
	return text;
}

static bool decode(const char *text, json_t **ret_answer, struct cod_error *err)
{
	json_auto_t *answer = NULL;
	if (!cod_json_parse(text, strlen(text), &answer, err))
		return false;
	if (json_object_get(answer, "error"))
		return cod_fail(err, cod_json_flag(answer, "full") ? COD_ERROR_QUOTA : COD_ERROR_FAILED, "%s",
		                cod_json_text(answer, "error"));
	if (ret_answer)
		*ret_answer = cod_take(answer);
	return true;
}

bool cod_control_call_from_head(const char *key, json_t *request, json_t **ret_answer, struct cod_error *err)
{
	cod_json_set_text(request, "key", key);
	cod_autofree char *text = encode(request), *answer_text = NULL;
	cod_autoclose int connection = -1;
	if (!cod_net_connect(COD_LOCAL_BRIDGE_ADDRESS, COD_CONTROL_PORT, CONNECT_TIMEOUT_MS, &connection, err))
		return cod_fail_within(err, COD_SUPERVISOR);
	if (!cod_net_send_packet(connection, text, -1) ||
	    !cod_net_receive_text(connection, ANSWER_MAX, ANSWER_TIMEOUT_SECONDS * COD_SECOND, &answer_text))
		return cod_fail(err, COD_ERROR_TRANSIENT, "lost " COD_SUPERVISOR ": %m");
	return decode(answer_text, ret_answer, err);
}

bool cod_control_call(const char *folder, json_t *request, json_t **ret_answer, int *ret_fd, struct cod_error *err)
{
	cod_autofree char *text = encode(request), *path = cod_format("%s/" COD_CONTROL_SOCKET, folder);
	cod_autoclose int connection = -1, passed = -1;
	if (!cod_net_unix_connect(SOCK_SEQPACKET, path, &connection, err))
		return (err->kind == COD_ERROR_NOT_FOUND || err->system_errno == ECONNREFUSED) &&
		       cod_fail(err, COD_ERROR_NO_PROCESS, "the cluster's machines are not running");
	struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_SECONDS };
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	cod_autofree char *answer_text = NULL;
	if (!cod_net_send_packet(connection, text, -1) || !cod_net_receive_packet(connection, &answer_text, &passed))
		return cod_fail_system(err, errno == ECONNRESET || errno == EPIPE ? ESRCH : errno,
		                "lost " COD_SUPERVISOR ": %m");

	if (!decode(answer_text, ret_answer, err))
		return false;
	if (ret_fd)
		*ret_fd = cod_take_fd(&passed);
	return true;
}
