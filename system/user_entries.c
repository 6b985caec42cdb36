#include "system/user_entries.h"

#include "system/setup.h"

#include <pwd.h>

#define PASSWD_COMMENT 4
#define SHADOW_EXPIRY 7
/* After the name come a room and two telephone numbers, which finger would show, and then a field for anything else. */
#define MARK_AFTER_NAME ",,,," COD_USER_MARK
/* An account that expired on this day of 1970 takes no key. An admin's own `usermod -e 1` is told from it, and stays.
 */
#define LOCKED_EXPIRY "2"

/* NULL if the line has too few fields. */
static const char *find_field(const char *line, int index)
{
	for (; index > 0 && line; index--)
		line = strchr(line, ':') ? strchr(line, ':') + 1 : NULL;
	return line;
}

static void set_field(char **line, int index, const char *value)
{
	const char *field = find_field(*line, index);
	if (!field)
		return;

	cod_autofree char *old = *line;
	*line = cod_format("%.*s%s%s", (int)(field - old), old, value, strchrnul(field, ':'));
}

bool cod_user_entry_is_own(const char *comment)
{
	const char *last_comma = strrchr(comment, ',');
	return cod_equal(last_comma ? last_comma + 1 : comment, COD_USER_MARK);
}

void cod_user_entry_set_name(char **line, const struct cod_user *user)
{
	/* Neither a colon nor a comma can be escaped there. */
	cod_autostrings struct cod_strings words = { 0 };
	cod_strings_split(&words, user->full_name ?: "", ":, \n");
	cod_autofree char *comment = cod_strings_join(cod_strings_argv(&words), " ");
	cod_append(&comment, "%s", words.count > 0 ? MARK_AFTER_NAME : COD_USER_MARK);
	set_field(line, PASSWD_COMMENT, comment);
}

void cod_user_entry_set_lock(char **line, const struct cod_user *user)
{
	if (cod_user_is_locked(user))
		set_field(line, SHADOW_EXPIRY, LOCKED_EXPIRY);
	else if (cod_after(find_field(*line, SHADOW_EXPIRY) ?: "", LOCKED_EXPIRY ":"))
		set_field(line, SHADOW_EXPIRY, "");
}

/* On an existing machine the uids are that machine's own. */
static int64_t uid_of(const struct cod_user *user)
{
	const struct passwd *entry = user->uid ? NULL : getpwnam(user->name);
	return entry ? entry->pw_uid : user->uid;
}

bool cod_user_entries_list_locked(const struct cod_users *users, struct cod_error *err)
{
	cod_autofree char *text = cod_copy("");
	cod_each (user, *users) {
		int64_t uid = cod_user_is_locked(user) ? uid_of(user) : 0;
		if (uid)
			cod_append(&text, "%lld\n", (long long)uid);
	}

	if (!*text)
		return cod_tree_remove(COD_LOCKED_UIDS_PATH, err);
	return cod_file_put(COD_LOCKED_UIDS_PATH, text, 0644, err);
}
