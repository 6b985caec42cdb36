#include "providers/local/supervisor/container.h"

#include "cluster/protocol.h"
#include "common/file.h"
#include "providers/local/overlay.h"
#include "providers/local/supervisor/network.h"
#include "providers/local/supervisor/outbound.h"
#include "providers/local/supervisor/shares.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#define FIRSTBOOT "/usr/sbin/cod-firstboot"
#define PLAIN (MS_NOSUID | MS_NODEV)

static const struct {
	const char *type, *path, *options;
	unsigned long flags;
} mounts[] = {
	{ "proc", "proc", NULL, PLAIN | MS_NOEXEC },
	{ "sysfs", "sys", NULL, PLAIN | MS_NOEXEC | MS_RDONLY },
	{ "tmpfs", "run", "mode=755", PLAIN },
	{ "tmpfs", "dev", "mode=755", MS_NOSUID },
	{ "tmpfs", "dev/shm", "mode=1777", PLAIN },
	{ "devpts", "dev/pts", "newinstance,ptmxmode=666,mode=620,gid=5", MS_NOSUID | MS_NOEXEC },
};

static const char *const devices[] = { "null", "zero", "full", "random", "urandom", "tty" };

static const char *const device_links[][2] = {
	{ "dev/fd", "/proc/self/fd" },       { "dev/stdin", "/proc/self/fd/0" }, { "dev/stdout", "/proc/self/fd/1" },
	{ "dev/stderr", "/proc/self/fd/2" }, { "dev/ptmx", "pts/ptmx" },
};

/* These work in the machine's root, while the host's is still at "/". */
static bool mount_system_folders(struct cod_error *err)
{
	for (size_t i = 0; i < COD_COUNT(mounts); i++) {
		mkdir(mounts[i].path, 0755);
		if (mount(mounts[i].type, mounts[i].path, mounts[i].type, mounts[i].flags, mounts[i].options) < 0)
			return cod_fail_errno(err, "cannot mount /%s: %m%s", mounts[i].path,
			                errno == EPERM ? "; a container that hides parts of it cannot host machines"
			                               : "");
	}
	return true;
}

static bool make_devices(struct cod_error *err)
{
	for (size_t i = 0; i < COD_COUNT(devices); i++) {
		cod_autofree char *host = cod_format("/dev/%s", devices[i]);
		if (mknod(host + 1, S_IFREG | 0666, 0) < 0 || mount(host, host + 1, NULL, MS_BIND, NULL) < 0)
			return cod_fail_errno(err, "cannot provide %s: %m", host);
	}
	for (size_t i = 0; i < COD_COUNT(device_links); i++)
		if (symlink(device_links[i][1], device_links[i][0]) < 0)
			return cod_fail_errno(err, "cannot make /%s: %m", device_links[i][0]);
	return true;
}

static bool enter_root(const struct cod_boot *boot, struct cod_error *err)
{
	cod_autofree char *root = cod_format("%s/root", boot->disk);
	if (!cod_overlay_mount(COD_IMAGE_MOUNT, boot->disk, cod_json_flag(boot->machine, "keep_disk"), err))
		return false;
	/* The supervisor's folder has them under the same names. */
	for (const char *const *path = COD_SHARED_FOLDERS; *path; path++) {
		cod_autofree char *target = cod_format("%s%s", root, *path);
		if (!cod_folder_make(*path + 1, 0755, err) || !cod_folder_make(target, 0755, err))
			return false;
		if (mount(*path + 1, target, NULL, MS_BIND, NULL) < 0)
			return cod_fail_errno(err, "cannot mount %s: %m", *path);
	}
	if (chdir(root) < 0)
		return cod_fail_errno(err, "cannot enter the machine's root: %m");
	if (!mount_system_folders(err) || !make_devices(err))
		return false;
	/* This stacks the old root on the new one, from where it can be dropped. */
	return (syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 && chdir("/") == 0) ||
	       cod_fail_errno(err, "cannot change the root: %m");
}

static bool write_seed(const json_t *machine, struct cod_error *err)
{
	json_auto_t *seed = json_copy(json_object_get(machine, "seed"));
	if (!seed)
		return true;
	json_object_set(seed, "instance", json_object_get(machine, "instance"));
	cod_autofree char *text = cod_json_dump(seed);
	return cod_folder_make("/etc/cod", 0755, err) && cod_file_put(COD_SEED_PATH, text, 0600, err);
}

bool cod_container_boot(const struct cod_boot *boot, struct cod_error *err)
{
	struct mnl_socket *outer;
	if (!cod_netlink_open(&outer, err))
		return false;
	if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC) < 0)
		return cod_fail_errno(err, "cannot make namespaces: %m");
	const char *instance = cod_json_text(boot->machine, "instance");
	if (sethostname(instance, strnlen(instance, COD_NODE_NAME_MAX)) < 0)
		return cod_fail_errno(err, "cannot set the host name: %m");
	struct cod_shares shares = { .list = boot->shares };
	if (!cod_network_plug_in(outer, boot->bridge, cod_json_text(boot->machine, "address"), err) ||
	    !cod_shares_pick_up(&shares, err) || !enter_root(boot, err) || !cod_shares_put_down(&shares, err) ||
	    (boot->outbound && !cod_outbound_join(err)) || !write_seed(boot->machine, err))
		return false;

	cod_cleanup(cod_strings_free) struct cod_strings init = { 0 };
	cod_json_to_strings(json_object_get(boot->machine, "init"), &init);
	if (init.count == 0)
		cod_strings_add(&init, FIRSTBOOT, "boot");
	execve(init.items[0], init.items,
	       (char *const *)COD_ARGV("PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"));
	return cod_fail_errno(err, "cannot run %s in the image: %m", init.items[0]);
}
