#include "providers/local/supervisor/fleet.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "common/net.h"
#include "common/process.h"
#include "providers/local/control.h"
#include "providers/local/supervisor/emulator.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define KEPT_DISKS "kept"
#define PASSING_DISKS "passing"
#define FIRST_NODE_ADDRESS (COD_LOCAL_NETWORK + 10)
#define BOOT_TIMEOUT_MS COD_MINUTE
#define CONTAINER_GRACE_MS (30 * COD_SECOND)
#define EMULATOR_GRACE_MS (150 * COD_SECOND)
#define CONSOLE_KEPT (8 * (off_t)COD_MIB)

static const char *instance_of(const struct cod_guest *guest)
{
	return cod_json_text(guest->machine, "instance");
}

static char *disk_path(const struct cod_guest *guest)
{
	return cod_format("%s/%s", cod_json_flag(guest->machine, "keep_disk") ? KEPT_DISKS : PASSING_DISKS,
	                  instance_of(guest));
}

static char *console_path(const struct cod_guest *guest)
{
	return cod_format(COD_CONSOLES_FOLDER "/%s", instance_of(guest));
}

static struct cod_guest *find_by(const struct cod_fleet *fleet, const char *key, const char *value)
{
	struct cod_guest *guest;
	TAILQ_FOREACH (guest, &fleet->guests, link)
		if (cod_equal(cod_json_text(guest->machine, key), value))
			break;
	return guest;
}

struct cod_guest *cod_fleet_find(const struct cod_fleet *fleet, const char *instance)
{
	return find_by(fleet, "instance", instance);
}

size_t cod_fleet_count_running(const struct cod_fleet *fleet, const char *group)
{
	size_t count = 0;
	const struct cod_guest *guest;
	TAILQ_FOREACH (guest, &fleet->guests, link)
		count += guest->pid &&
		         (!group || (!guest->kill_at && cod_equal(cod_json_text(guest->machine, "group"), group)));
	return count;
}

json_t *cod_fleet_describe(const struct cod_fleet *fleet)
{
	json_t *machines = json_array();
	const struct cod_guest *guest;
	TAILQ_FOREACH (guest, &fleet->guests, link)
		json_array_append_new(machines,
		                      json_pack("{s:s, s:s, s:O*, s:b, s:o*}", "instance", instance_of(guest),
		                                "address", cod_json_text(guest->machine, "address"), "group",
		                                json_object_get(guest->machine, "group"), "running", guest->pid != 0,
		                                "pid", guest->pid ? json_integer(guest->host_pid) : NULL));
	return machines;
}

static void discard(struct cod_fleet *fleet, struct cod_guest *guest)
{
	TAILQ_REMOVE(&fleet->guests, guest, link);
	cod_closep(&guest->booting);
	json_decref(guest->machine);
	free(guest);
}

static bool complete(const struct cod_fleet *fleet, json_t *machine, struct cod_error *err)
{
	if (!json_object_get(machine, "instance")) {
		char instance[2 + 12 + 1] = "i-";
		cod_random_hex(6, instance + 2);
		cod_json_set_text(machine, "instance", instance);
	}
	for (uint32_t number = FIRST_NODE_ADDRESS; !json_object_get(machine, "address"); number++) {
		char address[INET_ADDRSTRLEN];
		if (!find_by(fleet, "address",
		             inet_ntop(AF_INET, &(uint32_t){ htonl(number) }, address, sizeof(address))))
			cod_json_set_text(machine, "address", address);
	}
	return (cod_instance_is_valid(cod_json_text(machine, "instance")) &&
	        inet_pton(AF_INET, cod_json_text(machine, "address"), &(struct in_addr){ 0 }) == 1) ||
	       cod_fail(err, COD_ERROR_INVALID, "the machine's instance id or address is not valid");
}

static _Noreturn void become_machine(const struct cod_boot *boot, int console, int booting)
{
	/* SIGTERM stays blocked, so that one which comes early waits for init. */
	sigset_t held;
	sigemptyset(&held);
	sigaddset(&held, SIGTERM);
	sigprocmask(SIG_SETMASK, &held, NULL);
	signal(SIGPIPE, SIG_DFL);
	setsid();
	dup2(console, STDOUT_FILENO);
	dup2(console, STDERR_FILENO);

	struct cod_error err;
	(json_object_get(boot->machine, "emulator") ? cod_emulator_boot : cod_container_boot)(boot, &err);
	fprintf(stderr, "%s\n", err.message);
	cod_write_all(booting, err.message, strlen(err.message));
	_exit(1);
}

pid_t cod_host_pid_of(int pidfd)
{
	cod_autofree char *path = cod_format("/proc/self/fdinfo/%d", pidfd), *info = cod_file_text(path);
	const char *line = info ? strstr(info, "\nPid:") : NULL;
	return line ? (pid_t)strtol(line + strlen("\nPid:"), NULL, 10) : 0;
}

