#include "cluster/metrics_address.h"

#include "common/text.h"

#include <arpa/inet.h>

#define PORT_MIN 1024
#define NFS_PORT 2049
#define MARIADB_PORT 3306
#define SLURMDBD_PORT 6819

/* Were the metrics to get such a port first, its daemon could not start. */
static bool is_taken(int64_t port)
{
	return port == NFS_PORT || port == MARIADB_PORT || (port >= COD_REGISTRAR_PORT && port <= SLURMDBD_PORT);
}

bool cod_metrics_address_parse(const char *text, struct sockaddr_in *ret, struct cod_error *err)
{
	const char *colon = strchrnul(text, ':');
	cod_autofree char *host = cod_format("%.*s", (int)(colon - text), text);
	*ret = (struct sockaddr_in){ .sin_family = AF_INET };
	if (!*colon || inet_pton(AF_INET, host, &ret->sin_addr) != 1)
		return cod_fail_usage(err, "'%.80s' is not valid: use " COD_METRICS_ADDRESS_RULE, text);

	int64_t port;
	if (!cod_parse_integer(colon + 1, PORT_MIN, UINT16_MAX, &port))
		return cod_fail_usage(err, "'%.80s' is not valid: use a port from %d to %d", text, PORT_MIN,
		                      UINT16_MAX);
	if (is_taken(port))
		return cod_fail_usage(err, "the head needs port %lld itself; use another, such as 9341",
		                      (long long)port);

	ret->sin_port = htons((uint16_t)port);
	return true;
}

bool cod_metrics_address_check(const char *text, struct cod_error *err)
{
	return cod_metrics_address_parse(text, &(struct sockaddr_in){ 0 }, err);
}
