/* The cluster's users in this machine's own files, which are written whole: useradd would take seconds for a class. */
#include "cluster/protocol.h"
#include "cluster/users.h"
#include "common/map.h"
#include "common/text_file.h"
#include "system/sessions.h"
#include "system/setup.h"
#include "system/user_entries.h"

#include <shadow.h>

#define FILE_MAX (16 * COD_MIB)
#define LOGIN_DEFS "/etc/login.defs"
#define DEBIAN_UID_MAX 60000

enum table {
	ETC_GROUP,
	ETC_GSHADOW,
	ETC_SHADOW,
	ETC_SUBUID,
	ETC_SUBGID,
	ETC_PASSWD, /* last, as it says whose the others' lines are */
	TABLE_COUNT,
};

static const char *const paths[] = { "/etc/group",  "/etc/gshadow", "/etc/shadow",
	                             "/etc/subuid", "/etc/subgid",  "/etc/passwd" };

/* What is known of the users while the tables are checked and rewritten. */
struct change {
	const struct cod_users *wanted;
	struct cod_map wanted_by_name, wanted_by_uid;
	struct cod_named_numbers own; /* the uid of each user that cod has made before */
	struct cod_map own_by_name;
};

static void change_free(struct change *change)
{
	cod_map_free(&change->wanted_by_name);
	cod_map_free(&change->wanted_by_uid);
	cod_named_numbers_free(&change->own);
	cod_map_free(&change->own_by_name);
}

static char *field(const char *line, int index)
{
	for (; index > 0 && line; index--)
		line = strchr(line, ':') ? strchr(line, ':') + 1 : NULL;
	return cod_format("%.*s", (int)strcspn(line ?: "", ":"), line ?: "");
}

static void add_line(struct cod_strings *lines, enum table table, const struct cod_user *user)
{
	const char *name = user->name;
	long long uid = user->uid;
	if (table == ETC_PASSWD)
		cod_strings_addf(lines, "%s:x:%lld:%lld:" COD_USER_MARK ":/home/%s:/bin/bash", name, uid, uid, name);
	else if (table == ETC_GROUP)
		cod_strings_addf(lines, "%s:x:%lld:", name, uid);
	else if (table == ETC_GSHADOW)
		cod_strings_addf(lines, "%s:!::", name);
	else if (table == ETC_SHADOW) /* keys only */
		cod_strings_addf(lines, "%s:*:::::::", name);
	else
		cod_strings_addf(lines, "%s:%lld:%d", name, (long long)cod_subordinate_start(uid), COD_SUBORDINATE_IDS);
}

static bool read_lines(enum table table, struct cod_strings *ret, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes text = { 0 };
	if (!cod_file_read(paths[table], FILE_MAX, &text, err))
		return false;

	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			cod_strings_add(ret, line);
	return true;
}

static bool begin_change(const struct cod_users *users, struct change *ret, struct cod_error *err)
{
	ret->wanted = users;
	cod_map_index(&ret->wanted_by_name, *users, name);
	cod_each (user, *users) {
		cod_autofree char *uid = cod_format("%lld", (long long)user->uid);
		cod_map_put(&ret->wanted_by_uid, uid, user);
	}

	cod_autostrings struct cod_strings lines = { 0 };
	if (!read_lines(ETC_PASSWD, &lines, err))
		return false;

	cod_each (line, lines) {
		cod_autofree char *uid = field(*line, 2);
		cod_autofree char *comment = field(*line, 4);
		if (cod_user_entry_is_own(comment))
			*cod_list_add(&ret->own) = (struct cod_named_number){ field(*line, 0), strtoll(uid, NULL, 10) };
	}
	cod_map_index(&ret->own_by_name, ret->own, name);
	return true;
}

static bool check_line(const struct change *change, enum table table, const char *line, struct cod_error *err)
{
	cod_autofree char *name = field(line, 0);
	cod_autofree char *id = field(line, 2);
	if (cod_map_get(&change->own_by_name, name))
		return true;

	/* A user's own group may be what an interrupted run left. */
	const struct cod_user *with_name = cod_map_get(&change->wanted_by_name, name);
	const struct cod_user *with_id = cod_map_get(&change->wanted_by_uid, id);
	if (table == ETC_GROUP && with_name == with_id)
		return true;

	if (with_name)
		return cod_fail(err, COD_ERROR_EXISTS, "user %s: %s has that name already; choose another", name,
		                paths[table]);
	if (with_id)
		return cod_fail(err, COD_ERROR_EXISTS, "user %s: in %s the id %s is %s's; choose another uid",
		                with_id->name, paths[table], id, name);
	return true;
}

static bool check_table(const struct change *change, enum table table, struct cod_error *err)
{
	cod_autostrings struct cod_strings lines = { 0 };
	if (!read_lines(table, &lines, err))
		return false;

	cod_each (line, lines)
		if (!check_line(change, table, *line, err))
			return false;
	return true;
}

static bool check_unclaimed(const struct change *change, struct cod_error *err)
{
	if (!check_table(change, ETC_PASSWD, err))
		return false;
	return check_table(change, ETC_GROUP, err);
}

static void follow_names_and_locks(const struct change *change, enum table table, struct cod_strings *lines)
{
	cod_each (line, *lines) {
		cod_autofree char *name = field(*line, 0);
		const struct cod_user *user = cod_map_get(&change->wanted_by_name, name);
		if (user && table == ETC_PASSWD)
			cod_user_entry_set_name(line, user);
		else if (user && table == ETC_SHADOW)
			cod_user_entry_set_lock(line, user);
	}
}

