/* What a launch would create, and what it would cost. */
#pragma once

#include "providers/provider.h"

/* Checks @spec as far as the provider can without creating anything. */
bool cod_plan_launch(const struct cod_provider *provider, json_t *spec, enum cod_planning purpose, json_t **ret_plan,
                     struct cod_error *err);
/* In words; the caller frees it. */
char *cod_plan_describe(const json_t *plan);
