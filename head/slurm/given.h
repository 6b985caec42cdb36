/* The settings that a user has given in [slurm]. */
#pragma once

#include "cluster/spec.h"

/* The key in @settings that stands for cod's @own, or NULL. */
const char *cod_slurm_given_key(const struct cod_pairs *settings, const char *own);
/* The value that the user has given @key, in whatever case they wrote it; or NULL. */
const char *cod_slurm_given_setting(const struct cod_spec *spec, const char *key);
/* Whether the user has chosen the memory of a job that names none. */
bool cod_slurm_sets_default_memory(const struct cod_spec *spec);
