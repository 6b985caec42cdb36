/* The route of cluster/why_api.h. It runs in the caller's own process, with the caller's rights. */
#pragma once

#include "cluster/why_api.h"

bool cod_head_api_run_why(const void *request, void *reply, struct cod_error *err);
