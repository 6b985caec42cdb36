/* cod user add, remove and list. */
#include "cluster/site.h"
#include "cluster/ssh_keys.h"
#include "common/progress.h"
#include "common/table.h"
#include "launcher/commands.h"
#include "launcher/handover.h"
#include "launcher/rollout.h"
#include "launcher/user_keys.h"

/* Each --ssh-key of one command counts, as each such line of a file does. */
static const struct cod_flag *user_flag(size_t index)
{
	static struct cod_flag keys;
	const struct cod_option *option = &cod_user_options[index];
	if (option->type != COD_OPTION_SSH_KEYS)
		return option->flag.name ? &option->flag : NULL;
	keys = option->flag;
	keys.repeats = true;
	return &keys;
}

static bool hand_over(const struct cod_remote *remote, const json_t *spec, struct cod_error *err)
{
	if (!cod_hand_over_spec(remote, spec, true, err))
		return false;
	cod_rollout_keep_users(remote->cluster);
	return cod_cluster_save(remote->cluster, err);
}

static bool add_keys(const struct cod_arguments *arguments, const char *flag, json_t *user, struct cod_error *err)
{
	cod_json_each (source, json_object_get(arguments->flags, flag)) {
		json_auto_t *keys = NULL;
		if (!cod_ssh_keys_read(json_string_value(source), &keys, err))
			return cod_fail_within(err, "--%s", flag);
		if (!json_object_get(user, "ssh-key"))
			json_object_set_new(user, "ssh-key", json_array());
		cod_json_each (key, keys)
			cod_keys_put(json_object_get(user, "ssh-key"), key);
	}
	return true;
}

static bool read_user(const struct cod_arguments *arguments, json_t *user, struct cod_error *err)
{
	for (const struct cod_option *option = cod_user_options; option->flag.name; option++) {
		const char *key = option->flag.name;
		json_t *value;
		if (option->type == COD_OPTION_SSH_KEYS || !cod_flag_given(arguments, key))
			continue;
		if (!cod_option_parse(option, cod_flag_text(arguments, key), &value, err))
			return cod_fail_within(err, "--%s", key);
		json_object_set_new(user, key, value);
	}

	if (cod_flag_given(arguments, "ssh-key"))
		json_object_del(user, "ssh-key");
	return add_keys(arguments, "ssh-key", user, err) && add_keys(arguments, "add-ssh-key", user, err);
}

static bool unset(const struct cod_arguments *arguments, json_t *user, struct cod_error *err)
{
	json_auto_t *known = json_array();
	for (const struct cod_option *option = cod_user_options; option->flag.name; option++)
		if (!cod_equal(option->flag.name, "uid"))
			json_array_append_new(known, json_string(option->flag.name));
	cod_autofree char *choices = cod_json_join(known, ", ");
	cod_json_each (key, json_object_get(arguments->flags, "unset")) {
		if (!cod_json_contains(known, json_string_value(key)))
			return cod_fail_usage(err, "--unset: '%.80s' will not do: use one of %s",
			                      json_string_value(key), choices);
		json_object_del(user, json_string_value(key));
	}
	return true;
}

/* What was typed holds in Slurm even if cod had it already, since an admin may have changed it with sacctmgr. */
static json_t *restatement(const struct cod_arguments *arguments, const char *name)
{
	json_t *keys = json_deep_copy(json_object_get(arguments->flags, "unset")) ?: json_array();
	for (const struct cod_option *option = cod_user_options; option->flag.name; option++)
		if (cod_flag_given(arguments, option->flag.name))
			json_array_append_new(keys, json_string(option->flag.name));
	return json_pack("{s:s, s:o}", "name", name, "keys", keys);
}

/* Adding one who exists changes what is given, so an interrupted command can be run again. */
static bool add(const struct cod_arguments *arguments, const struct cod_remote *remote, const char *name,
                struct cod_error *err)
{
	json_t *spec = remote->cluster->spec;
	if (!cod_user_check_name(name, err))
		return false;
	json_t *user = cod_json_find(json_object_get(spec, "users"), "name", name);
	if (!user)
		cod_users_append(spec, user = json_pack("{s:s}", "name", name));
	json_auto_t *before = json_deep_copy(user);
	if (!unset(arguments, user, err) || !read_user(arguments, user, err))
		return false;
	int64_t uid = cod_json_integer(before, "uid");
	if (uid && uid != cod_json_integer(user, "uid"))
		return cod_fail_usage(err, "%s has the uid %lld, and so do their files; leave out --uid", name,
		                      (long long)uid);
	if (!cod_spec_complete(spec, err))
		return false;

