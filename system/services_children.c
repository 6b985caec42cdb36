#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/net.h"
#include "common/process.h"
#include "common/thread.h"
#include "system/init.h"
#include "system/services.h"
#include "system/undo_log.h"

#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>

#define STOP_GRACE_MS (5 * COD_SECOND)
#define SAVING_GRACE_MS (30 * COD_SECOND)
#define STEP_PROGRAM "/usr/sbin/cod-step"
#define LAST_WORDS_MAX (16 * (off_t)COD_KIB)
#define RESTART_MIN_MS 50
#define RESTART_MAX_MS (10 * COD_SECOND)
#define HOOK_TIMEOUT_MS COD_MINUTE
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
	/* Run before each start and after each end, as systemd's ExecStartPre and ExecStopPost are. */
	const char *const *before, *const *after;
	bool saves_state; /* as it ends, which may take a while */

	struct cod_strings command;
	bool running;
	pthread_t keeper;
	int stop_request, listener;
	pid_t pid;

	/* Under the lock of the health. */
	int64_t started_at; /* 0 while it is dead */
	off_t log_offset;   /* where its words begin in firstboot's log, which it shares */
	int deaths;         /* early ones, in a row */
	struct cod_error failure;
} children[COD_SERVICE_COUNT] = {
	[COD_MUNGED] = { COD_ARGV("munged", "--foreground"), "munge", "/run/munge" },
	[COD_SSSD] = { COD_ARGV("/usr/sbin/sssd", "--interactive", "--logger=files"), NULL, "/run/sssd" },
	[COD_SSHD] = { COD_ARGV("/usr/sbin/sshd", "-i", "-E", "/var/log/sshd.log"), NULL, "/run/sshd", COD_SSH_PORT },
	[COD_MARIADB] = { COD_ARGV("mariadbd"), "mysql", "/run/mysqld", .saves_state = true },
	[COD_SLURMDBD] = { COD_ARGV("slurmdbd", "-D"), "slurm", "/run/slurmdbd" },
	[COD_HEAD] = { COD_ARGV("cod-head", "serve") },
	[COD_SLURMCTLD] = { COD_ARGV("slurmctld", "-D"), "slurm", "/run/slurmctld",
	                    .before = COD_ARGV("cod-head", "slurmctld", "starting"),
	                    .after = COD_ARGV("cod-head", "slurmctld", "ended"), .saves_state = true },
	[COD_SLURMD] = { COD_ARGV("slurmd", "-D"), NULL, "/run/slurm", .environment = WITHOUT_DEVICES },
};

static struct {
	pthread_mutex_t mutex;
} health = { PTHREAD_MUTEX_INITIALIZER };

/* It goes on through firstboot's own interruption, since the last daemons end after that. */
static bool run_hook(const struct child *child, const char *const *argv, const char *const *environment,
                     struct cod_error *err)
{
	if (!argv)
		return true;

	struct cod_command command = {
		.argv = argv, .environment = environment, .user = child->user, .detached = true
	};
	pid_t pid;
	if (!cod_process_start(&command, &pid, err))
		return false;

	cod_autoclose int pidfd = pidfd_open(pid, 0);
	struct pollfd watch = { .fd = pidfd, .events = POLLIN };
	if (TEMP_FAILURE_RETRY(poll(&watch, 1, HOOK_TIMEOUT_MS)) <= 0)
		kill(pid, SIGKILL);

	int status = cod_process_wait(pid);
	if (status != 0)
		return cod_fail(err, COD_ERROR_FAILED, "%s failed for %s, with status %d", argv[0], child->argv[0],
		                status);
	return true;
}

static void note_birth(struct child *child)
{
	COD_LOCKED(&health);
	child->started_at = cod_now_ms();
	child->log_offset = lseek(STDERR_FILENO, 0, SEEK_END);
}

/* The daemons share one log, and each puts its name before its lines. */
static char *without_others_lines(const struct child *child, char *log)
{
	char *kept = cod_copy("");
	for (char *line; (line = strsep(&log, "\n"));) {
		bool is_anothers = false;
		for (const struct child *other = children; other < children + COD_SERVICE_COUNT; other++) {
			const char *rest = other != child && other->argv ? cod_after(line, other->argv[0]) : NULL;
			is_anothers |= rest && *rest == ':';
		}
		if (!is_anothers)
			cod_append(&kept, "%s\n", line);
	}
	return kept;
}

/* An end in good order does not count: that is how cod-head takes up a new spec. */
static void note_death(struct child *child, int status)
{
	COD_LOCKED(&health);
	bool is_early = cod_now_ms() - child->started_at < COD_SHORT_LIFE_MS;
	child->deaths = is_early && status != 0 ? child->deaths + 1 : 0;
	child->started_at = 0;

	cod_autofree char *log = NULL;
	off_t size = cod_min(lseek(STDERR_FILENO, 0, SEEK_END) - child->log_offset, LAST_WORDS_MAX);
	if (size > 0)
		cod_file_tail("/proc/self/fd/2", (size_t)size, &log, &child->failure);
	cod_autofree char *words = without_others_lines(child, log);
	cod_services_fail_dying(child->argv[0], words, &child->failure);
}

