/* Who is root on this machine: the keys of the user cod, and the other admins' sudo. */
#include "cluster/protocol.h"
#include "common/map.h"
#include "system/sessions.h"
#include "system/setup.h"

#include <pwd.h>

#define FILE_MAX (16 * COD_MIB)
#define SUDOERS_PATH "/etc/sudoers.d/cod-admins"
#define OFFERED_KEYS_PATH COD_MACHINE_RUN "/offered-keys"
/* It outlasts a reboot, after which a node starts sshd before it has heard from the head. */
#define ENDED_KEYS_PATH "/etc/ssh/cod_ended_keys"

/* A file that is not there has none. */
static void read_lines(const char *path, struct cod_strings *ret)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes text = { 0 };
	if (cod_file_read(path, FILE_MAX, &text, &(struct cod_error){ 0 }))
		cod_strings_split(ret, text.data, "\n");
}

static bool put_lines(const char *path, const struct cod_strings *lines, mode_t mode, struct cod_error *err)
{
	cod_autofree char *text = cod_strings_join(cod_strings_argv(lines), "\n");
	cod_append(&text, "\n");
	return cod_file_put(path, text, mode, err);
}

/* A provider may hand a key back with another comment. */
static bool is_among(const char *key, const struct cod_strings *keys)
{
	cod_each (other, *keys) {
		cod_autostrings struct cod_strings words = { 0 };
		cod_strings_split(&words, *other, " ");
		if (words.count > 1 && strstr(key, words.items[1]))
			return true;
	}
	return false;
}

static bool authorize(const struct cod_strings *allowed, struct cod_error *err)
{
	cod_autostrings struct cod_strings offered = { 0 };
	cod_autostrings struct cod_strings ended = { 0 };
	read_lines(OFFERED_KEYS_PATH, &offered);
	read_lines(ENDED_KEYS_PATH, &ended);

	cod_autostrings struct cod_strings lines = { 0 };
	cod_strings_extend(&lines, cod_strings_argv(allowed));
	cod_each (key, offered)
		if (!is_among(*key, &ended))
			cod_strings_add(&lines, *key);

	if (!cod_folder_make(COD_AUTHORIZED_KEYS, 0755, err))
		return false;
	return put_lines(COD_AUTHORIZED_KEYS "/" COD_ADMIN_USER, &lines, 0644, err);
}

bool cod_setup_admin_keys(const struct cod_admin_keys *keys, struct cod_error *err)
{
	if (keys->ended.count > 0 && !put_lines(ENDED_KEYS_PATH, &keys->ended, 0644, err))
		return false;

	return authorize(&keys->allowed, err);
}

bool cod_setup_boot_keys(const struct cod_host *host, const struct cod_admin_keys *keys, struct cod_error *err)
{
	if (!cod_folder_make(COD_MACHINE_RUN, 0755, err))
		return false;
	if (!put_lines(OFFERED_KEYS_PATH, &host->platform.ssh_keys, 0644, err))
		return false;

	return cod_setup_admin_keys(keys ?: &(struct cod_admin_keys){ 0 }, err);
}

static bool put_sudoers(const struct cod_strings *admins, struct cod_error *err)
{
	cod_autostrings struct cod_strings rules = { 0 };
	cod_each (name, *admins)
		cod_strings_addf(&rules, "%s ALL=(ALL:ALL) NOPASSWD: ALL", *name);
	return put_lines(SUDOERS_PATH, &rules, 0440, err);
}

/* sudo reads its rules at each use, and they name users, not a group that an open session would still be in. */
bool cod_setup_admins(const struct cod_users *users, struct cod_error *err)
{
	cod_autostrings struct cod_strings admins = { 0 };
	cod_each (user, *users)
		if (cod_user_acts_as_admin(user))
			cod_strings_add(&admins, user->name);
	if (admins.count == 0 && !cod_file_exists(SUDOERS_PATH))
		return true;

	if (!put_sudoers(&admins, err))
		return false;

	cod_autostrings struct cod_strings earlier = { 0 };
	read_lines(COD_ADMINS_PATH, &earlier);
	cod_automap struct cod_map staying = { 0 };
	cod_map_put_strings(&staying, &admins);
	cod_each (name, earlier) {
		const struct passwd *former = cod_map_get(&staying, *name) ? NULL : getpwnam(*name);
		if (former)
			cod_sessions_end_sudo(*name, former->pw_uid);
	}

	/* This comes last, so that a run which is cut short still knows next time whose sudo is to end. */
	return put_lines(COD_ADMINS_PATH, &admins, 0644, err);
}
