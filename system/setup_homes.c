/* The shared folders, which the head fills. */
#include "cluster/protocol.h"
#include "common/crypto.h"
#include "common/process.h"
#include "system/setup.h"
#include "system/used_ids.h"

#include <pwd.h>

/* Holds an empty file for each removed user. */
#define REMOVED COD_HOME_STATE "/removed"

/* With this key, and a shared home, the user gets from any machine to any other. */
static bool make_key(const char *home, struct cod_error *err)
{
	cod_autofree char *folder = cod_format("%s/.ssh", home), *key = cod_format("%s/id_ed25519", folder);
	cod_autofree char *public_key = cod_format("%s.pub", key),
			  *authorized = cod_format("%s/authorized_keys", folder);
	return cod_folder_make(folder, 0700, err) &&
	       cod_run(err, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "within the cluster", "-f", key) &&
	       cod_file_copy(public_key, authorized, 0600, err);
}

/* A /home from elsewhere is left alone, as the keys there open other systems too. */
bool cod_setup_distrust_home_keys(const json_t *spec, const char *name, struct cod_error *err)
{
	if (cod_json_find(json_object_get(spec, "mounts"), "path", "/home"))
		return true;
	cod_autofree char *mark = cod_format(REMOVED "/%s", name);
	return cod_folder_make(COD_HOME_STATE, 0755, err) && cod_folder_make(REMOVED, 0700, err) &&
	       cod_file_store(mark, "", 0, 0600, err);
}

void cod_setup_trust_home_keys(const char *name)
{
	cod_autofree char *mark = cod_format(REMOVED "/%s", name);
	unlink(mark);
}

/* Whoever had the name may have copied the private key, or added keys of their own. rename() follows no link. */
static bool renew_distrusted_keys(const char *name, struct cod_error *err)
{
	cod_autofree char *mark = cod_format(REMOVED "/%s", name);
	const struct passwd *user = cod_file_exists(mark) ? getpwnam(name) : NULL;
	if (!user)
		return true;
	char suffix[9];
	cod_random_hex(4, suffix);
	cod_autofree char *owner = cod_format("+%u:+%u", user->pw_uid, user->pw_gid);
	cod_autofree char *keys = cod_format("%s/.ssh", user->pw_dir);
	cod_autofree char *aside = cod_format("%s.before-removal.%s", keys, suffix);
	cod_autofree char *draft = cod_format("/home/.%s.new", name), *fresh = cod_format("%s/.ssh", draft);
	if (rename(keys, aside) < 0 && errno != ENOENT)
		return cod_fail_errno(err, "cannot set %s aside: %m", keys);
	if (!cod_tree_remove(draft, err) || !cod_folder_make(draft, 0700, err) || !make_key(draft, err))
		return false;
	if (!cod_run(err, "chown", "-hR", owner, fresh))
		return false;
	if (rename(fresh, keys) < 0)
		return cod_fail_errno(err, "cannot make %s: %m", keys);
	cod_setup_trust_home_keys(name);
	return cod_tree_remove(draft, err);
}

static bool make_home(const char *name, struct cod_error *err)
{
	const struct passwd *user = getpwnam(name);
	struct stat status;
	if (!user)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "the image has no user named %s", name);
	if (stat(user->pw_dir, &status) == 0)
		return status.st_uid == user->pw_uid || status.st_uid == 0 ||
		       cod_fail(err, COD_ERROR_EXISTS,
		                "%s belongs to uid %u, not to %s's %u; give them that uid, or move it away",
		                user->pw_dir, status.st_uid, name, user->pw_uid);

	cod_setup_trust_home_keys(name);
	/* Filled aside, so that it appears whole, and so that no link of the user's can mislead root. */
	cod_autofree char *home = cod_copy(user->pw_dir), *draft = cod_format("/home/.%s.new", name),
			  *owner = cod_format("+%u:+%u", user->pw_uid, user->pw_gid);
	return cod_tree_remove(draft, err) && cod_folder_make(draft, 0700, err) &&
	       cod_run(err, "cp", "-RT", "/etc/skel", draft) && make_key(draft, err) &&
	       cod_run(err, "chown", "-hR", owner, draft) &&
	       (rename(draft, home) == 0 || cod_fail_errno(err, "cannot make %s: %m", home));
}

bool cod_setup_homes(const json_t *spec, struct cod_error *err)
{
	/* Whoever serves /home from elsewhere may not let this machine's root write there, and then makes the homes. */
	if (cod_json_find(json_object_get(spec, "mounts"), "path", "/home") && access("/home", W_OK) < 0)
		return true;
	if (!make_home(COD_ADMIN_USER, err))
		return false;
	cod_json_each (user, json_object_get(spec, "users")) {
		const char *name = cod_json_text(user, "name");
		if (!make_home(name, err) || !renew_distrusted_keys(name, err))
			return false;
	}
	return true;
}

/* It is the admin's, as root on a node is squashed. */
bool cod_setup_apps(struct cod_error *err)
{
	const struct passwd *admin = getpwnam(COD_ADMIN_USER);
	struct stat status;
	return cod_folder_make(COD_APPS, 0755, err) &&
	       ((admin && stat(COD_APPS, &status) == 0 &&
	         (status.st_uid != 0 || chown(COD_APPS, admin->pw_uid, admin->pw_gid) == 0)) ||
	        cod_fail_errno(err, "cannot hand " COD_APPS " to " COD_ADMIN_USER ": %m"));
}
