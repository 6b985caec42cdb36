#pragma once

#include "cluster/spec.h"

/* Does cod_directory_refresh(), and then brings Slurm in step with the list. */
bool cod_directory_follow(const struct cod_spec *spec, const char *visitor, struct cod_error *err);
