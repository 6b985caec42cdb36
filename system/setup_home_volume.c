/*
 * The head's volume for the shared folders. NFS names an exported folder by its file system's UUID and its inode, so
 * the bound folders keep their file handles whatever the device is called after a reboot.
 */
#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "system/disks.h"
#include "system/nvme_names.h"
#include "system/volumes.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>

#define LABEL "cod-home"
#define ATTACH_PATIENCE_MS (15 * COD_MINUTE)
#define TOOL_TIMEOUT_MS (30 * COD_MINUTE)
#define RESERVED_PERCENT 3
#define RESERVED_MAX (16384 * (int64_t)COD_MIB)
#define PAM_RULES "/etc/pam.d/sshd"
#define LOGIN_RULE "account requisite pam_exec.so quiet /usr/bin/mountpoint -q /home\n"

/* sshd starts before the volume is there, as the admin must get in to hand over the spec, or to see what is wrong. */
static bool gate_logins(struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes old = { 0 };
	if (!cod_file_read(PAM_RULES, COD_MIB, &old, err))
		return false;
	if (strstr(old.data, LOGIN_RULE))
		return true;

	cod_autofree char *text = cod_format(
		"account [success=1 default=ignore] pam_succeed_if.so quiet uid <= 1000\n" LOGIN_RULE "%s", old.data);
	return cod_file_store(PAM_RULES, text, strlen(text), 0644, err);
}

/* Keeps even root from putting files where the mount will hide them, if the root file system can do that. */
static bool seal(const char *path, struct cod_error *err)
{
	if (cod_is_mount_point(path))
		return true;
	if (!cod_folder_make(path, 0755, err))
		return false;

	cod_autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int flags;
	if (ioctl(fd, FS_IOC_GETFLAGS, &flags) < 0 || ioctl(fd, FS_IOC_SETFLAGS, &(int){ flags | FS_IMMUTABLE_FL }) < 0)
		cod_log("cannot make the empty %s immutable: %m", path);
	return true;
}

static void find_devices(const struct cod_strings *patterns, struct cod_strings *devices)
{
	cod_disks_match(cod_strings_argv(patterns), devices);
	cod_each (pattern, *patterns) {
		const char *name = cod_after(*pattern, COD_NVME_NAME_PREFIX);
		if (name)
			cod_nvme_select(COD_NVME_NAMESPACES, name, devices);
	}
}

static bool await_device(const struct cod_strings *patterns, char **ret_device, struct cod_error *err)
{
	cod_autofree char *names = cod_strings_join(cod_strings_argv(patterns), " or ");
	cod_autostrings struct cod_strings devices = { 0 };
	find_devices(patterns, &devices);
	if (devices.count == 0)
		cod_log("waiting for the volume for /home, %s", names);

	struct cod_backoff backoff = { 100, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + ATTACH_PATIENCE_MS; devices.count == 0;) {
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_fail(err, COD_ERROR_TIMEOUT, "it is not attached as %s; run 'cod start'", names);
		find_devices(patterns, &devices);
	}
	if (devices.count > 1)
		return cod_fail(err, COD_ERROR_EXISTS, "both %s and %s could be it; detach the other", devices.items[0],
		                devices.items[1]);

	*ret_device = cod_copy(devices.items[0]);
	return true;
}

static bool switch_quotas_off(const char *device, struct cod_error *err)
{
	return cod_disk_run_tool(COD_ARGV("tune2fs", "-O", "^quota,^project", device), err);
}

/*
 * ext4 can gain quotas only while it is not mounted, so every volume gets them, whether or not the spec has any yet. A
 * kernel without the module cannot mount such a volume, so there it loses them again.
 */
static bool switch_quotas_on(const char *device, struct cod_error *err)
{
	cod_autofree char *superblock = NULL;
	if (!cod_process_run(&(struct cod_command){ .argv = COD_ARGV("tune2fs", "-l", device) }, &superblock, err))
		return false;

	bool has_quotas = strstr(superblock, "Project quota inode:");
	if (cod_run(err, "modprobe", "quota_v2"))
		return has_quotas || cod_disk_run_tool(COD_ARGV("tune2fs", "-Q", "usrquota,prjquota", device), err);

	if (strstr(superblock, "quota inode:"))
		switch_quotas_off(device, err);
	return false;
}

/*
 * The kernel also refuses a volume whose records of the quotas are damaged, which the check does not see in a clean
 * file system. The files matter more, and the next boot makes those records anew.
 */
static bool mount_with_quotas(const char *device, struct cod_error *err)
{
	if (!switch_quotas_on(device, err))
		return false;
	if (cod_disk_mount(device, COD_HOME_VOLUME, "usrquota,prjquota", err))
		return true;

	struct cod_error later;
	if (!switch_quotas_off(device, &later))
		cod_log("%s", later.message);
	return false;
}

