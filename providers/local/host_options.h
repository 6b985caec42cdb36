/* The options that open a cluster to its host: share and outbound. */
#pragma once

#include "providers/provider.h"

extern const struct cod_check cod_local_outbound_check;

/* It has no warnings to give, so @warnings may be NULL. */
bool cod_local_check_host_options(const struct cod_spec *spec, struct cod_strings *warnings, struct cod_error *err);
