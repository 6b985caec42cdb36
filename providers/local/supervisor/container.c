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
			return cod_fail_errno(
				err, "cannot mount /%s: %m%s", mounts[i].path,
				errno == EPERM ? "; a container that hides parts of it cannot host machines" : "");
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

static bool bind_folder(const char *folder, const char *root, const char *path, struct cod_error *err)
{
	cod_autofree char *target = cod_format("%s%s", root, path);
	if (!cod_folder_make(folder, 0755, err) || !cod_folder_make(target, 0755, err))
		return false;

	if (mount(folder, target, NULL, MS_BIND, NULL) < 0)
		return cod_fail_errno(err, "cannot mount %s: %m", path);
	return true;
}

static bool mount_storage(const struct cod_guest_template *machine, const char *root, struct cod_error *err)
{
	/* The supervisor's folder has these under the same names. */
	for (const char *const *path = COD_SHARED_FOLDERS; *path; path++)
		if (!bind_folder(*path + 1, root, *path, err))
			return false;

	/* A machine mounts this on /projects by itself, since a cluster can get its first project while it runs. */
	if (!bind_folder(COD_HOST_PROJECTS_FOLDER, root, COD_PROJECTS_STORE, err))
		return false;

	/* The state has the cluster's keys, so no node may see it. */
	if (machine->keep_disk)
		return bind_folder(COD_STATE_FOLDER, root, COD_STATE_MOUNT, err);
	return true;
}

static bool enter_root(const struct cod_boot *boot, struct cod_error *err)
{
	/* A head's disk with no home beside it would pass for a cluster that has lost its storage. */
	if (!cod_folder_make(COD_HOME_FOLDER, 0755, err))
		return false;

	cod_autofree char *image = cod_format(COD_IMAGES_FOLDER "/%s/" COD_IMAGE_ROOT, boot->machine->image);
	if (!cod_overlay_mount(image, boot->disk, boot->machine->keep_disk, err))
		return false;

	cod_autofree char *root = cod_format("%s/root", boot->disk);
	if (!mount_storage(boot->machine, root, err))
		return false;

	if (chdir(root) < 0)
		return cod_fail_errno(err, "cannot enter the machine's root: %m");

	if (!mount_system_folders(err))
		return false;

	if (!make_devices(err))
		return false;

	/* This stacks the old root on the new one, from where it can be dropped. */
	if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return cod_fail_errno(err, "cannot change the root: %m");
	return true;
}

static bool write_seed(const struct cod_guest_template *machine, struct cod_error *err)
{
	if (!machine->seed)
		return true;

	if (!cod_folder_make("/etc/cod", 0755, err))
		return false;

	cod_autofree char *text = cod_guest_template_seed(machine);
	return cod_file_put(COD_SEED_PATH, text, 0600, err);
}

static bool enter_namespaces(const struct cod_boot *boot, struct cod_error *err)
{
	struct mnl_socket *outer;
	if (!cod_netlink_open(&outer, err))
		return false;

	if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC) < 0)
		return cod_fail_errno(err, "cannot make namespaces: %m");

	const char *instance = boot->machine->instance;
	if (sethostname(instance, strnlen(instance, COD_NODE_NAME_MAX)) < 0)
		return cod_fail_errno(err, "cannot set the host name: %m");

	return cod_network_plug_in(outer, boot->bridge, boot->machine->address, err);
}

bool cod_container_boot(const struct cod_boot *boot, struct cod_error *err)
{
	if (!enter_namespaces(boot, err))
		return false;

	struct cod_shares shares = { .list = boot->shares };
	if (!cod_shares_pick_up(&shares, err))
		return false;

	cod_autoclose int lock = -1;
	if (boot->machine->keep_disk && !cod_file_lock(COD_STATE_LOCK, "a backup", COD_MINUTE / 2, &lock, err))
		return false;

	if (!enter_root(boot, err))
		return false;

	if (!cod_shares_put_down(&shares, err))
		return false;

	if (boot->outbound && !cod_outbound_join(err))
		return false;

	if (!write_seed(boot->machine, err))
		return false;

	static char *const firstboot[] = { FIRSTBOOT, "boot", NULL };
	char *const *init = boot->machine->init.count > 0 ? boot->machine->init.items : firstboot;
	const char *const *environment = COD_ARGV("PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin");
	execve(init[0], init, (char *const *)environment);
	return cod_fail_errno(err, "cannot run %s in the image: %m", init[0]);
}
