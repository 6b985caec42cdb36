/* The cluster's users in this machine's own files, which are written whole: useradd would take seconds for a class. */
#include "cluster/protocol.h"
#include "cluster/users.h"
#include "system/sessions.h"
#include "system/setup.h"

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

static char *field(const char *line, int index)
{
	for (; index > 0 && line; index--)
		line = strchr(line, ':') ? strchr(line, ':') + 1 : NULL;
	return cod_format("%.*s", (int)strcspn(line ?: "", ":"), line ?: "");
}

static void add_line(struct cod_strings *lines, enum table table, const json_t *user)
{
	const char *name = cod_json_text(user, "name");
	long long uid = cod_json_integer(user, "uid");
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

/* Gives @names the uid of each user that cod has made. */
static bool find_own(json_t *names, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings lines = { 0 };
	if (!read_lines(ETC_PASSWD, &lines, err))
		return false;
	for (size_t i = 0; i < lines.count; i++) {
		cod_autofree char *name = field(lines.items[i], 0), *comment = field(lines.items[i], 4);
		cod_autofree char *uid = field(lines.items[i], 2);
		if (cod_equal(comment, COD_USER_MARK))
			cod_json_set_integer(names, name, strtoll(uid, NULL, 10));
	}
	return true;
}

/* @wanted has each user's uid by name, and name by uid. */
static bool check_unclaimed(enum table table, const json_t *own, const json_t *wanted, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings lines = { 0 };
	if (!read_lines(table, &lines, err))
		return false;
	for (size_t i = 0; i < lines.count; i++) {
		cod_autofree char *name = field(lines.items[i], 0), *id = field(lines.items[i], 2);
		/* A user's own group may be what an interrupted run left. */
		if (json_object_get(own, name) || (table == ETC_GROUP && cod_equal(cod_json_text(wanted, name), id)))
			continue;
		if (json_object_get(wanted, name))
			return cod_fail(err, COD_ERROR_EXISTS, "user %s: %s has that name already; choose another", name,
			                paths[table]);
		if (json_object_get(wanted, id))
			return cod_fail(err, COD_ERROR_EXISTS, "user %s: in %s the id %s is %s's; choose another uid",
			                cod_json_text(wanted, id), paths[table], id, name);
	}
	return true;
}

static bool rewrite(enum table table, const json_t *own, const json_t *wanted, const json_t *users,
                    struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings old = { 0 }, lines = { 0 };
	struct stat status;
	if (stat(paths[table], &status) < 0)
		return errno == ENOENT || cod_fail_errno(err, "cannot read %s: %m", paths[table]);
	if (!read_lines(table, &old, err))
		return false;
	json_auto_t *kept = json_object();
	for (size_t i = 0; i < old.count; i++) {
		cod_autofree char *name = field(old.items[i], 0);
		/* A user's shell, or the members of their group, may have been changed since. */
		if (json_object_get(wanted, name))
			json_object_set_new(kept, name, json_true());
		if (json_object_get(wanted, name) || !json_object_get(own, name))
			cod_strings_add(&lines, old.items[i]);
	}
	cod_json_each (user, users)
		if (!json_object_get(kept, cod_json_text(user, "name")))
			add_line(&lines, table, user);
	cod_strings_add(&lines, "");
	cod_autofree char *text = cod_strings_join(cod_strings_argv(&lines), "\n");
	return cod_file_store(paths[table], text, strlen(text), status.st_mode & 0777, err) &&
	       (chown(paths[table], status.st_uid, status.st_gid) == 0 ||
	        cod_fail_errno(err, "cannot set the owner of %s: %m", paths[table]));
}

static void shut_out_leavers(const json_t *own, const json_t *users)
{
	const char *name;
	json_t *uid;
	json_object_foreach ((json_t *)own, name, uid) {
		cod_autofree char *path = cod_format(COD_AUTHORIZED_KEYS "/%s", name);
		if (cod_json_find(users, "name", name))
			continue;
		unlink(path);
		cod_sessions_end(name, (uid_t)json_integer_value(uid));
	}
}

static bool write_keys(const json_t *users, struct cod_error *err)
{
	cod_json_each (user, users) {
		cod_autofree char *path = cod_format(COD_AUTHORIZED_KEYS "/%s", cod_json_text(user, "name"));
		cod_autofree char *keys = cod_json_join(json_object_get(user, "ssh-key"), "\n");
		cod_append(&keys, "\n");
		if (!cod_file_put(path, keys, 0644, err))
			return false;
	}
	return true;
}

static json_t *index_users(const json_t *users)
{
	json_t *wanted = json_object();
	cod_json_each (user, users) {
		cod_autofree char *uid = cod_json_dump(json_object_get(user, "uid"));
		cod_json_set_text(wanted, cod_json_text(user, "name"), uid);
		cod_json_set_text(wanted, uid, cod_json_text(user, "name"));
	}
	return wanted;
}

bool cod_setup_check_users(const json_t *users, struct cod_error *err)
{
	json_auto_t *own = json_object(), *wanted = index_users(users);
	return find_own(own, err) && check_unclaimed(ETC_PASSWD, own, wanted, err) &&
	       check_unclaimed(ETC_GROUP, own, wanted, err);
}

static bool write_tables(const json_t *own, const json_t *users, struct cod_error *err)
{
	json_auto_t *wanted = index_users(users);
	if (!cod_setup_check_users(users, err))
		return false;
	for (int table = 0; table < TABLE_COUNT; table++)
		if (!rewrite((enum table)table, own, wanted, users, err))
			return false;
	return true;
}

/* They would take the id after the highest: on a node, that of the next user; after a removal, that user's. */
bool cod_setup_reserve_uids(struct cod_error *err)
{
	cod_autofree char *old = NULL, *text = NULL;
	if (!cod_file_optional_text(LOGIN_DEFS, &old, err))
		return false;
	bool changed = false;
	for (char *rest = old, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
		/* Any other value is the admin's choice. */
		bool is_default = (cod_after(line, "UID_MAX") || cod_after(line, "GID_MAX")) &&
		                  strtol(line + strlen("UID_MAX"), NULL, 10) == DEBIAN_UID_MAX;
		if (is_default)
			cod_append(&text, "%.7s\t\t\t%d\n", line, COD_FIRST_UID - 1);
		else
			cod_append(&text, "%s\n", line);
		changed |= is_default;
	}
	return !changed || cod_file_put(LOGIN_DEFS, text, 0644, err);
}

bool cod_setup_users(const json_t *users, struct cod_error *err)
{
	json_auto_t *own = json_object();
	/* An existing machine, whose settings are its own, gets no array. */
	if (users && !cod_setup_reserve_uids(err))
		return false;
	if (!find_own(own, err))
		return false;
	if (json_object_size(own) == 0 && json_array_size(users) == 0)
		return true;
	if (lckpwdf() < 0)
		return cod_fail(err, COD_ERROR_BUSY, "another program is changing this machine's users");
	bool written = write_tables(own, users, err);
	ulckpwdf();
	if (!written)
		return false;
	shut_out_leavers(own, users);
	return write_keys(users, err);
}
