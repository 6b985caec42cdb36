#include "firstboot/brief_run.h"

#include "common/clock.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#define SLICE_MS 250
#define DYING_MS 500
#define CANNOT_RUN 126

static void read_more(int *fd, struct cod_bytes *output)
{
	char block[4 * COD_KIB];
	ssize_t count = read(*fd, block, sizeof(block));
	if (count <= 0) {
		cod_closep(fd);
		return;
	}

	for (ssize_t i = 0; i < count; i++)
		block[i] = block[i] ?: ' ';
	cod_bytes_append(output, block, (size_t)count);
	if (output->size <= COD_BRIEF_OUTPUT_MAX)
		return;

	memmove(output->data, output->data + output->size - COD_BRIEF_OUTPUT_MAX, COD_BRIEF_OUTPUT_MAX + 1);
	output->size = COD_BRIEF_OUTPUT_MAX;
}

/* It does not wait for the pipe to close, as a daemon that the program has left may hold that open. */
static bool collect(int pidfd, int *pipe_end, int64_t timeout_ms, struct cod_bytes *output)
{
	for (int64_t deadline = cod_now_ms() + timeout_ms; cod_now_ms() < deadline && !cod_interrupted();) {
		struct pollfd watch[] = { { .fd = pidfd, .events = POLLIN }, { .fd = *pipe_end, .events = POLLIN } };
		poll(watch, COD_COUNT(watch), SLICE_MS);
		if (watch[1].revents)
			read_more(pipe_end, output);
		else if (watch[0].revents)
			return true;
	}
	return false;
}

static int start_and_collect(const struct cod_brief_run *run, struct cod_bytes *output)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return CANNOT_RUN;

	cod_autoclose int pipe_end = ends[0];
	struct cod_command command = { .argv = run->argv,
		                       .environment = run->environment,
		                       .output = ends[1],
		                       .errors = ends[1],
		                       .detached = true };
	struct cod_error err;
	pid_t pid;
	bool is_started = cod_process_start(&command, &pid, &err);
	close(ends[1]);
	if (!is_started) {
		cod_bytes_append(output, err.message, strlen(err.message));
		return CANNOT_RUN;
	}

	cod_autoclose int pidfd = pidfd_open(pid, 0);
	if (collect(pidfd, &pipe_end, run->timeout_ms, output))
		return cod_process_wait(pid);

	kill(-pid, SIGKILL);
	if (cod_process_ended(pidfd, DYING_MS))
		cod_process_wait(pid);
	else
		*run->stuck = pid;
	return COD_NOT_FINISHED;
}

int cod_brief_run(const struct cod_brief_run *run, char **ret_output)
{
	if (*run->stuck && waitpid(*run->stuck, NULL, WNOHANG) != 0)
		*run->stuck = 0;

	struct cod_bytes output = { 0 };
	cod_bytes_append(&output, "", 0);
	int status = *run->stuck ? COD_NOT_FINISHED : start_and_collect(run, &output);
	*ret_output = cod_trim(cod_printable(output.data));
	return status;
}
