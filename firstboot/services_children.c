#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/net.h"
#include "common/process.h"
#include "common/thread.h"
#include "firstboot/existing/ledger.h"
#include "firstboot/services.h"

#include <poll.h>
#include <pwd.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>

#define STOP_GRACE_MS (5 * COD_SECOND)
#define STEP_PROGRAM "/usr/sbin/cod-step"
#define RESTART_MIN_MS 50
#define RESTART_MAX_MS (10 * COD_SECOND)
/* For each job step, PMIx would load X11 and OpenCL and read the host's buses, whose devices no job here can reach. */
#define WITHOUT_DEVICES COD_ARGV("HWLOC_PLUGINS_PATH=", "HWLOC_COMPONENTS=-linux:pci,-linux:io")

/* A daemon, and the thread that keeps it alive. */
static struct child {
	const char *const *argv;
	const char *user;
	const char *run_folder;
	/* If not 0, it is run once for each connection to this port, and so costs nothing until someone connects. */
	uint16_t port;
	const char *const *environment;

	struct cod_strings command;
	bool running;
	pthread_t keeper;
	int stop_request, listener;
	pid_t pid;
} children[COD_SERVICE_COUNT] = {
	[COD_MUNGED] = { COD_ARGV("munged", "--foreground"), "munge", "/run/munge" },
	[COD_SSHD] = { COD_ARGV("/usr/sbin/sshd", "-i", "-E", "/var/log/sshd.log"), NULL, "/run/sshd", COD_SSH_PORT },
	[COD_MARIADB] = { COD_ARGV("mariadbd"), "mysql", "/run/mysqld" },
	[COD_SLURMDBD] = { COD_ARGV("slurmdbd", "-D"), "slurm", "/run/slurmdbd" },
	[COD_HEAD] = { COD_ARGV("cod-head", "serve") },
	[COD_SLURMCTLD] = { COD_ARGV("slurmctld", "-D"), "slurm", "/run/slurmctld" },
	[COD_SLURMD] = { COD_ARGV("slurmd", "-D"), NULL, "/run/slurm", .environment = WITHOUT_DEVICES },
};

static bool spawn(struct child *child, struct cod_error *err)
{
	struct cod_command command = { .argv = cod_strings_argv(&child->command),
		                       .environment = child->environment,
		                       .user = child->user,
		                       .detached = true };
	child->pid = 0;
	return cod_process_start(&command, &child->pid, err);
}

/* False once the child is to stop. @fd may be -1. */
static bool await(const struct child *child, int fd, int timeout_ms)
{
	struct pollfd watch[] = { { .fd = child->stop_request, .events = POLLIN }, { .fd = fd, .events = POLLIN } };
	TEMP_FAILURE_RETRY(poll(watch, COD_COUNT(watch), timeout_ms));
	return !watch[0].revents;
}

static void *keep_alive(void *context)
{
	struct child *child = context;
	for (int64_t pause = RESTART_MIN_MS;; pause = cod_min(pause * 2, RESTART_MAX_MS)) {
		if (child->pid) {
			int64_t started = cod_now_ms();
			cod_autoclose int pidfd = pidfd_open(child->pid, 0);
			if (!await(child, pidfd, -1)) {
				cod_process_stop(child->pid, STOP_GRACE_MS);
				return NULL;
			}
			cod_log("%s ended with status %d; starting it again", child->argv[0],
			        cod_process_wait(child->pid));
			if (cod_now_ms() - started > RESTART_MAX_MS)
				pause = RESTART_MIN_MS;
		}
		struct cod_error err;
		if (!await(child, -1, (int)pause))
			return NULL;
		if (!spawn(child, &err))
			cod_log("%s", err.message);
	}
}

/* Leaves the program to init, so that nobody here has to wait for it. */
static bool orphan(void *context)
{
	(void)context;
	pid_t pid = _Fork();
	if (pid > 0)
		_exit(0);
	return pid == 0;
}

static void *serve_connections(void *context)
{
	struct child *child = context;
	while (await(child, child->listener, -1)) {
		cod_autoclose int connection = accept4(child->listener, NULL, NULL, SOCK_CLOEXEC);
		struct cod_command command = { .argv = cod_strings_argv(&child->command),
			                       .input = connection,
			                       .output = connection,
			                       .detached = true,
			                       .prepare = orphan };
		struct cod_error err;
		pid_t pid;
		if (connection >= 0 && cod_process_start(&command, &pid, &err))
			cod_process_wait(pid);
		else if (connection >= 0)
			cod_log("%s", err.message);
	}
	close(child->listener);
	return NULL;
}

static void stop(enum cod_service service)
{
	struct child *child = &children[service];
	if (child->running) {
		eventfd_write(child->stop_request, 1);
		pthread_join(child->keeper, NULL);
		close(child->stop_request);
		child->running = false;
	}
	cod_strings_free(&child->command);
}

static bool make_run_folder(const struct child *child, struct cod_error *err)
{
	if (!child->run_folder)
		return true;
	const struct passwd *owner = child->user ? getpwnam(child->user) : NULL;
	return cod_folder_make(child->run_folder, 0755, err) &&
	       (!owner || chown(child->run_folder, owner->pw_uid, owner->pw_gid) == 0 ||
	        cod_fail(err, errno, "cannot hand %s to %s: %m", child->run_folder, child->user));
}

static bool start(enum cod_service service, const char *const *options, struct cod_error *err)
{
	struct child *child = &children[service];
	stop(service);
	cod_strings_extend(&child->command, child->argv);
	if (options)
		cod_strings_extend(&child->command, options);
	/* An existing machine has cgroups to confine its jobs. */
	if (service == COD_SLURMD && !cod_ledger_exists())
		cod_strings_add(&child->command, "-d", STEP_PROGRAM);
	if (!make_run_folder(child, err) ||
	    !(child->port ? cod_net_listen(SOCK_STREAM, child->port, &child->listener, err) : spawn(child, err)))
		return false;

	child->stop_request = eventfd(0, EFD_CLOEXEC);
	child->running = child->stop_request >= 0 &&
	                 cod_thread_start(&child->keeper, child->port ? serve_connections : keep_alive, child);
	return child->running || cod_fail(err, EAGAIN, "cannot start a thread to watch %s", child->argv[0]);
}

static enum cod_ending ending(void)
{
	return COD_ENDING_POWER_OFF;
}

static void finish(void)
{
	for (int service = COD_SERVICE_COUNT - 1; service >= 0; service--)
		stop((enum cod_service)service);
}

const struct cod_services cod_services_children = { .start = start, .stop = stop, .ending = ending, .finish = finish };
