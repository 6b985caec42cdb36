/* Holds this process's job step to the memory that Slurm gave it. */
#pragma once

#include "firstboot/step/processes.h"

struct cod_step_memory {
	pid_t slurmstepd;
	int64_t began_ms;
	int64_t limit; /* in bytes; 0 until a task has been seen */
};

/* Ends the step if it uses too much. Returns the milliseconds until the next check is due. */
int64_t cod_step_memory_check(struct cod_step_memory *memory, const struct cod_step_processes *processes);
