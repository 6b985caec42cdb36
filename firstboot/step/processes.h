/* A local machine's processes, as /proc shows them at one moment. */
#pragma once

#include "common/base.h"

#include <sys/types.h>

struct cod_step_process {
	pid_t pid, parent;
	/* Its ancestor just below init, which may be itself. For a process of a job step, that is the step's cod-step.
	 */
	pid_t top;
	bool is_slurmstepd; /* and was started by cod-step */
	int64_t resident_bytes;
};

struct cod_step_processes {
	struct cod_step_process *items; /* by rising pid */
	size_t count;
};

void cod_step_processes_read(struct cod_step_processes *ret);
void cod_step_processes_free(struct cod_step_processes *processes);

/* Whether @process is the job's own, in the step whose cod-step has the pid @step. */
bool cod_step_has(pid_t step, const struct cod_step_process *process);
/* Kills those that are. */
void cod_step_kill(pid_t step, const struct cod_step_processes *processes);

/* The start of /proc/@pid/@name. False if the process has ended. */
bool cod_step_process_file(pid_t pid, const char *name, char *ret_text, size_t size);
