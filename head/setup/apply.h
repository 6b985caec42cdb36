/* How the head takes a spec: the one that did not fit in its user-data, or a changed one. It needs root. */
#pragma once

#include "cluster/head_api.h"

bool cod_apply(const struct cod_apply_request *request, struct cod_error *err);