static bool power_on(const struct cod_fleet *fleet, struct cod_guest *guest, struct cod_error *err)
{
	cod_autofree char *disk = disk_path(guest), *path = console_path(guest);
	if (!cod_json_flag(guest->machine, "keep_disk") && !cod_tree_remove(disk, err))
		return false;
	cod_autoclose int console = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	int booting[2];
	if (console < 0 || pipe2(booting, O_CLOEXEC) < 0)
		return cod_fail_errno(err, "cannot make a console: %m");

	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
	if (pid == 0)
		become_machine(&(struct cod_boot){ .machine = guest->machine,
		                                   .disk = disk,
		                                   .bridge = fleet->bridge,
		                                   .shares = fleet->shares,
		                                   .outbound = fleet->outbound },
		               console, booting[1]);
	cod_closep(&booting[1]);
	guest->booting = booting[0];
	if (pid < 0)
		return cod_fail_errno(err, "cannot start a machine: %m");
	guest->pid = pid;
	guest->pidfd = pidfd_open(pid, 0);
	guest->host_pid = cod_host_pid_of(guest->pidfd);
	return true;
}

bool cod_fleet_start(struct cod_fleet *fleet, const json_t *machine, struct cod_guest **ret, struct cod_error *err)
{
	struct cod_guest *guest = cod_fleet_find(fleet, cod_json_text(machine, "instance"));
	if (guest && guest->pid) {
		*ret = guest;
		return true;
	}
	if (guest)
		discard(fleet, guest);
	if (cod_fleet_count_running(fleet, NULL) >= COD_LOCAL_MACHINES_MAX)
		return cod_fail(err, COD_ERROR_QUOTA, "one host can run up to %d nodes", COD_LOCAL_MACHINES_MAX - 1);
	json_auto_t *completed = json_deep_copy(machine);
	if (!completed)
		return cod_fail(err, COD_ERROR_INVALID, "no machine was described");
	if (!complete(fleet, completed, err))
		return false;

	guest = cod_new(1, sizeof(*guest));
	*guest = (struct cod_guest){ .machine = cod_take(completed), .pidfd = -1, .booting = -1 };
	TAILQ_INSERT_TAIL(&fleet->guests, guest, link);
	if (!power_on(fleet, guest, err)) {
		discard(fleet, guest);
		return false;
	}
	*ret = guest;
	return true;
}

bool cod_guest_await_init(struct cod_guest *guest, struct cod_error *err)
{
	char failure[sizeof(err->message)] = "";
	if (guest->booting >= 0) {
		if (poll(&(struct pollfd){ .fd = guest->booting, .events = POLLIN }, 1, BOOT_TIMEOUT_MS) <= 0)
			return cod_fail(err, COD_ERROR_TIMEOUT, "machine %s does not start", instance_of(guest));
		ssize_t size = read(guest->booting, failure, sizeof(failure) - 1);
		cod_closep(&guest->booting);
		if (size > 0)
			return cod_fail(err, COD_ERROR_FAILED, "%s", failure);
	}
	return guest->pid || cod_fail(err, COD_ERROR_HEAD_DOWN, "machine %s is off", instance_of(guest));
}

void cod_guest_shut_down(struct cod_guest *guest)
{
	if (guest->pid && !guest->kill_at) {
		kill(guest->pid, SIGTERM);
		guest->kill_at = cod_now_ms() +
		                 (json_object_get(guest->machine, "emulator") ? EMULATOR_GRACE_MS : CONTAINER_GRACE_MS);
	}
}

static void remove_remains(const struct cod_guest *guest)
{
	cod_autofree char *disk = disk_path(guest), *console = console_path(guest);
	struct cod_error err;
	if (!cod_tree_remove(disk, &err) || !cod_tree_remove(console, &err))
		fprintf(stderr, "%s\n", err.message);
}

void cod_fleet_tend(struct cod_fleet *fleet)
{
	for (struct cod_guest *guest = TAILQ_FIRST(&fleet->guests), *next; guest; guest = next) {
		next = TAILQ_NEXT(guest, link);
		if (guest->pid && waitpid(guest->pid, NULL, WNOHANG) > 0) {
			guest->pid = guest->host_pid = 0;
			cod_closep(&guest->pidfd);
		}
		if (guest->pid && guest->kill_at && cod_now_ms() >= guest->kill_at)
			kill(guest->pid, SIGKILL);
		if (!guest->pid && guest->removing) {
			remove_remains(guest);
			discard(fleet, guest);
		}
	}
}

void cod_fleet_trim_consoles(const struct cod_fleet *fleet)
{
	const struct cod_guest *guest;
	TAILQ_FOREACH (guest, &fleet->guests, link) {
		cod_autofree char *path = console_path(guest);
		cod_autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);
		off_t size = lseek(fd, 0, SEEK_END);
		if (size > CONSOLE_KEPT)
			fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size - CONSOLE_KEPT);
	}
}

bool cod_fleet_clear_remains(struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings instances = { 0 };
	cod_folder_list(PASSING_DISKS, &instances);
	for (size_t i = 0; i < instances.count; i++) {
		cod_autofree char *console = cod_format(COD_CONSOLES_FOLDER "/%s", instances.items[i]);
		unlink(console);
	}
	return cod_tree_remove(PASSING_DISKS, err) && cod_folder_make(COD_CONSOLES_FOLDER, 0755, err);
}
