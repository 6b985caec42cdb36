/* How Slurm keeps a job within what it asked for. Real machines have cgroups for that, and local ones do not. */
#pragma once

#include "cluster/spec.h"

/* Adds its lines of slurm.conf to *@text. */
void cod_confinement_add_settings(char **text, bool real_machines);
/* Writes the files that those lines need into @folder, beside slurm.conf. */
bool cod_confinement_write_files(const struct cod_spec *spec, bool real_machines, const char *folder,
                                 struct cod_error *err);
