#include "head/setup/chore_runner.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"

#include <sys/wait.h>

#define GRACE_MS (5 * COD_SECOND)

void cod_chore_runner_tend(struct cod_chore_runner *runner)
{
	if (runner->pid && waitpid(runner->pid, NULL, WNOHANG) == 0)
		return;

	runner->pid = 0;
	struct cod_error err;
	if (!cod_process_start(&(struct cod_command){ .argv = COD_ARGV("cod-head", "chores") }, &runner->pid, &err))
		cod_log("%s", err.message);
}

void cod_chore_runner_stop(struct cod_chore_runner *runner)
{
	if (runner->pid)
		cod_process_stop(runner->pid, GRACE_MS);
	runner->pid = 0;
}
