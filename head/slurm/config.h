#pragma once

#include "cluster/spec.h"

/* slurm.conf for @spec. It lists no node, so no join or departure ever changes it. */
char *cod_slurm_config(const struct cod_spec *spec, bool real_machines);
/* Writes the files that Slurm looks for beside slurm.conf. */
bool cod_slurm_write_side_files(const struct cod_spec *spec, bool real_machines, const char *folder,
                                struct cod_error *err);
/* Writes Slurm's configuration files. */
bool cod_slurm_configure(const struct cod_spec *spec, bool real_machines, struct cod_error *err);
