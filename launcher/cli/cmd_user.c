/* cod user add, remove and list. */
#include "cluster/protocol.h"
#include "common/progress.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/accounts.h"

/* Each --ssh-key of one command counts, as each such line of a file does. */
static const struct cod_flag *user_flag(size_t index)
{
	const struct cod_option *option = &cod_user_options[index];
	if (option->type != COD_OPTION_SSH_KEYS)
		return option->flag.name ? &option->flag : NULL;

	static struct cod_flag keys;
	keys = option->flag;
	keys.repeats = true;
	return &keys;
}

static void print_table(const struct cod_users *users)
{
	cod_autotable(table, "name", "uid", "keys", "account", "shares", "max-jobs", "max-submit", "max-cpus",
	              "max-gpus", "admin");
	cod_each (user, *users) {
		cod_table_add(&table, user->name);
		cod_command_add_optional(&table, (struct cod_optional){ user->uid != 0, user->uid });
		cod_table_add_number(&table, (int64_t)user->ssh_keys.count);
		cod_autofree char *accounts = cod_strings_join(cod_strings_argv(&user->accounts), ",");
		cod_table_add(&table, *accounts ? accounts : NULL);
		cod_command_add_optional(&table, user->shares);
		cod_command_add_optional(&table, user->max_jobs);
		cod_command_add_optional(&table, user->max_submit);
		cod_command_add_optional(&table, user->max_cpus);
		cod_command_add_optional(&table, user->max_gpus);
		cod_table_add(&table, user->is_admin ? "yes" : NULL);
	}
	cod_table_print(&table);
}

static void print_users(const struct cod_users *users, bool as_json)
{
	bool lacks_uids = false;
	cod_each (user, *users)
		lacks_uids |= user->uid == 0;
	if (lacks_uids)
		cod_note("Some uids are not known yet, because the head assigns them; they are shown once it is "
		         "running.");

	if (as_json)
		cod_schema_print_array(&cod_user_schema, users->items, users->count);
	else if (users->count == 0)
		cod_note("The cluster has no users except its admin; add one with 'cod user add'.");
	else
		print_table(users);
}

static bool add(const struct cod_arguments *arguments, struct cod_accounts_request request, struct cod_users *ret,
                enum cod_account_change *ret_change, struct cod_error *err)
{
	cod_autostrings struct cod_strings added_keys = { 0 };
	cod_autostrings struct cod_strings unset = { 0 };
	cod_flag_texts(arguments, "add-ssh-key", &added_keys);
	cod_flag_texts(arguments, "unset", &unset);

	/* A setting's flag has the name of its key, and the operation looks only for those. */
	request.settings = arguments->flags;
	request.added_ssh_keys = added_keys;
	request.unset = unset;
	return cod_accounts_add(&request, ret, ret_change, err);
}

static void print_change(const struct cod_user *user, enum cod_account_change change)
{
	if (change == COD_ACCOUNT_ADDED)
		printf("User %s has been added, with uid %lld.\n", user->name, (long long)user->uid);
	else if (change == COD_ACCOUNT_UPDATED)
		printf("User %s has been updated.\n", user->name);
	else
		printf("User %s already exists with these settings.\n", user->name);
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *action = arguments->words[0];
	bool lists = cod_equal(action, "list");
	bool adds = cod_equal(action, "add");
	int others = arguments->word_count - (lists ? 1 : 2);
	if (!cod_matches(action, "add|remove|list") || others < 0 || others > 1)
		return cod_fail_usage(err, "use: cod user %s", cod_user_verb.usage);

	const char *name = arguments->words[arguments->word_count - 1];
	struct cod_accounts_request request = { .target.name = others ? arguments->words[1] : NULL,
		                                .user = name,
		                                .asker = cod_command_asker(arguments) };
	cod_cleanup(cod_users_clear) struct cod_users users = { 0 };
	enum cod_account_change change = COD_ACCOUNT_UNCHANGED;
	bool is_done;
	if (lists)
		is_done = cod_accounts_list(&request, &users, err);
	else if (adds)
		is_done = add(arguments, request, &users, &change, err);
	else
		is_done = cod_accounts_remove(&request, &users, err);
	if (!is_done)
		return false;

	bool as_json = cod_flag_given(arguments, "json");
	if (lists || as_json)
		print_users(&users, as_json);
	else if (adds)
		print_change(cod_users_find(&users, name), change);
	else if (cod_equal(name, COD_ADMIN_USER))
		printf("No SSH key can log in as %s any more; the account is kept, because it owns " COD_APPS ".\n",
		       name);
	else
		printf("User %s has been removed and their processes ended; /home/%s has been kept.\n", name, name);
	return true;
}

const struct cod_verb cod_user_verb = {
	.name = "user",
	.usage = "add [NAME] USER | remove [NAME] USER | list [NAME]",
	.summary = "Add, change, remove or list the users of a running cluster",
	.examples = "  cod user add ada --ssh-key ada.pub --max-jobs 20\n"
		    "  cod user add ada --add-ssh-key laptop.pub --unset max-jobs\n"
		    "  cod user add ada --admin\n"
		    "  cod user add ada --unset admin\n",
	.more_flags = user_flag,
	.flags = COD_FLAGS({ .name = "add-ssh-key",
	                     .value = "FILE",
	                     .help = "add these SSH public keys, and keep the user's existing keys",
	                     .repeats = true },
	                   { .name = "unset",
	                     .value = "KEY",
	                     .help = "reset one of the user's settings, such as max-jobs, to its default",
	                     .repeats = true },
	                   COD_FLAG_YES, COD_FLAG_JSON),
	.min_words = 1,
	.max_words = 3,
	.run = run,
};
