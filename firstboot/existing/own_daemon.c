#include "firstboot/existing/own_daemon.h"

#include "cluster/boot_report.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "system/host.h"

#include <signal.h>
#include <sys/pidfd.h>

#define UNIT "cod-firstboot.service"
#define LOCK_PATH COD_MACHINE_RUN "/firstboot.lock"
#define START_MS COD_MINUTE
#define STOP_MS (2 * COD_MINUTE)

/* Unlike flock(), such a lock tells who holds it. */
bool cod_own_daemon_claim(struct cod_error *err)
{
	if (!cod_folder_make(COD_MACHINE_RUN, 0755, err))
		return false;

	int fd = open(LOCK_PATH, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
		return cod_fail(err, COD_ERROR_BUSY, "cod-firstboot is running already");
	return true;
}

/* 0 if it does not run. */
static pid_t running_pid(void)
{
	cod_autoclose int fd = open(LOCK_PATH, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };
	if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0)
		return 0;
	return lock.l_type == F_UNLCK ? 0 : lock.l_pid;
}

static bool start_unit(struct cod_error *err)
{
	if (!cod_services_systemctl("daemon-reload", NULL, err))
		return false;
	return cod_services_systemctl("restart", UNIT, err);
}

static bool start_process(struct cod_error *err)
{
	cod_autoclose int log = open(COD_OWN_DAEMON_LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (log < 0)
		return cod_fail_errno(err, "cannot write " COD_OWN_DAEMON_LOG ": %m");

	cod_autofree char *program = cod_path_beside_program("cod-firstboot");
	struct cod_command command = {
		.argv = COD_ARGV(program, "boot"), .folder = "/", .output = log, .errors = log, .detached = true
	};
	pid_t pid;
	return cod_process_start(&command, &pid, err);
}

static bool spawn(struct cod_error *err)
{
	if (!cod_tree_remove(COD_BOOT_REPORT_PATH, err))
		return false;
	return cod_host_has_systemd() ? start_unit(err) : start_process(err);
}

bool cod_own_daemon_start(int64_t patience_ms, struct cod_error *err)
{
	if (!running_pid() && !spawn(err))
		return false;

	const char *log = cod_host_has_systemd() ? "'journalctl -u " UNIT "'" : COD_OWN_DAEMON_LOG;
	int64_t began = cod_now_ms();
	while (cod_sleep(50)) {
		cod_auto(cod_boot_report, report);
		bool reported = cod_boot_report_load(&report, err);
		if (report.error)
			return cod_fail(err, COD_ERROR_FAILED, "phase %s: %s", report.phase ?: "", report.error);
		if (reported && !report.phase)
			return true;

		if (cod_now_ms() - began > (reported ? patience_ms : START_MS))
			return cod_fail(err, COD_ERROR_TIMEOUT, "this machine has not got past phase %s; see %s",
			                report.phase ?: "start", log);
		if (reported && cod_now_ms() - began > COD_SECOND)
			cod_progress("Phase %s", report.phase);
	}
	return cod_check_interrupt(err);
}

bool cod_own_daemon_stop(struct cod_error *err)
{
	/* A failure does not count, as the unit may be missing, or between two starts. */
	if (cod_host_has_systemd())
		cod_services_systemctl("stop", UNIT, err);

	pid_t pid = running_pid();
	cod_autoclose int pidfd = pid ? pidfd_open(pid, 0) : -1;
	if (pidfd < 0)
		return true;

	if (pidfd_send_signal(pidfd, SIGTERM, NULL, 0) < 0 || !cod_process_ended(pidfd, STOP_MS))
		return cod_fail(err, COD_ERROR_TIMEOUT, "cod-firstboot, process %d, does not end", pid);
	return true;
}