static bool check(enum cod_service service, struct cod_error *err)
{
	COD_LOCKED(&health);
	const struct child *child = &children[service];
	bool has_recovered = child->started_at && cod_now_ms() - child->started_at >= COD_SHORT_LIFE_MS;
	if (child->deaths < COD_DEATHS_MAX || has_recovered)
		return true;
	*err = child->failure;
	return false;
}

static void forget_deaths(struct child *child)
{
	COD_LOCKED(&health);
	child->deaths = 0;
}

static bool spawn(struct child *child, struct cod_error *err)
{
	struct cod_command command = { .argv = cod_strings_argv(&child->command),
		                       .environment = child->environment,
		                       .user = child->user,
		                       .detached = true };
	child->pid = 0;
	note_birth(child);

	if (!run_hook(child, child->before, NULL, err))
		return false;
	return cod_process_start(&command, &child->pid, err);
}

/* Collects the child, which has ended or been killed, and gives its exit status. */
static int reap(const struct child *child)
{
	int status = cod_process_wait(child->pid);
	cod_autofree char *told = cod_format("EXIT_STATUS=%d", status);
	struct cod_error err;
	if (!run_hook(child, child->after, COD_ARGV("EXIT_CODE=exited", told), &err))
		cod_log("%s", err.message);
	return status;
}

/* The signal goes to its whole process group, as a terminal's would. */
static void end(const struct child *child, int pidfd)
{
	kill(-child->pid, SIGTERM);
	if (!cod_process_ended(pidfd, child->saves_state ? SAVING_GRACE_MS : STOP_GRACE_MS))
		kill(-child->pid, SIGKILL);
	reap(child);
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
				end(child, pidfd);
				return NULL;
			}
			int status = reap(child);
			note_death(child, status);
			cod_log("%s ended with status %d; starting it again", child->argv[0], status);
			if (status == 0 || cod_now_ms() - started > RESTART_MAX_MS)
				pause = RESTART_MIN_MS;
		}

		if (!await(child, -1, (int)pause))
			return NULL;

		struct cod_error err;
		if (!spawn(child, &err)) {
			note_death(child, COD_EXIT_FAILURE);
			cod_log("%s", err.message);
		}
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
		if (connection < 0)
			continue;

		struct cod_command command = { .argv = cod_strings_argv(&child->command),
			                       .input = connection,
			                       .output = connection,
			                       .detached = true,
			                       .prepare = orphan };
		struct cod_error err;
		pid_t pid;
		if (cod_process_start(&command, &pid, &err))
			cod_process_wait(pid);
		else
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
	forget_deaths(child);
	cod_strings_free(&child->command);
}

static bool make_run_folder(const struct child *child, struct cod_error *err)
{
	if (!child->run_folder)
		return true;
	if (!cod_folder_make(child->run_folder, 0755, err))
		return false;

	const struct passwd *owner = child->user ? getpwnam(child->user) : NULL;
	if (owner && chown(child->run_folder, owner->pw_uid, owner->pw_gid) < 0)
		return cod_fail_errno(err, "cannot hand %s to %s: %m", child->run_folder, child->user);
	return true;
}

static bool start_keeper(struct child *child, void *(*keep)(void *context), struct cod_error *err)
{
	child->stop_request = eventfd(0, EFD_CLOEXEC);
	if (child->stop_request < 0 || !cod_thread_start(&child->keeper, keep, child))
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "cannot start a thread to watch %s", child->argv[0]);

	child->running = true;
	return true;
}

static bool start(enum cod_service service, const char *const *options, struct cod_error *err)
{
	struct child *child = &children[service];
	stop(service);

	cod_strings_extend(&child->command, child->argv);
	if (options)
		cod_strings_extend(&child->command, options);
	/* An existing machine has cgroups to confine its jobs. */
	if (service == COD_SLURMD && !cod_undo_log_exists())
		cod_strings_add(&child->command, "-d", STEP_PROGRAM);

	if (!make_run_folder(child, err))
		return false;

	if (child->port) {
		if (!cod_net_listen(SOCK_STREAM, child->port, &child->listener, err))
			return false;
		return start_keeper(child, serve_connections, err);
	}

	if (!spawn(child, err))
		return false;
	return start_keeper(child, keep_alive, err);
}

static enum cod_ending ending(void)
{
	return cod_init_is_rebooting() ? COD_ENDING_REBOOT : COD_ENDING_POWER_OFF;
}

static void finish(void)
{
	for (int service = COD_SERVICE_COUNT - 1; service >= 0; service--)
		stop((enum cod_service)service);
}

const struct cod_services cod_services_children = {
	.start = start, .stop = stop, .check = check, .ending = ending, .finish = finish
};
