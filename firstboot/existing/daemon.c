#include "firstboot/existing/daemon.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "discovery/host.h"
#include "system/setup.h"

#include <signal.h>
#include <sys/pidfd.h>

#define UNIT "cod-firstboot.service"
#define LOCK_PATH COD_MACHINE_RUN "/firstboot.lock"
#define START_MS COD_MINUTE
#define STOP_MS (2 * COD_MINUTE)
#define MUNGE "munge"

/* In the order in which they start. */
static const char *const daemons[] = { MUNGE, "slurmdbd", "slurmctld", "slurmd" };

/* Unlike flock(), such a lock tells who holds it. */
bool cod_daemon_claim(struct cod_error *err)
{
	if (!cod_folder_make(COD_MACHINE_RUN, 0755, err))
		return false;
	int fd = open(LOCK_PATH, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0) ||
	       cod_fail(err, COD_ERROR_BUSY, "cod-firstboot is running already");
}

static pid_t running_pid(void)
{
	cod_autoclose int fd = open(LOCK_PATH, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };
	return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static bool systemctl(const char *verb, const char *unit, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("systemctl", verb, unit), .timeout_ms = 5 * COD_MINUTE };
	return cod_process_run(&command, NULL, err);
}

static bool is_active(const char *unit)
{
	return systemctl("is-active", unit, &(struct cod_error){ 0 });
}

static bool spawn(struct cod_error *err)
{
	if (!cod_tree_remove(COD_BOOT_REPORT_PATH, err))
		return false;
	if (cod_host_has_systemd())
		return systemctl("daemon-reload", NULL, err) && systemctl("restart", UNIT, err);
	cod_autofree char *program = cod_path_beside_program("cod-firstboot");
	cod_autoclose int log = open(COD_DAEMON_LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	struct cod_command command = {
		.argv = COD_ARGV(program, "boot"), .folder = "/", .output = log, .errors = log, .detached = true
	};
	pid_t pid;
	return (log >= 0 || cod_fail_errno(err, "cannot write " COD_DAEMON_LOG ": %m")) &&
	       cod_process_start(&command, &pid, err);
}

bool cod_daemon_start(int64_t patience_ms, struct cod_error *err)
{
	const char *log = cod_host_has_systemd() ? "'journalctl -u " UNIT "'" : COD_DAEMON_LOG;
	if (!running_pid() && !spawn(err))
		return false;
	for (int64_t began = cod_now_ms(); cod_sleep(50);) {
		json_auto_t *report = NULL;
		bool reported = cod_json_load(COD_BOOT_REPORT_PATH, COD_PROTOCOL_VERSION, &report, err);
		const char *phase = cod_json_text(report, "phase");
		if (json_object_get(report, "error"))
			return cod_fail(err, COD_ERROR_FAILED, "phase %s: %s", phase, cod_json_text(report, "error"));
		if (reported && !*phase)
			return true;
		if (cod_now_ms() - began > (reported ? patience_ms : START_MS))
			return cod_fail(err, COD_ERROR_TIMEOUT, "this machine has not got past phase %s; see %s",
			                reported ? phase : "start", log);
		if (reported && cod_now_ms() - began > COD_SECOND)
			cod_progress("Phase %s", phase);
	}
	return cod_check_interrupt(err);
}

bool cod_daemon_stop(struct cod_error *err)
{
	/* The unit may be missing, or between two starts. */
	if (cod_host_has_systemd())
		systemctl("stop", UNIT, err);
	pid_t pid = running_pid();
	cod_autoclose int pidfd = pid ? pidfd_open(pid, 0) : -1;
	return pidfd < 0 || (pidfd_send_signal(pidfd, SIGTERM, NULL, 0) == 0 && cod_process_ended(pidfd, STOP_MS)) ||
	       cod_fail(err, COD_ERROR_TIMEOUT, "cod-firstboot, process %d, does not end", pid);
}

json_t *cod_daemons_running(void)
{
	json_t *running = json_array();
	for (size_t i = 0; i < COD_COUNT(daemons); i++)
		if (cod_host_has_systemd() ? is_active(daemons[i])
		                           : cod_equal(daemons[i], MUNGE) && cod_munge_answers())
			json_array_append_new(running, json_string(daemons[i]));
	return running;
}

bool cod_daemons_stop(struct cod_error *err)
{
	for (size_t i = COD_COUNT(daemons); cod_host_has_systemd() && i-- > 0;)
		if (!systemctl("stop", daemons[i], err) && is_active(daemons[i]))
			return false;
	if (cod_host_has_systemd())
		systemctl("stop", "*slurmstepd.scope", err);
	return !cod_munge_answers() || cod_run(err, "munged", "--stop");
}

bool cod_daemons_resume(const json_t *running, struct cod_error *err)
{
	if (!cod_host_has_systemd())
		return !cod_json_contains(running, MUNGE) ||
		       cod_process_run(&(struct cod_command){ .argv = COD_ARGV("munged"), .user = MUNGE }, NULL, err);
	bool all_done = systemctl("daemon-reload", NULL, err);
	cod_json_each (unit, running)
		all_done &= systemctl("start", json_string_value(unit), err);
	return all_done;
}
