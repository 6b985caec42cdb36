/*
 * The two scripts through which Slurm lets cod adjust a job: the filter that sbatch, srun and salloc run before they
 * submit, and the prolog that runs on the node before each task. A user's own script of either kind still runs.
 */
#pragma once

#include "cluster/spec.h"

/* Adds their lines of slurm.conf to *@text. */
void cod_job_hooks_add_settings(char **text, const struct cod_spec *spec);
/* Whether one of the scripts carries out the user's setting @key, which must then stay out of slurm.conf. */
bool cod_job_hooks_take_over(const struct cod_spec *spec, const char *key);
/* Writes the scripts into @folder, beside slurm.conf. The user's files must be there already. */
bool cod_job_hooks_write_files(const struct cod_spec *spec, bool real_machines, const char *folder,
                               struct cod_error *err);
/* What each node must place in /etc/slurm: the user's files, and the task prolog. */
void cod_job_hooks_node_files(const struct cod_spec *spec, struct cod_embedded_files *ret);
