/* How a command on the head reaches the daemon. */
#pragma once

#include "cluster/head_api.h"

/* @ret_reply may be NULL. It fails with COD_ERROR_NO_PROCESS if the daemon does not answer. */
bool cod_daemon_call(const struct cod_route *route, const void *request, void *ret_reply, struct cod_error *err);
/* The status after a pass that begins after this call. */
bool cod_daemon_read_status(struct cod_head_status *ret, struct cod_error *err);
