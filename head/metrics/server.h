/* Answers GET /metrics in the daemon's event loop: to admins on a Unix socket, and to anyone at metrics-address. */
#pragma once

#include "head/head.h"

struct cod_metrics_server;

/* As root: makes the folder, and opens the Unix socket. */
bool cod_metrics_server_prepare(int *ret_fd, struct cod_error *err);
/* It takes that socket over. A metrics-address that cannot be had is an alert, and is tried again. */
bool cod_metrics_server_start(struct event_base *base, int fd, const struct cod_head *head,
                              struct cod_metrics_server **ret, struct cod_error *err);
/* Call it several times a second. */
void cod_metrics_server_tend(struct cod_metrics_server *server);
void cod_metrics_server_free(struct cod_metrics_server *server);
COD_DEFINE_CLEANUP(struct cod_metrics_server *, cod_metrics_server_free)
