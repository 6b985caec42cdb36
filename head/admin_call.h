/* How a command on the head reaches the daemon. */
#pragma once

#include "common/http.h"

bool cod_admin_call(struct cod_http *http, const char *route, json_t *message, json_t **ret, struct cod_error *err);
/* As it is after a pass that begins after this call. */
bool cod_admin_read_status(json_t **ret, struct cod_error *err);
