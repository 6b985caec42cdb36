/* The part of slurm.conf that decides what users can ask of a job, and what is remembered of it. */
#pragma once

#include "common/json.h"

/* Adds its lines to *@text. */
void cod_job_settings_add(char **text, const json_t *spec, bool real_machines);
