/* The routes that steer which machines are members, and whether more may come. */
#pragma once

#include "head/server.h"

void cod_head_api_serve_mark(struct cod_call *call);
void cod_head_api_serve_growth(struct cod_call *call);
void cod_head_api_serve_call_off(struct cod_call *call);
void cod_head_api_serve_token(struct cod_call *call);
