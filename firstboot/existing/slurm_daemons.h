/* munge's and Slurm's daemons, as an existing machine may run them before cod comes and after it has left. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* Adds the names of those that run. */
void cod_slurm_daemons_running(struct cod_strings *ret);
bool cod_slurm_daemons_stop(struct cod_error *err);
bool cod_slurm_daemons_resume(const struct cod_strings *running, struct cod_error *err);
