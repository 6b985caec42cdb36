/* Asks a cluster why one of its jobs is waiting. It is for admins and for invited users alike. */
#pragma once

#include "cluster/why_api.h"
#include "launcher/ops/remote.h"

bool cod_why_ask(const struct cod_target *target, const char *job, struct cod_why *ret, struct cod_error *err);
