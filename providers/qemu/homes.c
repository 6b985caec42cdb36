#include "providers/qemu/homes.h"

#include "cluster/folders.h"
#include "providers/local/sandbox.h"
#include "providers/qemu/emulation.h"

#define KEPT "homes/qemu"
#define OWNER_PATTERN "[0-9a-f]{12}"
#define NAME_FILE "name" /* of the cluster that it was kept from */
#define ERASING "erasing"
#define SIZE_GB 100
#define GB ((off_t)1 << 30)

static char *own_path(const struct cod_cluster *cluster, const char *name)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	return cod_format("%s/" COD_QEMU_HOME "/%s", folder, name);
}

static char *kept_path(const char *owner, const char *name)
{
	cod_autofree char *folder = cod_state_path(KEPT);
	return cod_format("%s/%s/%s", folder, owner, name);
}

static void remove_empty_folders(void)
{
	cod_autofree char *kept = cod_state_path(KEPT), *parent = cod_state_path("homes");
	rmdir(kept);
	rmdir(parent);
}

bool cod_qemu_home_exists(const struct cod_cluster *cluster)
{
	cod_autofree char *disk = own_path(cluster, COD_QEMU_HOME_DISK);
	return cod_file_exists(disk);
}

static bool make_blank(const char *disk, struct cod_error *err)
{
	cod_autofree char *draft = cod_format("%s.new", disk);
	cod_autoclose int fd = open(draft, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return (fd >= 0 && ftruncate(fd, SIZE_GB * GB) == 0 && fsync(fd) == 0 && rename(draft, disk) == 0) ||
	       cod_fail_errno(err, "cannot make %s: %m", disk);
}

bool cod_qemu_home_provide(const struct cod_cluster *cluster, struct cod_error *err)
{
	const char *id = cod_json_text(cluster->spec, "home-id");
	cod_autofree char *folder = own_path(cluster, ""), *disk = own_path(cluster, COD_QEMU_HOME_DISK);
	if (cod_file_exists(disk))
		return true;
	if (!*id)
		return cod_folder_make(folder, 0700, err) && make_blank(disk, err);
	if (!cod_matches(id, OWNER_PATTERN))
		return cod_fail(err, COD_ERROR_INVALID, "'%.40s' is not the id of a kept home", id);
	cod_autofree char *kept = kept_path(id, "");
	if (rename(kept, folder) < 0)
		return cod_fail_errno(err, "cannot take over the home in %s: %m", kept);
	remove_empty_folders();
	return true;
}

bool cod_qemu_home_keep(const struct cod_cluster *cluster, struct cod_error *err)
{
	cod_autofree char *folder = own_path(cluster, ""), *name = own_path(cluster, NAME_FILE);
	cod_autofree char *parent = cod_state_path(KEPT), *kept = kept_path(cluster->token.id, "");
	return !cod_qemu_home_exists(cluster) ||
	       (cod_file_store(name, cluster->name, strlen(cluster->name), 0600, err) &&
	        cod_folder_make(parent, 0700, err) &&
	        (rename(folder, kept) == 0 || cod_fail_errno(err, "cannot move the home to %s: %m", kept)));
}

static bool list(const struct cod_provider *provider, const json_t *spec, json_t *kept, struct cod_error *err)
{
	(void)provider, (void)spec, (void)err;
	cod_cleanup(cod_strings_free) struct cod_strings owners = { 0 };
	cod_autofree char *folder = cod_state_path(KEPT);
	cod_folder_list(folder, &owners);
	for (size_t i = 0; i < owners.count; i++) {
		const char *owner = owners.items[i];
		cod_autofree char *disk = kept_path(owner, COD_QEMU_HOME_DISK), *path = kept_path(owner, NAME_FILE);
		cod_autofree char *name = cod_file_text(path);
		struct stat status;
		if (cod_matches(owner, OWNER_PATTERN) && stat(disk, &status) == 0)
			json_array_append_new(kept, json_pack("{s:s, s:s, s:s, s:I}", "id", owner, "owner", owner,
			                                      "name", name ? cod_printable(name) : owner, "size_gb",
			                                      (json_int_t)(status.st_size / GB)));
	}
	return true;
}

static bool delete_kept(const struct cod_provider *provider, const json_t *spec, const json_t *home,
                        struct cod_error *err)
{
	(void)provider, (void)spec;
	cod_autofree char *parent = cod_state_path(KEPT);
	cod_autofree char *folder = cod_format("%s/%s", parent, cod_json_text(home, "id"));
	if (!cod_matches(cod_json_text(home, "id"), OWNER_PATTERN))
		return cod_fail(err, COD_ERROR_INVALID, "%s is not a kept home", folder);
	/* Under another name, so that no launch can take it over from here on. */
	cod_autofree char *doomed = cod_format("%s/" ERASING, parent);
	if (!cod_tree_remove(doomed, err))
		return false;
	if (rename(folder, doomed) < 0)
		return cod_fail_errno(err, "cannot erase %s: %m", folder);
	if (!cod_tree_remove(doomed, err))
		return false;
	remove_empty_folders();
	return true;
}

static bool can_keep(const struct cod_cluster *cluster, bool *ret, struct cod_error *err)
{
	(void)err;
	*ret = cod_qemu_home_exists(cluster);
	return true;
}

const struct cod_home_operations cod_qemu_homes = { .list = list, .remove = delete_kept, .can_keep = can_keep };
