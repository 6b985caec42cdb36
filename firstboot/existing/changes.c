#include "firstboot/existing/changes.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "cluster/site.h"
#include "cluster/token.h"
#include "common/process.h"
#include "discovery/host.h"
#include "discovery/mdns.h"
#include "system/disks.h"
#include "firstboot/existing/daemon.h"
#include "system/undo_log.h"
#include "head/setup/exports.h"

#include <libgen.h>
#include <pwd.h>

#define UNITS "/etc/systemd/system/"
#define AT_BOOT UNITS "multi-user.target.wants/"
#define AMD_COMPUTE_DEVICE "/dev/kfd"
#define OWN_UNIT "cod-firstboot.service"

/* At shutdown the head must hear of it before any job is killed, so that they are requeued, not failed. */
#define UNIT_FORMAT                                                                                                    \
	"# Written by cod-firstboot; 'cod-firstboot leave' removes it.\n"                                              \
	"[Unit]\n"                                                                                                     \
	"Description=Keep this machine in its cod cluster\n"                                                           \
	"Wants=network-online.target\n"                                                                                \
	"After=network-online.target remote-fs.target nss-user-lookup.target\n"                                        \
	"After=munge.service slurmd.service slurmctld.service slurmstepd.scope\n"                                      \
	"StartLimitIntervalSec=0\n"                                                                                    \
	"[Service]\n"                                                                                                  \
	"Type=exec\n"                                                                                                  \
	"ExecStart=%s boot\n"                                                                                          \
	"KillMode=mixed\n"                                                                                             \
	"Restart=on-failure\n"                                                                                         \
	"RestartSec=10\n"                                                                                              \
	"[Install]\n"                                                                                                  \
	"WantedBy=multi-user.target\n"

#define RECOVERY_FORMAT "[Service]\nExecStartPre=%1$s slurmctld starting\nExecStopPost=%1$s slurmctld ended\n"

static const char restarting[] =
	"[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestart=always\nRestartSec=1\nOOMScoreAdjust=-900\n";
static const char munge_threads[] = "[Service]\nEnvironment=OPTIONS=--num-threads=10\n";
/* A job is no session, so logind would remove its shared memory and semaphores when its user logs out. */
static const char keeping_ipc[] = "[Login]\nRemoveIPC=no\n";
/* A job has no seat. Slurm's cgroups keep it to the cards that it was given. */
static const char amd_gpu_rules[] = "SUBSYSTEM==\"kfd\", MODE=\"0666\"\n"
				    "SUBSYSTEM==\"drm\", KERNEL==\"renderD*\", MODE=\"0666\"\n";

static json_t *add(json_t *changes, const char *path, const char *action)
{
	json_t *change = json_pack("{s:s, s:s}", "path", path, "action", action);
	json_array_append_new(changes, change);
	return change;
}

static void add_file(json_t *changes, const char *path, const char *action, const char *text)
{
	cod_json_set_text(add(changes, path, action), "text", text);
}

static bool add_empty_folder(json_t *changes, const char *path, const char *owner, struct cod_error *err)
{
	struct stat status;
	if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && cod_is_mount_point(path))
		return cod_fail(err, COD_ERROR_BUSY, "%s is a mount, which other machines may use too; unmount it first", path);
	cod_json_set_text(add(changes, path, "set aside, and made anew"), "empty_for", owner);
	return true;
}

static bool add_units(json_t *changes, bool is_head, struct cod_error *err)
{
	cod_autofree char *program = cod_path_beside_program("cod-firstboot");
	if (!cod_matches(program, "[A-Za-z0-9/_.+-]+"))
		return cod_fail(err, COD_ERROR_INVALID, "systemd is to start %s at boot; install it under a plainer path",
		                program);
	cod_autofree char *unit = cod_format(UNIT_FORMAT, program);
	add_file(changes, UNITS OWN_UNIT, "written, to run cod-firstboot", unit);
	cod_json_set_text(add(changes, AT_BOOT OWN_UNIT, "linked, to start it at every boot"), "link", UNITS OWN_UNIT);
	for (const char *const *name = COD_ARGV("munge", is_head ? "slurmctld" : "slurmd"); *name; name++) {
		cod_autofree char *path = cod_format(UNITS "%s.service.d/cod.conf", *name);
		add_file(changes, path, "written, to start it again if it dies", restarting);
	}
	for (const char *const *name = COD_ARGV("slurmd", "slurmctld", "slurmdbd"); *name; name++) {
		cod_autofree char *path = cod_format(AT_BOOT "%s.service", *name);
		if (cod_file_exists(path))
			json_object_set_new(add(changes, path, "set aside, as cod-firstboot starts Slurm"), "remove",
			                    json_true());
	}
	if (is_head) {
		add_file(changes, UNITS "munge.service.d/cod-threads.conf", "written, to give munged more threads",
		         munge_threads);
		cod_autofree char *head = cod_path_beside_program("cod-head"),
				  *recovery = cod_format(RECOVERY_FORMAT, head);
		add_file(changes, UNITS "slurmctld.service.d/cod-recovery.conf",
		         "written, so that no job id is given twice after a crash", recovery);
		return true;
	}
	add(changes, "/etc/default/slurmd", "replaced, to point slurmd to the head");
	add_file(changes, "/etc/systemd/logind.conf.d/cod.conf",
	         "written, so that logging out spares a job's shared memory", keeping_ipc);
	if (cod_file_exists(AMD_COMPUTE_DEVICE))
		add_file(changes, "/etc/udev/rules.d/70-cod-gpus.rules", "written, to let jobs open the AMD GPUs",
		         amd_gpu_rules);
	return true;
}

