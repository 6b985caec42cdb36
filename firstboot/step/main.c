/*
 * cod-step does for a job step on a local machine what a cgroup does on a real one: it ends the step when that uses too
 * much memory, and ends every process of the step with it. slurmd runs it in place of slurmstepd.
 *
 * It is a program of its own because it starts with every step, and cod-firstboot's libraries take long to load.
 */
#include "common/cli.h"
#include "common/clock.h"
#include "firstboot/step/memory.h"
#include "firstboot/step/processes.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#define SLURMSTEPD "/usr/sbin/slurmstepd"
#define FIRST_CHECK_MS 50
#define KILL_TIMEOUT_MS COD_MINUTE
#define KILL_PAUSE_MS 20
/* Checking may take one part in this many of a core's time. */
#define CPU_SHARE 50

static int become_slurmstepd(char **argv)
{
	argv[0] = SLURMSTEPD;
	execv(SLURMSTEPD, argv);
	perror("cod-step: cannot run " SLURMSTEPD);
	return EXIT_FAILURE;
}

/* Collects the children that have ended. False if none is left. */
static bool reap(pid_t slurmstepd, bool *ret_step_ended)
{
	pid_t ended;
	while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
		*ret_step_ended |= ended == slurmstepd;
	return ended == 0;
}

static void await_child(const sigset_t *child_ended, int64_t timeout_ms)
{
	struct timespec timeout = { timeout_ms / COD_SECOND, timeout_ms % COD_SECOND * 1000000 };
	sigtimedwait(child_ended, NULL, &timeout);
}

static bool has_tasks(pid_t slurmstepd, const struct cod_step_processes *processes)
{
	for (size_t i = 0; i < processes->count; i++)
		if (processes->items[i].parent == slurmstepd)
			return true;
	return false;
}

/* Returns the milliseconds until the next check is due. */
static int64_t check(struct cod_step_memory *memory)
{
	clock_t cpu_before = clock();
	cod_cleanup(cod_step_processes_free) struct cod_step_processes processes;
	cod_step_processes_read(&processes);

	/* On a busy host, slurmstepd may not have taken its name yet. */
	for (size_t i = 0; i < processes.count; i++)
		processes.items[i].is_slurmstepd |= processes.items[i].pid == memory->slurmstepd;

	/* slurmstepd kills only its tasks' process group, and then waits for all that hold their output open. */
	if (!has_tasks(memory->slurmstepd, &processes))
		cod_step_kill(getpid(), &processes);

	int64_t pause_ms = cod_step_memory_check(memory, &processes);
	return cod_max(pause_ms, (clock() - cpu_before) * CPU_SHARE * COD_SECOND / CLOCKS_PER_SEC);
}

static void watch(pid_t slurmstepd)
{
	sigset_t child_ended;
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ended, NULL);

	struct cod_step_memory memory = { .slurmstepd = slurmstepd, .began_ms = cod_now_ms() };
	bool step_ended = false;
	for (int64_t due = cod_now_ms() + FIRST_CHECK_MS; reap(slurmstepd, &step_ended) && !step_ended;) {
		if (cod_now_ms() >= due)
			due = cod_now_ms() + check(&memory);
		await_child(&child_ended, cod_max(0, due - cod_now_ms()));
	}

	/* The kill is repeated, as a process may fork between being listed and being killed. */
	int64_t deadline = cod_now_ms() + KILL_TIMEOUT_MS;
	while (reap(slurmstepd, &step_ended) && cod_now_ms() < deadline) {
		cod_cleanup(cod_step_processes_free) struct cod_step_processes processes;
		cod_step_processes_read(&processes);
		cod_step_kill(getpid(), &processes);
		await_child(&child_ended, KILL_PAUSE_MS);
	}
}

static bool refuse(struct cod_arguments *arguments, struct cod_error *err)
{
	(void)arguments;
	return cod_fail_usage(err, "slurmd runs this; it is not meant to be run by hand");
}

static const struct cod_verb by_hand = {
	.summary = "Run slurmstepd, and confine its job step on a local machine; slurmd runs this",
	.examples = "  slurmd -d /usr/sbin/cod-step -D\n",
	.run = refuse,
};

int main(int argc, char **argv)
{
	if (argc > 1 && argv[1][0] == '-')
		return cod_cli_run(&by_hand, argc, argv);
	/* With arguments, slurmstepd runs a script for slurmd, and no step. */
	if (argc > 1)
		return become_slurmstepd(argv);

	/* A process of the step whose parent ends then becomes this one's child, rather than init's. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid_t slurmstepd = fork();
	if (slurmstepd < 0)
		return EXIT_FAILURE;
	if (slurmstepd == 0)
		return become_slurmstepd(argv);

	/* slurmd learns that slurmstepd has died when its pipes close. */
	closefrom(STDIN_FILENO);
	signal(SIGPIPE, SIG_IGN);
	watch(slurmstepd);
	return EXIT_SUCCESS;
}
