#include "head/slurm/store.h"

#include "cluster/slurm_settings.h"
#include "common/clock.h"
#include "common/file.h"

#include <pwd.h>

#define LOCK_WAIT_MS (30 * COD_SECOND)

bool cod_slurm_give_path(const char *path, struct cod_error *err)
{
	const struct passwd *user = getpwnam(COD_HEAD_USER);
	if (!user || chown(path, user->pw_uid, user->pw_gid) < 0)
		return cod_fail_errno(err, "cannot set the owner of %s: %m", path);
	return true;
}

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

	if (!cod_slurm_give_path(COD_SLURM_STORE, err))
		return false;

	if (!link_conf(COD_PARTITIONS_CONF, err))
		return false;
	return link_conf(COD_JOB_IDS_CONF, err);
}

bool cod_slurm_store_lock(int *ret_lock, struct cod_error *err)
{
	return cod_file_lock(COD_SLURM_STORE "/.", "another cod-head", LOCK_WAIT_MS, ret_lock, err);
}

bool cod_slurm_store_load(const char *name, const struct cod_schema *schema, void *ret, struct cod_error *err)
{
	cod_autofree char *path = cod_format(COD_SLURM_STORE "/%s", name);
	if (cod_schema_load(schema, path, ret, err))
		return true;
	return err->kind == COD_ERROR_NOT_FOUND || err->kind == COD_ERROR_MALFORMED;
}

bool cod_slurm_store_save(const char *name, const struct cod_schema *schema, const void *document,
                          struct cod_error *err)
{
	cod_autofree char *path = cod_format(COD_SLURM_STORE "/%s", name);
	if (!cod_schema_store(schema, document, path, 0600, err))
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
