#include "providers/local/supervisor/shares.h"

#include "common/process.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static char *mount_point(const char *folder, size_t index)
{
	return cod_format("%s/share-%zu", folder, index);
}

static bool copy_tree(const char *path, int *ret_tree, struct cod_error *err)
{
	*ret_tree = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
	if (*ret_tree < 0)
		return cod_fail_errno(err, "cannot share %s: %m", path);
	return true;
}

static bool attach_tree(int *tree, const char *path, struct cod_error *err)
{
	cod_autoclose int taken = cod_take_fd(tree);
	if (move_mount(taken, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) < 0)
		return cod_fail_errno(err, "cannot mount a shared folder on %s: %m", path);
	return true;
}

static bool map_id(pid_t pid, const char *map, unsigned from, unsigned to, struct cod_error *err)
{
	cod_autofree char *path = cod_format("/proc/%d/%s", pid, map);
	cod_autofree char *line = cod_format("%u %u 1", from, to);
	return cod_file_poke(path, line, err);
}

static bool map_namespace(pid_t pid, const struct stat *from, const struct stat *to, int *ret_fd, struct cod_error *err)
{
	if (!map_id(pid, "uid_map", from->st_uid, to->st_uid, err))
		return false;

	if (!map_id(pid, "gid_map", from->st_gid, to->st_gid, err))
		return false;

	cod_autofree char *path = cod_format("/proc/%d/ns/user", pid);
	*ret_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*ret_fd < 0)
		return cod_fail_errno(err, "cannot open %s: %m", path);
	return true;
}

/* The kernel takes a mount's mapping in the form of a user namespace, and that takes a process to make. */
static bool make_mapping(const struct stat *from, const struct stat *to, int *ret_fd, struct cod_error *err)
{
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		sleep(60);
		_exit(0);
	}
	if (pid < 0)
		return cod_fail_errno(err, "cannot make a user namespace: %m");

	bool made = map_namespace(pid, from, to, ret_fd, err);
	kill(pid, SIGKILL);
	cod_process_wait(pid);
	return made;
}

/* An ordinary user is the admin user inside. Root is nobody there, so the mount itself has to translate. */
static bool copy_for_root(const char *source, const char *folder, int *ret_tree, struct cod_error *err)
{
	struct stat owner;
	struct stat admin; /* the supervisor's folder is the admin user's */
	if (stat(source, &owner) < 0 || stat(folder, &admin) < 0)
		return cod_fail_errno(err, "cannot share %s: %m", source);

	cod_autoclose int mapping = -1;
	if (!make_mapping(&owner, &admin, &mapping, err))
		return false;

	if (!copy_tree(source, ret_tree, err))
		return false;

	struct mount_attr change = { .attr_set = MOUNT_ATTR_IDMAP | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
		                     .propagation = MS_PRIVATE,
		                     .userns_fd = (uint64_t)mapping };
	if (mount_setattr(*ret_tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof(change)) < 0)
		return cod_fail_errno(
			err,
			"cannot share %s as root: %m. That takes ID-mapped mounts (Linux 5.12, and a file "
			"system such as ext4, XFS or Btrfs); launch as an ordinary user instead",
			source);
	return true;
}

bool cod_shares_prepare(struct cod_shares *shares, const char *folder, struct cod_error *err)
{
	if (shares->list->count > COD_SHARES_MAX)
		return cod_fail_usage(err, "up to %d folders can be shared", COD_SHARES_MAX);

	for (size_t i = 0; i < shares->list->count; i++) {
		shares->trees[i] = -1;
		cod_autofree char *target = mount_point(folder, i);
		if (!cod_folder_make(target, 0755, err))
			return false;

		cod_autofree char *source = cod_share_folder(shares->list->items[i]);
		if (geteuid() == 0 && !copy_for_root(source, folder, &shares->trees[i], err))
			return false;
	}
	return true;
}

bool cod_shares_open(struct cod_shares *shares, const char *folder, struct cod_error *err)
{
	for (size_t i = 0; i < shares->list->count; i++) {
		cod_autofree char *source = cod_share_folder(shares->list->items[i]);
		if (shares->trees[i] < 0 && !copy_tree(source, &shares->trees[i], err))
			return false;

		cod_autofree char *target = mount_point(folder, i);
		if (!attach_tree(&shares->trees[i], target, err))
			return false;
	}
	return true;
}

bool cod_shares_pick_up(struct cod_shares *shares, struct cod_error *err)
{
	for (size_t i = 0; i < shares->list->count; i++) {
		cod_autofree char *source = mount_point(".", i);
		if (!copy_tree(source, &shares->trees[i], err))
			return false;
	}
	return true;
}

bool cod_shares_put_down(struct cod_shares *shares, struct cod_error *err)
{
	for (size_t i = 0; i < shares->list->count; i++) {
		const char *path = cod_share_path(shares->list->items[i]);
		if (!cod_folder_make(path, 0755, err))
			return false;

		if (!attach_tree(&shares->trees[i], path, err))
			return false;
	}
	return true;
}
