/* The settings that a user has given in [slurm]. */
#pragma once

#include "common/json.h"

/* The key in @settings that stands for cod's @own, or NULL. */
const char *cod_slurm_given_key(const json_t *settings, const char *own);
/* The value that the user has given @key, in whatever case they wrote it; or NULL. */
const char *cod_slurm_given_setting(const json_t *spec, const char *key);
/* Whether the user has chosen the memory of a job that names none. */
bool cod_slurm_sets_default_memory(const json_t *spec);