	json_auto_t *message = json_copy(spec);
	json_object_set_new(message, COD_RESTATED_USER, restatement(arguments, name));
	bool returns = !uid && json_object_get(json_object_get(spec, COD_FORMER_USERS), name);
	if (!hand_over(remote, message, err))
		return false;

	cod_autofree char *dropped =
		cod_keys_fingerprints(json_object_get(before, "ssh-key"), json_object_get(user, "ssh-key"));
	if (dropped)
		cod_note("These keys of %s are dropped: %s. To add a key and keep the others, use --add-ssh-key.", name,
		         dropped);
	if (returns && !cod_json_find(json_object_get(spec, "mounts"), "path", "/home"))
		cod_note(
			"%s was removed before, so their old .ssh is set aside in their home, as .ssh.before-removal.*",
			name);
	if (!cod_flag_given(arguments, "json"))
		printf("User %s has the uid %lld on every machine.\n", name, (long long)cod_json_integer(user, "uid"));
	return true;
}

static bool drop_user(json_t *spec, const char *name, struct cod_error *err)
{
	json_t *users = json_object_get(spec, "users");
	cod_json_each (user, users) {
		if (cod_equal(cod_json_text(user, "name"), name)) {
			cod_users_retire(spec, name, json_object_get(user, "uid"));
			json_object_del(json_object_get(spec, COD_FILE_USERS), name);
			return json_array_remove(users, user_index) == 0;
		}
	}
	return cod_fail(err, COD_ERROR_NOT_FOUND, "cluster %s has no user '%.80s'; 'cod user list' shows them",
	                cod_json_text(spec, "name"), name);
}

static bool remove_user(const struct cod_arguments *arguments, const struct cod_remote *remote, const char *name,
                        struct cod_error *err)
{
	json_t *spec = remote->cluster->spec;
	if (!drop_user(spec, name, err))
		return false;
	if (!hand_over(remote, spec, err))
		return false;
	if (!cod_flag_given(arguments, "json"))
		printf("User %s is removed, and their processes are ended; /home/%s stays.\n", name, name);
	return true;
}

static void list(const json_t *spec, bool as_json)
{
	json_auto_t *rows = json_deep_copy(json_object_get(spec, "users")) ?: json_array();
	cod_json_each (row, as_json ? NULL : rows)
		cod_json_set_integer(row, "keys", (int64_t)json_array_size(json_object_get(row, "ssh-key")));
	cod_json_each (row, rows) {
		if (!json_object_get(row, "uid")) {
			cod_note("The head gives out the uids, and has not been heard on some; they show once it is "
			         "up.");
			break;
		}
	}
	if (as_json)
		cod_json_print(rows);
	else if (json_array_size(rows) == 0)
		cod_note("There is only the admin; add a user with 'cod user add'.");
	else
		cod_table_print(rows, COD_ARGV("name", "uid", "keys", "account", "shares", "max-jobs", "max-submit",
		                               "max-cpus", "max-gpus"));
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *action = arguments->words[0];
	bool lists = cod_equal(action, "list");
	int others = arguments->word_count - (lists ? 1 : 2);
	if (!cod_matches(action, "add|remove|list") || others < 0 || others > 1)
		return cod_fail_usage(err, "use: cod user %s", cod_user_verb.usage);
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_remote_open(others ? arguments->words[1] : NULL, arguments->flags, !lists, &remote, err))
		return false;
	cod_learn_uids(&remote);
	const char *name = arguments->words[arguments->word_count - 1];
	if (cod_equal(action, "add") && !add(arguments, &remote, name, err))
		return false;
	if (cod_equal(action, "remove") && !remove_user(arguments, &remote, name, err))
		return false;
	if (lists || cod_flag_given(arguments, "json"))
		list(remote.cluster->spec, cod_flag_given(arguments, "json"));
	return true;
}

const struct cod_verb cod_user_verb = {
	.name = "user",
	.usage = "add [NAME] USER | remove [NAME] USER | list [NAME]",
	.summary = "Change or list the users of a running cluster",
	.examples = "  cod user add ada --ssh-key ada.pub --max-jobs 20\n"
		    "  cod user add ada --add-ssh-key laptop.pub --unset max-jobs\n",
	.more_flags = user_flag,
	.flags = COD_FLAGS(
		{ .name = "add-ssh-key",
	          .value = "FILE",
	          .help = "keys to add to those that they have",
	          .repeats = true },
		{ .name = "unset", .value = "KEY", .help = "take a setting back, such as max-jobs", .repeats = true },
		COD_FLAG_YES, COD_FLAG_JSON),
	.min_words = 1,
	.max_words = 3,
	.run = run,
};
