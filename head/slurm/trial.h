#pragma once

#include "cluster/spec.h"

/* Starts a slurmctld on the configuration for @spec, and stops it again. A failure is in Slurm's own words. */
bool cod_slurm_try_config(const struct cod_spec *spec, bool real_machines, struct cod_error *err);
