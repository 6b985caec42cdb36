/* The routes that see to it that jobs can start. */
#pragma once

#include "head/server.h"

void cod_head_api_serve_prolog(struct cod_call *call);
bool cod_head_api_run_check(const void *request, void *reply, struct cod_error *err);
bool cod_head_api_run_forgive(const void *request, void *reply, struct cod_error *err);
