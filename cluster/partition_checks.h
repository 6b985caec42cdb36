/* Checks a spec's partitions against each other, and against its groups and accounts. */
#pragma once

#include "cluster/spec.h"

bool cod_partitions_check(const struct cod_spec *spec, struct cod_error *err);
/* Adds a sentence for each setting that is allowed, but will not do what its author is likely to expect. */
void cod_partitions_warn(const struct cod_spec *spec, struct cod_strings *warnings);
