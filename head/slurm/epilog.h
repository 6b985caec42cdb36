/* The script by which a node checks its health between jobs. Slurm hands it to the nodes, and runs a user's beside it.
 */
#pragma once

#include "cluster/spec.h"

#define COD_EPILOG "cod-epilog"

/* Whether its line of slurm.conf is to come before the user's settings, rather than after them. */
bool cod_epilog_goes_first(const struct cod_spec *spec);
/* Writes it into @folder, beside slurm.conf. */
bool cod_epilog_write(const struct cod_spec *spec, const char *folder, struct cod_error *err);
