/* Which of Slurm's plugins this machine has. A stock image or an existing machine may lack some. */
#pragma once

#include "cluster/spec.h"

/* @name is the file's, without ".so". */
bool cod_slurm_has_plugin(const struct cod_spec *spec, const char *name);
/* The best value for MpiDefault that works here: "pmix", "pmi2" or "none". */
const char *cod_slurm_best_mpi(const struct cod_spec *spec);
