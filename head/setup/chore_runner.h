/* Keeps `cod-head chores` running for as long as the head is up. */
#pragma once

#include <sys/types.h>

struct cod_chore_runner {
	pid_t pid; /* 0 while there is none */
};

/* Starts it, unless it runs. */
void cod_chore_runner_tend(struct cod_chore_runner *runner);
void cod_chore_runner_stop(struct cod_chore_runner *runner);
