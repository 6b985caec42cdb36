/* Small operations that only read. */
#pragma once

#include "providers/provider.h"

/* Gives a copy of the spec that the cluster @name has. */
bool cod_lookup_spec(const char *name, struct cod_spec **ret, struct cod_error *err);
/* Adds the machine types of @cloud, which may be NULL, in the order of their names. */
bool cod_lookup_types(const char *cloud, const struct cod_access *access, struct cod_machine_types *types,
                      struct cod_error *err);
