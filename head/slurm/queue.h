#pragma once

#include "common/error.h"

/* Whether any job waits or runs in @partition, or with NULL in any. */
bool cod_slurm_has_jobs(const char *partition, bool *ret, struct cod_error *err);
