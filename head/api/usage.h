/* The routes of cluster/usage_api.h. */
#pragma once

#include "cluster/usage_api.h"
#include "head/server.h"

bool cod_head_api_run_usage(const void *request, void *reply, struct cod_error *err);
void cod_head_api_serve_machine_time(struct cod_call *call);
void cod_head_api_serve_cluster_budget(struct cod_call *call);
