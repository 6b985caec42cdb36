/* Where the head serves its metrics. */
#pragma once

#include "cluster/protocol.h"
#include "common/error.h"

#include <netinet/in.h>

/* It is always there, and answers only admins. */
#define COD_METRICS_SOCKET COD_MACHINE_RUN "/metrics.sock"
#define COD_METRICS_ADDRESS_RULE "an IPv4 address and a port, such as 127.0.0.1:9341"

/* Reads the value of metrics-address. */
bool cod_metrics_address_parse(const char *text, struct sockaddr_in *ret, struct cod_error *err);
bool cod_metrics_address_check(const char *text, struct cod_error *err);