static char *new_text(const struct change *change, enum table table, const struct cod_strings *old)
{
	cod_autostrings struct cod_strings lines = { 0 };
	cod_automap struct cod_map kept = { 0 };
	cod_each (line, *old) {
		/* A user's line is kept, as their shell, or the members of their group, may have been changed since. */
		cod_autofree char *name = field(*line, 0);
		const struct cod_user *user = cod_map_get(&change->wanted_by_name, name);
		if (user)
			cod_map_put(&kept, name, user);
		if (user || !cod_map_get(&change->own_by_name, name))
			cod_strings_add(&lines, *line);
	}

	cod_each (user, *change->wanted)
		if (!cod_map_get(&kept, user->name))
			add_line(&lines, table, user);

	follow_names_and_locks(change, table, &lines);
	cod_strings_add(&lines, "");
	return cod_strings_join(cod_strings_argv(&lines), "\n");
}

static bool rewrite(const struct change *change, enum table table, struct cod_error *err)
{
	struct stat status;
	if (stat(paths[table], &status) < 0) {
		if (errno == ENOENT)
			return true;
		return cod_fail_errno(err, "cannot read %s: %m", paths[table]);
	}

	cod_autostrings struct cod_strings old = { 0 };
	if (!read_lines(table, &old, err))
		return false;

	cod_autofree char *text = new_text(change, table, &old);
	if (!cod_file_store(paths[table], text, strlen(text), status.st_mode & 0777, err))
		return false;
	if (chown(paths[table], status.st_uid, status.st_gid) < 0)
		return cod_fail_errno(err, "cannot set the owner of %s: %m", paths[table]);
	return true;
}

static bool write_tables(const struct change *change, struct cod_error *err)
{
	if (!check_unclaimed(change, err))
		return false;

	for (int table = 0; table < TABLE_COUNT; table++)
		if (!rewrite(change, (enum table)table, err))
			return false;
	return true;
}

static void shut_out_leavers(const struct change *change)
{
	cod_each (user, change->own) {
		if (cod_map_get(&change->wanted_by_name, user->name))
			continue;

		cod_autofree char *path = cod_format(COD_AUTHORIZED_KEYS "/%s", user->name);
		unlink(path);
		cod_sessions_end(user->name, (uid_t)user->value);
	}
}

/* Replacing a file makes ext4 write it out, which for a class takes seconds at every change. */
static bool has_text(const char *path, const char *text)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes old = { 0 };
	return cod_file_read(path, FILE_MAX, &old, &(struct cod_error){ 0 }) && cod_equal(old.data, text);
}

static bool write_keys(const struct cod_users *users, struct cod_error *err)
{
	cod_each (user, *users) {
		cod_autofree char *path = cod_format(COD_AUTHORIZED_KEYS "/%s", user->name);
		cod_autofree char *keys = cod_strings_join(cod_strings_argv(&user->ssh_keys), "\n");
		cod_append(&keys, "\n");
		if (!has_text(path, keys) && !cod_file_put(path, keys, 0644, err))
			return false;
	}
	return true;
}

bool cod_setup_check_users(const struct cod_users *users, struct cod_error *err)
{
	cod_cleanup(change_free) struct change change = { 0 };
	if (!begin_change(users, &change, err))
		return false;
	return check_unclaimed(&change, err);
}

/* Those programs take the id after the highest: on a node, that of the next user; after a removal, that user's. */
bool cod_setup_reserve_uids(struct cod_error *err)
{
	cod_autofree char *old = NULL;
	if (!cod_text_file_read_optional(LOGIN_DEFS, &old, err))
		return false;

	cod_autofree char *text = NULL;
	bool changed = false;
	for (char *rest = old, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
		/* Any other value is the admin's choice. */
		bool is_limit = cod_after(line, "UID_MAX") || cod_after(line, "GID_MAX");
		bool is_default = is_limit && strtol(line + strlen("UID_MAX"), NULL, 10) == DEBIAN_UID_MAX;
		if (is_default)
			cod_append(&text, "%.7s\t\t\t%d\n", line, COD_FIRST_UID - 1);
		else
			cod_append(&text, "%s\n", line);
		changed |= is_default;
	}

	if (!changed)
		return true;
	return cod_file_put(LOGIN_DEFS, text, 0644, err);
}

bool cod_setup_users(const struct cod_users *users, struct cod_error *err)
{
	if (!cod_setup_reserve_uids(err))
		return false;

	cod_cleanup(change_free) struct change change = { 0 };
	if (!begin_change(users, &change, err))
		return false;
	if (change.own.count == 0 && users->count == 0)
		return true;

	/* A name that is another's must not get sudo, and an admin who leaves is known only until the tables are
	 * written. */
	if (!check_unclaimed(&change, err))
		return false;
	if (!cod_setup_admins(users, err))
		return false;

	if (lckpwdf() < 0)
		return cod_fail(err, COD_ERROR_BUSY, "another program is changing this machine's users");
	bool written = write_tables(&change, err);
	ulckpwdf();
	if (!written)
		return false;

	shut_out_leavers(&change);
	if (!cod_user_entries_list_locked(users, err))
		return false;

	cod_sessions_end_locked(users);
	return write_keys(users, err);
}
