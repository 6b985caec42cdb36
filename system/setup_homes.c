/* The shared folders, which the head fills. */
#include "cluster/protocol.h"
#include "common/crypto.h"
#include "common/process.h"
#include "system/setup.h"
#include "system/used_ids.h"

#include <fts.h>
#include <pwd.h>

/* Holds an empty file for each removed user. */
#define REMOVED COD_HOME_STATE "/removed"

COD_DEFINE_CLEANUP(FTS *, fts_close)

/* With this key, and a shared home, the user gets from any machine to any other. */
static bool make_key(const char *home, struct cod_error *err)
{
	cod_autofree char *folder = cod_format("%s/.ssh", home);
	if (!cod_folder_make(folder, 0700, err))
		return false;

	cod_autofree char *key = cod_format("%s/id_ed25519", folder);
	if (!cod_run(err, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "within the cluster", "-f", key))
		return false;

	cod_autofree char *public_key = cod_format("%s.pub", key);
	cod_autofree char *authorized = cod_format("%s/authorized_keys", folder);
	return cod_file_copy(public_key, authorized, 0600, err);
}

static bool make_empty_folder(const char *path, struct cod_error *err)
{
	if (!cod_tree_remove(path, err))
		return false;
	return cod_folder_make(path, 0700, err);
}

/* A folder comes after all that is in it, so the user can change nothing while root is still at work there. */
static bool give_tree(char *folder, const struct passwd *owner)
{
	cod_cleanup(fts_closep) FTS *tree = fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	if (!tree)
		return false;

	for (const FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info != FTS_D && lchown(entry->fts_path, owner->pw_uid, owner->pw_gid) < 0)
			return false;
	return errno == 0;
}

/* Gives the folder @draft to @owner, and moves it to @path. rename() follows no link. */
static bool hand_over(char *draft, const struct passwd *owner, const char *path, struct cod_error *err)
{
	if (!give_tree(draft, owner))
		return cod_fail_errno(err, "cannot set the owner of %s: %m", draft);
	if (rename(draft, path) < 0)
		return cod_fail_errno(err, "cannot make %s: %m", path);
	return true;
}

/* A /home from elsewhere is left alone, as the keys there open other systems too. */
bool cod_setup_distrust_home_keys(const struct cod_spec *spec, const char *name, struct cod_error *err)
{
	if (cod_mounts_find(&spec->mounts, "/home"))
		return true;
	if (!cod_folder_make(COD_HOME_STATE, 0755, err))
		return false;
	if (!cod_folder_make(REMOVED, 0700, err))
		return false;

	cod_autofree char *mark = cod_format(REMOVED "/%s", name);
	return cod_file_store(mark, "", 0, 0600, err);
}

void cod_setup_trust_home_keys(const char *name)
{
	cod_autofree char *mark = cod_format(REMOVED "/%s", name);
	unlink(mark);
}

/* Whoever had the name may have copied the private key, or added keys of their own. */
static bool renew_distrusted_keys(const char *name, struct cod_error *err)
{
	cod_autofree char *mark = cod_format(REMOVED "/%s", name);
	const struct passwd *user = cod_file_exists(mark) ? getpwnam(name) : NULL;
	if (!user)
		return true;

	char suffix[9];
	cod_random_hex(4, suffix);
	cod_autofree char *keys = cod_format("%s/.ssh", user->pw_dir);
	cod_autofree char *aside = cod_format("%s.before-removal.%s", keys, suffix);
	if (rename(keys, aside) < 0 && errno != ENOENT)
		return cod_fail_errno(err, "cannot set %s aside: %m", keys);

	cod_autofree char *draft = cod_format("/home/.%s.new", name);
	cod_autofree char *fresh = cod_format("%s/.ssh", draft);
	if (!make_empty_folder(draft, err))
		return false;
	if (!make_key(draft, err))
		return false;
	if (!hand_over(fresh, user, keys, err))
		return false;

	cod_setup_trust_home_keys(name);
	return cod_tree_remove(draft, err);
}

bool cod_setup_home(const char *name, struct cod_error *err)
{
	const struct passwd *user = getpwnam(name);
	if (!user)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "the image has no user named %s", name);

	struct stat status;
	if (stat(user->pw_dir, &status) == 0) {
		if (status.st_uid == user->pw_uid || status.st_uid == 0)
			return true;
		return cod_fail(err, COD_ERROR_EXISTS,
		                "%s belongs to uid %u, not to %s's %u; give them that uid, or move it away",
		                user->pw_dir, status.st_uid, name, user->pw_uid);
	}

	cod_setup_trust_home_keys(name);

	/* It is filled aside, so that it appears whole, and so that no link of the user's can mislead root. */
	cod_autofree char *draft = cod_format("/home/.%s.new", name);
	if (!make_empty_folder(draft, err))
		return false;
	if (!cod_run(err, "cp", "-RT", "/etc/skel", draft))
		return false;
	if (!make_key(draft, err))
		return false;
	return hand_over(draft, user, user->pw_dir, err);
}

bool cod_setup_homes(const struct cod_spec *spec, struct cod_error *err)
{
	/* Whoever serves /home from elsewhere may not let this machine's root write there, and then makes the homes. */
	if (cod_mounts_find(&spec->mounts, "/home") && access("/home", W_OK) < 0)
		return true;
	if (!cod_setup_home(COD_ADMIN_USER, err))
		return false;
	if (!renew_distrusted_keys(COD_ADMIN_USER, err))
		return false;

	cod_each (user, spec->users) {
		if (!cod_setup_home(user->name, err))
			return false;
		if (!renew_distrusted_keys(user->name, err))
			return false;
	}
	return true;
}

static bool hand_to_admin(const char *path)
{
	const struct passwd *admin = getpwnam(COD_ADMIN_USER);
	struct stat status;
	if (!admin || stat(path, &status) < 0)
		return false;
	if (status.st_uid != 0)
		return true;
	return chown(path, admin->pw_uid, admin->pw_gid) == 0;
}

/* The admin owns it, as root on a node is squashed. */
bool cod_setup_apps(struct cod_error *err)
{
	if (!cod_folder_make(COD_APPS, 0755, err))
		return false;
	if (!hand_to_admin(COD_APPS))
		return cod_fail_errno(err, "cannot hand " COD_APPS " to " COD_ADMIN_USER ": %m");
	return true;
}
