#pragma once

#include "common/error.h"
#include "common/text.h"

/* Adds the name of each queued or running job's user, once for each job. */
bool cod_slurm_list_job_owners(struct cod_strings *ret, struct cod_error *err);
