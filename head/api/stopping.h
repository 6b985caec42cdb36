/* The routes by which the stop timer brings the work to an end. */
#pragma once

#include "head/server.h"

void cod_head_api_serve_warn(struct cod_call *call);
void cod_head_api_serve_wind_down(struct cod_call *call);
bool cod_head_api_run_warn(const void *request, void *reply, struct cod_error *err);
bool cod_head_api_run_wind_down(const void *request, void *reply, struct cod_error *err);
