#pragma once

#include "common/error.h"

bool cod_head_api_run_test_alert(const void *request, void *reply, struct cod_error *err);
