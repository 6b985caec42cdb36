#include "head/slurm/store.h"

#include "cluster/site.h"
#include "common/clock.h"
#include "common/file.h"

#include <pwd.h>

#define STORE_VERSION 1
#define LOCK_WAIT_MS (30 * COD_SECOND)

static bool link_conf(const char *name, struct cod_error *err)
{
	cod_autofree char *target = cod_format(COD_SLURM_STORE "/%s", name);
	cod_autofree char *link = cod_format(COD_SLURM_FOLDER "/%s", name);
	if (symlink(target, link) < 0 && errno != EEXIST)
		return cod_fail_errno(err, "cannot make %s: %m", link);
	return true;
}

bool cod_slurm_store_make(struct cod_error *err)
{
	/* Every user's commands read the included files, but no user can open the folder and so hold its lock. */
	if (!cod_folder_make(COD_SLURM_STORE, 0711, err))
		return false;

	const struct passwd *user = getpwnam(COD_HEAD_USER);
	if (!user || chown(COD_SLURM_STORE, user->pw_uid, user->pw_gid) < 0)
		return cod_fail_errno(err, "cannot set the owner of " COD_SLURM_STORE ": %m");

	return link_conf(COD_PARTITIONS_CONF, err) && link_conf(COD_JOB_IDS_CONF, err);
}

bool cod_slurm_store_lock(int *ret_lock, struct cod_error *err)
{
	return cod_file_lock(COD_SLURM_STORE "/.", "another cod-head", LOCK_WAIT_MS, ret_lock, err);
}

bool cod_slurm_store_load(const char *name, json_t **ret, struct cod_error *err)
{
	cod_autofree char *path = cod_format(COD_SLURM_STORE "/%s", name);
	if (cod_json_load(path, STORE_VERSION, ret, err))
		return true;
	if (err->kind != COD_ERROR_NOT_FOUND && err->kind != COD_ERROR_MALFORMED)
		return false;

	*ret = json_object();
	return true;
}

bool cod_slurm_store_save(const char *name, json_t *document, struct cod_error *err)
{
	cod_autofree char *path = cod_format(COD_SLURM_STORE "/%s", name);
	cod_json_set_integer(document, "version", STORE_VERSION);
	if (!cod_json_store(path, document, 0600, err))
		return false;

	const struct passwd *user = geteuid() == 0 ? getpwnam(COD_HEAD_USER) : NULL;
	if (user && lchown(path, user->pw_uid, user->pw_gid) < 0)
		return cod_fail_errno(err, "cannot set the owner of %s: %m", path);
	return true;
}

bool cod_slurm_store_put_conf(const char *name, const char *text, struct cod_error *err)
{
	cod_autofree char *path = cod_format(COD_SLURM_STORE "/%s", name);
	return cod_file_put(path, text, 0644, err);
}