static bool mount_volume(const struct cod_strings *patterns, struct cod_error *err)
{
	if (cod_is_mount_point(COD_HOME_VOLUME))
		return true;

	cod_autofree char *device = NULL;
	if (!await_device(patterns, &device, err))
		return false;
	if (!cod_disk_claim(device, LABEL, true, err))
		return false;
	if (!cod_disk_check(device, err))
		return false;

	if (mount_with_quotas(device, err))
		return true;

	cod_log("the home volume has no disk quotas: %s", err->message);
	return cod_disk_mount(device, COD_HOME_VOLUME, "defaults", err);
}

/* Only root can use these blocks, so the head's state can still grow when users have filled the rest. */
static bool reserve_blocks(const char *device, struct cod_error *err)
{
	struct statvfs volume;
	if (statvfs(COD_HOME_VOLUME, &volume) < 0)
		return cod_fail_errno(err, "cannot measure " COD_HOME_VOLUME ": %m");

	int64_t share = (int64_t)volume.f_blocks * RESERVED_PERCENT / 100;
	cod_autofree char *blocks =
		cod_format("%lld", (long long)cod_min(share, RESERVED_MAX / (int64_t)volume.f_frsize));
	return cod_disk_run_tool(COD_ARGV("tune2fs", "-r", blocks, device), err);
}

bool cod_setup_grow_home(const struct cod_host *host, struct cod_error *err)
{
	if (host->kind != COD_MACHINE_VM || !cod_is_mount_point(COD_HOME_VOLUME))
		return true;

	cod_autofree char *name = NULL;
	if (!cod_disk_name_under(COD_HOME_VOLUME, &name, err))
		return false;

	/* A SCSI disk keeps its old size until it is asked. */
	cod_autofree char *rescan = cod_format("/sys/class/block/%s/device/rescan", name);
	if (cod_file_exists(rescan) && !cod_file_poke(rescan, "1", err))
		return false;

	cod_autofree char *device = cod_format("/dev/%s", name);
	if (!cod_disk_run_tool(COD_ARGV("resize2fs", device), err))
		return cod_fail_within(err, "/home stays the size that it was");
	return reserve_blocks(device, err);
}

bool cod_setup_follow_home_size(const struct cod_host *host, int64_t *known_sectors, struct cod_error *err)
{
	cod_autofree char *name = NULL;
	if (!cod_disk_name_under(COD_HOME_VOLUME, &name, err))
		return false;

	cod_autofree char *path = cod_format("/sys/class/block/%s/size", name);
	cod_autofree char *text = cod_file_text(path);
	int64_t sectors;
	if (!text || !cod_parse_integer(text, 1, INT64_MAX, &sectors) || sectors == *known_sectors)
		return true;

	/* The boot has just seen to the first size. */
	bool is_first = *known_sectors == 0;
	*known_sectors = sectors;
	return is_first || cod_setup_grow_home(host, err);
}

bool cod_setup_home_volume(const struct cod_host *host, struct cod_error *err)
{
	if (!mount_volume(&host->platform.config.home_devices, err))
		return cod_fail_within(err, "the volume for /home");

	if (!cod_setup_grow_home(host, err))
		cod_log("%s", err->message);
	return true;
}

/* A new folder starts with what the image has there, and appears whole. */
static bool make_folder(const char *path, const char *folder, struct cod_error *err)
{
	cod_autofree char *draft = cod_format(COD_HOME_VOLUME "/.%s.new", path + 1);
	if (!cod_tree_remove(draft, err))
		return false;

	struct cod_command copy = { .argv = COD_ARGV("cp", "-aT", path, draft), .timeout_ms = TOOL_TIMEOUT_MS };
	if (!cod_process_run(&copy, NULL, err))
		return false;
	if (!cod_run(err, "sync", "--file-system", COD_HOME_VOLUME))
		return false;

	if (rename(draft, folder) < 0)
		return cod_fail_errno(err, "cannot make %s: %m", folder);
	return true;
}

bool cod_setup_home_folder(const char *path, struct cod_error *err)
{
	cod_autofree char *folder = cod_format(COD_HOME_VOLUME "%s", path);
	if (!cod_file_exists(folder) && !make_folder(path, folder, err))
		return false;

	struct stat source;
	if (lstat(folder, &source) < 0 || !S_ISDIR(source.st_mode))
		return cod_fail_system(err, ENOTDIR, "%s is not a folder; move it away", folder);

	if (cod_is_same_file(folder, path))
		return true;
	return cod_run(err, "mount", "--bind", folder, path);
}

static bool for_own_folders(const struct cod_spec *spec, bool (*step)(const char *path, struct cod_error *err),
                            struct cod_error *err)
{
	for (const char *const *path = COD_SHARED_FOLDERS; *path; path++)
		if (!cod_mounts_find(&spec->mounts, *path) && !step(*path, err))
			return false;
	return !cod_spec_owns_projects_folder(spec) || step(COD_PROJECTS_FOLDER, err);
}

bool cod_setup_home_folders(const struct cod_host *host, struct cod_error *err)
{
	const struct cod_spec *spec = host->platform.config.spec;
	if (!gate_logins(err))
		return false;
	if (!for_own_folders(spec, seal, err))
		return false;
	return for_own_folders(spec, cod_setup_home_folder, err);
}
