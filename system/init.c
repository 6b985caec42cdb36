#include "system/init.h"

#include "cluster/protocol.h"
#include "common/file.h"
#include "common/log.h"
#include "system/setup.h"

#include <signal.h>
#include <sys/wait.h>

#define REBOOT_MARK COD_MACHINE_RUN "/rebooting"

bool cod_init_is_rebooting(void)
{
	return cod_file_exists(REBOOT_MARK);
}

/* The wait status of @worker. */
static int reap_until_ended(pid_t worker, const sigset_t *signals, bool *ret_shutting_down)
{
	for (;;) {
		int arrived = sigwaitinfo(signals, NULL);
		if (arrived == SIGUSR1 && !*ret_shutting_down) {
			cod_file_put(REBOOT_MARK, "", 0600, &(struct cod_error){ 0 });
			kill(worker, SIGTERM);
		} else if (arrived == SIGTERM || arrived == SIGINT) {
			*ret_shutting_down = true;
			unlink(REBOOT_MARK);
			kill(worker, SIGTERM);
		}

		int status;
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
	sigaddset(&signals, SIGUSR1);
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
		bool rebooting = unlink(REBOOT_MARK) == 0;
		if (shutting_down || (WIFEXITED(status) && !rebooting))
			_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);

		if (rebooting)
			cod_setup_forget_hook();
		else
			cod_log("killed by signal %d; restarting the machine", WTERMSIG(status));
		kill(-1, SIGKILL); /* as PID 1, this reaches the machine's own processes and no others */
		sleep(1);
	}
}
