/* The routes of cluster/resize_api.h. */
#pragma once

#include "cluster/resize_api.h"
#include "head/server.h"

void cod_head_api_serve_resize(struct cod_call *call);
void cod_head_api_serve_evict(struct cod_call *call);
