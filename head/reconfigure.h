/* Has a running Slurm read new files, so that no launch is lost and no node is left behind unnoticed. */
#pragma once

#include "common/json.h"

/* Does nothing if Slurm has @spec's files already. Fails if slurmctld or the nodes do not come back with them. */
bool cod_reconfigure(const json_t *spec, bool real_machines, struct cod_error *err);
/* Notes that slurmctld has, or is about to start with, the files for @spec. */
bool cod_reconfigure_note_loaded(const json_t *spec, bool real_machines, struct cod_error *err);
