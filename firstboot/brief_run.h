/* Runs a program that may hang in the kernel, as on a dead mount or GPU, where not even SIGKILL ends it. */
#pragma once

#include "common/process.h"

#define COD_BRIEF_OUTPUT_MAX (32 * COD_KIB)
#define COD_NOT_FINISHED (-1)

struct cod_brief_run {
	const char *const *argv, *const *environment;
	int64_t timeout_ms;
	/* Holds a process that could not be killed, or 0. While that lives, no other is started. */
	pid_t *stuck;
};

/*
 * Gives the exit status as a shell would, or COD_NOT_FINISHED. *@ret_output is the end of both of its streams, as
 * printable text, and is never NULL.
 */
int cod_brief_run(const struct cod_brief_run *run, char **ret_output);