/* As cod's images have them. One that the machine has of its own stays. */
static void add_commands(json_t *changes)
{
	cod_autofree char *program = cod_path_beside_program("cod-firstboot"), *quoted = cod_shell_quote(program);
	for (const char *const *name = COD_ARGV("sacct", "seff"); *name; name++) {
		cod_autofree char *path = cod_format("/usr/local/bin/%s", *name), *own = cod_process_find(*name);
		if (cod_file_exists(path) || (own && cod_equal(*name, "seff")))
			continue;
		cod_autofree char *text = cod_format(
			"#!/bin/sh\nunset LD_LIBRARY_PATH LD_PRELOAD\nexec %s %s -- \"$@\"\n", quoted, *name);
		add_file(changes, path, "written, to tell of jobs that have ended", text);
	}
}

static bool add_announcement(json_t *changes, json_t *seed, struct cod_error *err)
{
	struct cod_token token;
	if (!cod_token_parse(cod_json_text(seed, "token"), &token, err))
		return false;
	cod_autofree char *text = cod_mdns_service_file(token.id, cod_json_text(seed, "cluster"));
	add_file(changes, COD_MDNS_SERVICE_FILE, "written, for avahi-daemon to announce the head", text);
	return true;
}

bool cod_changes_list(json_t *seed, json_t **ret_changes, struct cod_error *err)
{
	json_auto_t *changes = json_array();
	bool is_head = cod_equal(cod_json_text(seed, "role"), "head");
	if (!add_empty_folder(changes, COD_SLURM_FOLDER, "root", err) ||
	    !add_empty_folder(changes, is_head ? "/var/lib/slurm/slurmctld" : "/var/lib/slurm/slurmd", COD_HEAD_USER,
	                      err))
		return false;
	add(changes, COD_MUNGE_KEY_PATH, "replaced by the cluster's key");
	add(changes, "/var/lib/munge/munged.seed", "renewed by munged");
	add(changes, "/var/log/cod-hook.log", "written, if a hook runs");
	if (!cod_host_has_systemd())
		add(changes, COD_DAEMON_LOG, "written");
	else if (!add_units(changes, is_head, err))
		return false;
	if (is_head && !cod_equal(cod_json_text(seed, "discovery"), "mdns") && !add_announcement(changes, seed, err))
		return false;
	if (cod_json_flag(json_object_get(seed, "spec"), "export-home"))
		add(changes, COD_EXPORTS_PATH, "written, to export /home to the members");

	add_commands(changes);

	/* Last, as it says that the rest has been done. */
	cod_autofree char *text = cod_json_dump(seed);
	add_file(changes, COD_SEED_PATH, "written, with the token", text);
	*ret_changes = cod_take(changes);
	return true;
}

static mode_t mode_of(const char *path, const char *text)
{
	if (cod_equal(path, COD_SEED_PATH))
		return 0600;
	return cod_after(text, "#!") ? 0755 : 0644;
}

static bool make_change(const json_t *change, struct cod_error *err)
{
	const char *path = cod_json_text(change, "path"), *text = cod_json_text(change, "text"),
		   *link = cod_json_text(change, "link"), *owner = cod_json_text(change, "empty_for");
	cod_autofree char *copy = cod_copy(path);
	if (!*text && !*link && !*owner && !cod_json_flag(change, "remove"))
		return true;
	if (!cod_folder_make(dirname(copy), 0755, err))
		return false;
	if (*text)
		return cod_file_store(path, text, strlen(text), mode_of(path, text), err);
	if (!cod_tree_remove(path, err))
		return false;
	if (*link)
		return symlink(link, path) == 0 || cod_fail_errno(err, "cannot make %s: %m", path);
	const struct passwd *user = *owner ? getpwnam(owner) : NULL;
	return !*owner || (cod_folder_make(path, 0755, err) &&
	                   ((user && chown(path, user->pw_uid, user->pw_gid) == 0) ||
	                    cod_fail(err, COD_ERROR_FAILED, "cannot hand %s to the user %s", path, owner)));
}

/* Either may be absent, or not running, and then reads its settings when it starts. */
void cod_changes_reload_daemons(void)
{
	struct cod_error ignored;
	if (!cod_host_has_systemd())
		return;
	cod_run(&ignored, "systemctl", "kill", "--kill-whom=main", "--signal=HUP", "systemd-logind.service");
	if (cod_file_exists(AMD_COMPUTE_DEVICE) && cod_run(&ignored, "udevadm", "control", "--reload"))
		cod_run(&ignored, "udevadm", "trigger", "--subsystem-match=kfd", "--subsystem-match=drm");
}

bool cod_changes_make(const json_t *changes, struct cod_error *err)
{
	cod_json_each (change, changes)
		if (!make_change(change, err))
			return false;
	cod_changes_reload_daemons();
	return true;
}

bool cod_changes_catch_up(struct cod_error *err)
{
	json_auto_t *seed = NULL, *changes = NULL, *missing = json_array();
	if (!cod_json_load(COD_SEED_PATH, COD_NODE_CONFIG_VERSION, &seed, err) ||
	    !cod_changes_list(seed, &changes, err))
		return false;

	cod_json_each (change, changes) {
		const char *path = cod_json_text(change, "path");
		if (!*cod_json_text(change, "text") || cod_file_exists(path))
			continue;
		if (!cod_undo_log_note_new_file(path, err))
			return false;
		json_array_append(missing, change);
	}
	if (json_array_size(missing) == 0)
		return true;
	return cod_changes_make(missing, err) &&
	       (!cod_host_has_systemd() || cod_run(err, "systemctl", "daemon-reload"));
}
