#include "cluster/file_users.h"

#include "cluster/key_list.h"
#include "common/map.h"

#define LISTED_MAX 20

static bool is_uid(const struct cod_option *option)
{
	return option->field.offset == offsetof(struct cod_user, uid);
}

void cod_file_users_note(struct cod_spec *spec)
{
	cod_users_clear(&spec->derived.file_users);
	cod_each (user, spec->users)
		cod_users_add(&spec->derived.file_users, user);

	const struct cod_origin *keys_origin = cod_origin_of(spec, admin_ssh_keys);
	spec->derived.file_has_admin_keys = keys_origin && keys_origin->file;
}

/* Makes @file's keys those that the cluster has, plus those that the file has gained, minus those that it has lost. */
static void merge_keys(const struct cod_strings *last_file, const struct cod_strings *current, struct cod_strings *file)
{
	struct cod_strings keys = { 0 };
	cod_each (key, *current)
		if (!cod_keys_find(last_file, *key) || cod_keys_find(file, *key))
			cod_strings_add(&keys, *key);
	cod_each (key, *file)
		if (!cod_strings_contain(last_file, *key))
			cod_keys_put(&keys, *key);

	cod_strings_free(file);
	*file = keys;
}

/* @last_file is NULL if no file is known to have had the user. Then all that this file says counts. */
static void merge_user(const struct cod_user *last_file, const struct cod_user *current, struct cod_user *user)
{
	const struct cod_user nothing = { 0 };
	cod_each_option (option, cod_user_options) {
		bool is_unchanged = cod_field_equal(&option->field, last_file ?: &nothing, user);
		if (is_unchanged || (is_uid(option) && !user->uid))
			cod_field_copy(&option->field, current, user);
		else if (last_file && option->type == COD_OPTION_SSH_KEYS)
			merge_keys(&last_file->ssh_keys, &current->ssh_keys, &user->ssh_keys);
	}
}

void cod_file_users_merge(const struct cod_spec *current, struct cod_spec *wanted)
{
	cod_file_users_note(wanted);
	cod_spec_copy_member(wanted, current, derived.former_users);
	cod_spec_copy_member(wanted, current, derived.launcher_key_is_ended);

	/* The admin's keys go with their line in the file. Those that a flag gave stay until others are named. */
	if (current->derived.file_has_admin_keys && !cod_origin_of(wanted, admin_ssh_keys))
		cod_strings_free(&wanted->admin_ssh_keys);

	cod_automap struct cod_map last_file = { 0 };
	cod_automap struct cod_map this_file = { 0 };
	cod_map_index(&last_file, current->derived.file_users, name);
	cod_map_index(&this_file, wanted->users, name);
	cod_each (user, current->users) {
		const struct cod_user *before = cod_map_get(&last_file, user->name);
		struct cod_user *now = cod_map_get(&this_file, user->name);
		if (now)
			merge_user(before, user, now);
		else if (before && user->uid)
			cod_named_numbers_set(&wanted->derived.former_users, user->name, user->uid);
	}

	/* These come last, because the map points into the list, which moves as it grows. */
	cod_each (user, current->users)
		if (!cod_map_get(&this_file, user->name) && !cod_map_get(&last_file, user->name))
			cod_users_add(&wanted->users, user);
}

static void list_differences(const struct cod_user *user, const struct cod_user *in_file, struct cod_strings *settings)
{
	cod_each_option (option, cod_user_options)
		if (!is_uid(option) && !cod_field_equal(&option->field, user, in_file))
			cod_strings_addf(settings, "%s's %s", user->name, option->flag.name);
}

/* An imported class would fill the screen at every update. */
static char *list_first(const struct cod_strings *items)
{
	char *text = NULL;
	for (size_t i = 0; i < items->count && i < LISTED_MAX; i++)
		cod_append_item(&text, ", ", items->items[i]);
	if (items->count > LISTED_MAX)
		cod_append(&text, " and %zu more", items->count - LISTED_MAX);
	return text;
}

void cod_file_users_describe_kept(const struct cod_spec *spec, struct cod_strings *notes)
{
	cod_automap struct cod_map file = { 0 };
	cod_map_index(&file, spec->derived.file_users, name);

	cod_autostrings struct cod_strings users = { 0 };
	cod_autostrings struct cod_strings settings = { 0 };
	cod_each (user, spec->users) {
		const struct cod_user *in_file = cod_map_get(&file, user->name);
		if (in_file)
			list_differences(user, in_file, &settings);
		else
			cod_strings_add(&users, user->name);
	}

	cod_autofree char *user_list = list_first(&users);
	cod_autofree char *setting_list = list_first(&settings);
	if (users.count > 0)
		cod_strings_addf(notes,
		                 "These users are not in the file, and are kept until you run 'cod user remove': %s.",
		                 user_list);
	if (settings.count > 0)
		cod_strings_addf(notes,
		                 "These users differ from the file, and are kept as they are until you change their "
		                 "section or run 'cod user add': %s.",
		                 setting_list);
}
