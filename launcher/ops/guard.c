#include "launcher/ops/guard.h"

#include "common/clock.h"
#include "common/process.h"

#include <sys/pidfd.h>

#define PATIENCE_MS (30 * COD_SECOND)

void cod_guard_start(const struct cod_remote *remote, struct cod_guard *ret)
{
	*ret = (struct cod_guard){ .line = -1 };

	struct cod_error ignored;
	cod_autostrings struct cod_strings argv = { 0 };
	if (!cod_remote_command(remote, COD_ARGV("cod-head", "guard"), &argv, &ignored))
		return;

	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;

	cod_autoclose int input = ends[0];
	cod_autoclose int line = ends[1];
	cod_autoclose int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct cod_command command = {
		.argv = cod_strings_argv(&argv), .input = input, .output = nowhere, .errors = nowhere, .detached = true
	};
	if (cod_process_start(&command, &ret->pid, &ignored))
		ret->line = cod_take_fd(&line);
	else
		ret->pid = 0;
}

void cod_guard_dismiss(struct cod_guard *guard)
{
	if (guard->pid)
		cod_write_all(guard->line, "\n", 1);
	cod_guard_end(guard);
}

void cod_guard_abandon(struct cod_guard *guard)
{
	if (!guard->pid)
		return;

	cod_write_all(guard->line, "\n", 1);
	cod_closep(&guard->line);
	cod_process_stop(guard->pid, 0);
	guard->pid = 0;
}

void cod_guard_end(struct cod_guard *guard)
{
	if (!guard->pid)
		return;

	cod_closep(&guard->line);
	cod_autoclose int pidfd = pidfd_open(guard->pid, 0);
	cod_process_ended(pidfd, PATIENCE_MS);
	cod_process_stop(guard->pid, 0);
	guard->pid = 0;
}
