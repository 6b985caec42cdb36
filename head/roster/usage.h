/* How long the cluster's machines have run, and what that has cost at list price. */
#pragma once

#include "cluster/spec.h"
#include "cluster/status.h"
#include "head/roster/roster.h"

/* Charges the head, and each machine that is a member now, for @elapsed_ms at the prices in @spec. */
void cod_usage_add(struct cod_roster *roster, const struct cod_spec *spec, int64_t elapsed_ms);
/* The caller frees it. NULL if the roster cannot be read. */
struct cod_usage *cod_usage_describe(struct cod_roster *roster);
