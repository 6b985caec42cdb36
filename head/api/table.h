#pragma once

#include "head/server.h"

/* Calls a route from a command on the head: in this process or in the daemon, as its row says. */
bool cod_head_api_call(const struct cod_route *route, const void *request, void *ret_reply, struct cod_error *err);
