/* ssh's ProxyCommand: connects inside the cluster's network, and hands the socket over (ProxyUseFdpass). */
#include "common/net.h"
#include "providers/local/control.h"
#include "providers/local/supervisor/commands.h"

#define CONNECT_TIMEOUT_SECONDS 10

static bool dial(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *host = arguments->words[1];
	struct sockaddr_in address = { .sin_family = AF_INET };
	int64_t port;
	if (inet_pton(AF_INET, host, &address.sin_addr) != 1 ||
	    !cod_parse_integer(arguments->words[2], 1, UINT16_MAX, &port))
		return cod_fail_usage(err, "expected an IPv4 address and a port");
	address.sin_port = htons((uint16_t)port);

	cod_autoclose int fd = -1;
	struct cod_control_request request = { .action = COD_CONTROL_SOCKET_ON_BRIDGE };
	if (!cod_control_call(arguments->words[0], &request, NULL, &fd, err))
		return false;

	struct timeval timeout = { .tv_sec = CONNECT_TIMEOUT_SECONDS };
	struct timeval none = { 0 };
	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(fd, &address, sizeof(address)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &none, sizeof(none)) < 0)
		return cod_fail_errno(err, "cannot connect to %s: %m", host);

	if (!cod_net_send_packet(STDOUT_FILENO, "", fd))
		return cod_fail_errno(err, "cannot pass the connection on: %m");
	return true;
}

const struct cod_verb cod_supervisor_dial_verb = {
	.name = "dial",
	.usage = "FOLDER ADDRESS PORT",
	.summary = "Connect to a machine, and pass the socket over standard output",
	.examples = "  cod-supervisor dial ~/.local/state/cod/clusters/lab/machines 10.77.0.1 22\n",
	.min_words = 3,
	.max_words = 3,
	.run = dial,
};
