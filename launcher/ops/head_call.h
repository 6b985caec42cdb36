/* Calls the head's API, by running `cod-head call` there through SSH or the provider's enter(). */
#pragma once

#include "cluster/head_api.h"
#include "launcher/ops/remote.h"

/*
 * @request and @ret_reply are the structs that @route declares. Either may be NULL: the request is then empty, and the
 * reply is dropped. An error of the head's keeps its kind and its message. A head that is not running gives
 * COD_ERROR_HEAD_DOWN. One that has no API gives COD_ERROR_HEAD_TOO_OLD, but for the routes that old_head.c makes up
 * for.
 */
bool cod_head_call(const struct cod_remote *remote, const struct cod_route *route, const void *request, void *ret_reply,
                   struct cod_error *err);
/* The same for a quick question. The message of a failure then starts with "cannot ask the head". */
bool cod_head_ask(const struct cod_remote *remote, const struct cod_route *route, const void *request, void *ret_reply,
                  struct cod_error *err);
/*
 * Fails with COD_ERROR_HEAD_TOO_OLD if the head answers and has no API. An operation that would change something
 * before its first call runs this first. A head that cannot be asked passes, and the operation then fails in its own
 * way.
 */
bool cod_head_check_version(const struct cod_remote *remote, struct cod_error *err);
/* Calls a route that admits any user, without sudo. */
bool cod_head_call_as_user(const struct cod_remote *remote, const struct cod_machine *head,
                           const struct cod_route *route, const void *request, void *ret_reply, struct cod_error *err);
