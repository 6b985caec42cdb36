#include "cluster/file_users.h"

#include "cluster/users.h"
#include "common/progress.h"
#include "launcher/user_keys.h"

void cod_file_users_note(json_t *spec)
{
	json_t *by_name = json_object();
	cod_json_each (user, json_object_get(spec, "users"))
		json_object_set_new(by_name, cod_json_text(user, "name"), json_deep_copy(user));
	json_object_set_new(spec, COD_FILE_USERS, by_name);
}

static bool is_same(const json_t *a, const json_t *b)
{
	return a == b || json_equal(a, b);
}

/* What the cluster has, with the keys that the file has gained and without those that it has lost. */
static json_t *merge_keys(const json_t *last_file, const json_t *current, const json_t *file)
{
	json_auto_t *keys = json_array();
	cod_json_each (key, current)
		if (!cod_keys_find(last_file, key) || cod_keys_find(file, key))
			json_array_append(keys, key);
	cod_json_each (key, file)
		if (!cod_json_contains(last_file, json_string_value(key)))
			cod_keys_put(keys, key);
	return json_array_size(keys) > 0 ? cod_take(keys) : NULL;
}

/* @last_file is NULL if no file is known to have had the user. Then all that this one says counts. */
static void merge_user(const json_t *last_file, const json_t *current, json_t *user)
{
	for (const struct cod_option *option = cod_user_options; option->flag.name; option++) {
		const char *key = option->flag.name;
		const json_t *before = json_object_get(last_file, key), *now = json_object_get(user, key);
		json_t *value;
		if (is_same(before, now) || (!now && cod_equal(key, "uid")))
			value = json_deep_copy(json_object_get(current, key));
		else if (last_file && option->type == COD_OPTION_SSH_KEYS)
			value = merge_keys(before, json_object_get(current, key), now);
		else
			continue;
		if (value)
			json_object_set_new(user, key, value);
		else
			json_object_del(user, key);
	}
}

void cod_file_users_merge(const json_t *current, json_t *wanted)
{
	const json_t *last_file = json_object_get(current, COD_FILE_USERS);
	cod_file_users_note(wanted);
	json_object_set_new(wanted, COD_FORMER_USERS, json_deep_copy(json_object_get(current, COD_FORMER_USERS)));
	cod_json_each (user, json_object_get(current, "users")) {
		const char *name = cod_json_text(user, "name");
		json_t *in_file = cod_json_find(json_object_get(wanted, "users"), "name", name);
		if (in_file)
			merge_user(json_object_get(last_file, name), user, in_file);
		else if (json_object_get(last_file, name))
			cod_users_retire(wanted, name, json_object_get(user, "uid"));
		else
			cod_users_append(wanted, json_deep_copy(user));
	}
}

void cod_file_users_mention_kept(const json_t *spec)
{
	cod_autofree char *users = NULL, *settings = NULL;
	cod_json_each (user, json_object_get(spec, "users")) {
		const char *name = cod_json_text(user, "name");
		const json_t *in_file = json_object_get(json_object_get(spec, COD_FILE_USERS), name);
		if (!in_file) {
			cod_append_item(&users, ", ", name);
			continue;
		}
		for (const struct cod_option *option = cod_user_options; option->flag.name; option++) {
			const char *key = option->flag.name;
			cod_autofree char *item = cod_format("%s's %s", name, key);
			if (!cod_equal(key, "uid") &&
			    !is_same(json_object_get(user, key), json_object_get(in_file, key)))
				cod_append_item(&settings, ", ", item);
		}
	}
	if (users)
		cod_note("These users are not in the file, and stay until 'cod user remove': %s.", users);
	if (settings)
		cod_note("These differ from the file, and stay until it or 'cod user add' changes them: %s.", settings);
}

bool cod_file_users_save(struct cod_cluster *cluster, const json_t *wanted, struct cod_error *err)
{
	json_t *in_file = json_object_get(wanted, COD_FILE_USERS);
	if (json_equal(in_file, json_object_get(cluster->spec, COD_FILE_USERS)))
		return true;
	json_object_set(cluster->spec, COD_FILE_USERS, in_file);
	return cod_cluster_save(cluster, err);
}
