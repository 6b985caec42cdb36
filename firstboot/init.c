#include "firstboot/init.h"

#include "common/log.h"

#include <signal.h>
#include <sys/wait.h>

/* The wait status of @worker. */
static int reap_until_ended(pid_t worker, const sigset_t *signals, bool *ret_shutting_down)
{
	for (;;) {
		int arrived = sigwaitinfo(signals, NULL), status;
		if (arrived > 0 && arrived != SIGCHLD) {
			*ret_shutting_down = true;
			kill(worker, SIGTERM);
		}
		for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
			if (pid == worker)
				return status;
	}
}

void cod_init_run(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	for (bool shutting_down = false;;) {
		pid_t worker = fork();
		if (worker == 0) {
			sigprocmask(SIG_UNBLOCK, &signals, NULL);
			return;
		}
		if (worker < 0)
			_exit(1);
		int status = reap_until_ended(worker, &signals, &shutting_down);
		if (WIFEXITED(status) || shutting_down)
			_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);

		cod_log("killed by signal %d; restarting the machine", WTERMSIG(status));
		kill(-1, SIGKILL); /* as PID 1, this reaches the machine's own processes and no others */
		sleep(1);
	}
}
