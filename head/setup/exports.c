#include "head/setup/exports.h"

#include "cluster/protocol.h"
#include "common/net.h"
#include "common/process.h"
#include "head/setup/state_folder.h"
#include "head/slurm/store.h"

#include <sys/inotify.h>

#define ADDRESSES_MAX (4 * COD_MIB)

char *cod_exports_text(const struct cod_strings *folders, const char *addresses)
{
	cod_autostrings struct cod_strings lines = { 0 };
	cod_autofree char *copy = cod_copy(addresses);
	for (char *rest = copy, *address; (address = strsep(&rest, "\n"));)
		if (inet_pton(AF_INET, address, &(struct in_addr){ 0 }) == 1)
			cod_each (folder, *folders)
				cod_strings_addf(&lines, "%s %s(rw,sync,root_squash,no_subtree_check)\n", *folder,
				                 address);
	return cod_strings_join(cod_strings_argv(&lines), "");
}

bool cod_exports_open(struct cod_exports *ret, struct cod_error *err)
{
	cod_exports_free(ret);
	if (!cod_folder_make(COD_ADDRESSES_FOLDER, 0700, err))
		return false;

	if (!cod_folder_make(COD_EXPORTS_FOLDER, 0755, err))
		return false;

	if (!cod_slurm_give_path(COD_ADDRESSES_FOLDER, err))
		return false;

	ret->watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (inotify_add_watch(ret->watch, COD_ADDRESSES_FOLDER, IN_MOVED_TO) < 0)
		return cod_fail_errno(err, "cannot watch " COD_ADDRESSES_FOLDER ": %m");
	return true;
}

bool cod_exports_follow(struct cod_exports *exports, const struct cod_spec *spec, struct cod_error *err)
{
	char events[4096];
	while (read(exports->watch, events, sizeof(events)) > 0)
		continue;

	cod_cleanup(cod_bytes_free) struct cod_bytes addresses = { 0 };
	if (!cod_file_read(COD_ADDRESSES_PATH, ADDRESSES_MAX, &addresses, err))
		return err->kind == COD_ERROR_NOT_FOUND;

	cod_autostrings struct cod_strings folders = { 0 };
	cod_spec_exported_folders(spec, &folders);
	cod_autofree char *text = cod_exports_text(&folders, addresses.data);
	if (cod_equal(text, exports->applied))
		return true;

	if (!cod_file_put(COD_EXPORTS_PATH, text, 0644, err))
		return false;

	if (!cod_run(err, "exportfs", "-r"))
		return false;

	/* The next head's server must know the nodes from its start, or their open files would go stale. */
	if (!cod_state_folder_keep(COD_EXPORTS_PATH, err))
		return false;

	free(exports->applied);
	exports->applied = cod_take(text);
	return true;
}

void cod_exports_free(struct cod_exports *exports)
{
	cod_closep(&exports->watch);
	free(cod_take(exports->applied));
}
