#pragma once

#include "providers/provider.h"

extern const struct cod_provider cod_provider_local;
extern const struct cod_check *const cod_local_checks[];
