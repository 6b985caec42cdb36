/* cod user add, import, lock, unlock, remove and list. */
#include "cluster/defaults.h"
#include "cluster/protocol.h"
#include "common/progress.h"
#include "launcher/cli/cmd_user_import.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/user_change.h"
#include "launcher/ops/users.h"

#include <limits.h>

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

static const char *state_of(const struct cod_user *user)
{
	if (user->is_locked)
		return "locked";
	return cod_user_has_expired(user) ? "expired" : "active";
}

/* The columns that a cluster has only if one of its users has something to show in them. */
struct extras {
	bool state, expires, projects, email, full_name;
};

static struct extras find_extras(const struct cod_users *users)
{
	struct extras extras = { 0 };
	cod_each (user, *users) {
		extras.state |= cod_user_is_locked(user);
		extras.expires |= user->expires != NULL;
		extras.projects |= user->projects.count > 0;
		extras.email |= user->email != NULL;
		extras.full_name |= user->full_name != NULL;
	}
	return extras;
}

/* A NULL @user gives the headings. The name is last, as its width on the screen is not its length. */
static void list_extras(const struct extras *extras, const struct cod_user *user, struct cod_strings *cells)
{
	cod_autofree char *projects = user ? cod_strings_join(cod_strings_argv(&user->projects), ",") : NULL;
	if (extras->state)
		cod_strings_add(cells, user ? state_of(user) : "state");
	if (extras->expires)
		cod_strings_add(cells, user ? user->expires ?: "" : "expires");
	if (extras->projects)
		cod_strings_add(cells, projects ?: "projects");
	if (extras->email)
		cod_strings_add(cells, user ? user->email ?: "" : "email");
	if (extras->full_name)
		cod_strings_add(cells, user ? user->full_name ?: "" : "full-name");
}

static void add_row(struct cod_table *table, const struct cod_user *user, bool has_accounting)
{
	cod_table_add(table, user->name);
	cod_command_add_optional(table, (struct cod_optional){ user->uid != 0, user->uid });
	cod_table_add_number(table, (int64_t)user->ssh_keys.count);
	if (has_accounting && user->accounts.count == 0)
		cod_table_add(table, cod_user_default_account(user));
	else
		cod_table_add_list(table, &user->accounts);

	struct cod_optional default_shares = { has_accounting, COD_DEFAULT_SHARES };
	cod_command_add_optional(table, user->shares.is_set ? user->shares : default_shares);
	cod_command_add_optional(table, user->max_jobs);
	cod_command_add_optional(table, user->max_submit);
	cod_command_add_optional(table, user->max_cpus);
	cod_command_add_optional(table, user->max_gpus);
	cod_table_add(table, user->is_admin ? "yes" : NULL);
}

static void print_table(const struct cod_users_result *result)
{
	struct extras extras = find_extras(&result->users);
	cod_autostrings struct cod_strings headings = { 0 };
	cod_strings_add(&headings, "name", "uid", "keys", "account", "shares", "max-jobs", "max-submit", "max-cpus",
	                "max-gpus", "admin");
	list_extras(&extras, NULL, &headings);

	cod_cleanup(cod_table_free) struct cod_table table = cod_table_new(cod_strings_argv(&headings));
	cod_each (user, result->users) {
		add_row(&table, user, result->has_accounting);
		list_extras(&extras, user, &table.cells);
	}
	cod_table_print(&table);
}

static void print_users(const struct cod_users_result *result, bool as_json)
{
	const struct cod_users *users = &result->users;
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
		print_table(result);
}

static void print_list(const struct cod_users_result *result)
{
	print_users(result, false);
}

static void print_addition(const struct cod_users_result *result)
{
	const struct cod_user *user = cod_users_find(&result->users, result->chosen.items[0]);
	if (result->is_new)
		printf("User %s has been added, with uid %lld.\n", user->name, (long long)user->uid);
	else if (result->changed.count > 0)
		printf("User %s has been updated.\n", user->name);
	else
		printf("User %s already exists with these settings.\n", user->name);
}

/* As in "Users ada and bob have been DONE." */
static void print_changed(const struct cod_users_result *result, const char *done)
{
	cod_autofree char *names = cod_user_names_text(&result->changed);
	bool is_one = result->changed.count == 1;
	printf("User%s %s %s been %s.\n", is_one ? "" : "s", names, is_one ? "has" : "have", done);
}

static void print_locking(const struct cod_users_result *result)
{
	if (result->changed.count > 0)
		print_changed(result, "locked, their sessions ended and their jobs held");
	else
		puts(result->chosen.count > 0 ? "They are locked already." : "Nobody has been locked.");
}

static void print_unlocking(const struct cod_users_result *result)
{
	if (result->changed.count > 0)
		print_changed(result, "unlocked, and the jobs that the lock held have been released");
	else
		puts(result->chosen.count > 0 ? "They were not locked." : "Nobody has been unlocked.");
}

static void print_removal(const struct cod_users_result *result)
{
	const char *name = result->changed.count == 1 ? result->changed.items[0] : NULL;
	if (result->changed.count == 0)
		puts("Nobody has been removed.");
	else if (!name)
		print_changed(result, "removed and their processes ended; their homes have been kept");
	else if (cod_equal(name, COD_ADMIN_USER))
		printf("No SSH key can log in as %s any more; the account is kept, because it owns " COD_APPS ".\n",
		       name);
	else
		printf("User %s has been removed and their processes ended; /home/%s has been kept.\n", name, name);
}

#define SEVERAL (-1)

static const struct action {
	const char *name;
	int words;         /* after the cluster's name */
	const char *flags; /* a pattern for those that it takes, besides --yes and --json */
	bool (*run)(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err);
	void (*print)(const struct cod_users_result *result);
} actions[] = {
	{ "add", 1, NULL, cod_users_op_add, print_addition },
	{ "import", 1, "account|projects|expires|dry-run", NULL, NULL },
	{ "lock", SEVERAL, "account", cod_users_op_lock, print_locking },
	{ "unlock", SEVERAL, "account|expires", cod_users_op_unlock, print_unlocking },
	{ "remove", SEVERAL, "account", cod_users_op_remove, print_removal },
	{ "list", 0, "", cod_users_op_list, print_list },
};

static const struct action *find_action(const char *name)
{
	for (size_t i = 0; i < COD_COUNT(actions); i++)
		if (cod_equal(actions[i].name, name))
			return &actions[i];
	return NULL;
}

static bool check_flags(const struct cod_arguments *arguments, const struct action *action, struct cod_error *err)
{
	cod_each (flag, arguments->flags) {
		bool is_taken =
			action->flags ? cod_matches(flag->key, action->flags) : !cod_equal(flag->key, "dry-run");
		if (!is_taken && !cod_matches(flag->key, "yes|json"))
			return cod_fail_usage(err, "'cod user %s' does not take --%s", action->name, flag->key);
	}
	return true;
}

/* Of several words, the first is the cluster if there is one of that name, even if a user has the name too. */
static bool starts_with_cluster(const struct cod_arguments *arguments)
{
	cod_autostrings struct cod_strings clusters = { 0 };
	cod_cluster_names(&clusters);
	return arguments->word_count > 2 && cod_strings_contain(&clusters, arguments->words[1]);
}

static bool read_words(const struct cod_arguments *arguments, const struct action *action,
                       struct cod_users_request *request, struct cod_error *err)
{
	int given = arguments->word_count - 1;
	int wanted = action->words;
	if (wanted == SEVERAL) {
		request->account = cod_flag_text(arguments, "account");
		if (request->account ? given > 1 : given == 0)
			return cod_fail_usage(
				err, "use: cod user %s [NAME] USER..., or: cod user %s [NAME] --account ACCOUNT",
				action->name, action->name);
		wanted = request->account ? 0 : given - starts_with_cluster(arguments);
	}
	if (given < wanted || given > wanted + 1)
		return cod_fail_usage(err, "use: cod user %s", cod_user_verb.usage);

	request->target.name = given > wanted ? arguments->words[1] : NULL;
	for (int i = arguments->word_count - wanted; i < arguments->word_count; i++)
		cod_strings_add(&request->names, arguments->words[i]);
	return true;
}

static void request_free(struct cod_users_request *request)
{
	cod_strings_free(&request->names);
	cod_strings_free(&request->added_ssh_keys);
	cod_strings_free(&request->unset);
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	const struct action *action = find_action(arguments->words[0]);
	if (!action)
		return cod_fail_usage(err, "use: cod user %s", cod_user_verb.usage);
	if (!check_flags(arguments, action, err))
		return false;

	/* A setting's flag has the name of its key, and the operation looks only for those. */
	cod_cleanup(request_free) struct cod_users_request request = {
		.asker = cod_command_asker(arguments),
		.settings = arguments->flags,
		.expires = cod_flag_text(arguments, "expires"),
	};
	if (!read_words(arguments, action, &request, err))
		return false;
	if (!action->run)
		return cod_command_import_users(arguments, request.target.name,
		                                arguments->words[arguments->word_count - 1], err);

	cod_flag_texts(arguments, "add-ssh-key", &request.added_ssh_keys);
	cod_flag_texts(arguments, "unset", &request.unset);
	cod_cleanup(cod_users_result_free) struct cod_users_result result = { 0 };
	if (!action->run(&request, &result, err))
		return false;

	if (cod_flag_given(arguments, "json"))
		print_users(&result, true);
	else
		action->print(&result);
	return true;
}

const struct cod_verb cod_user_verb = {
	.name = "user",
	.usage = "add [NAME] USER | import [NAME] FILE | lock|unlock|remove [NAME] USER... | list [NAME]",
	.summary = "Add, import, change, lock, remove or list the users of a running cluster",
	.examples = "  cod user add ada --ssh-key ada.pub --max-jobs 20\n"
		    "  cod user add ada --add-ssh-key laptop.pub --unset max-jobs\n"
		    "  cod user add ada --admin\n"
		    "  cod user add ada --unset admin\n"
		    "  cod user import roster.csv --account class --expires 2030-06-30\n"
		    "  cod user lock ada bob\n"
		    "  cod user remove --account class\n",
	.more_flags = user_flag,
	.flags = COD_FLAGS({ .name = "add-ssh-key",
	                     .value = "FILE",
	                     .help = "add these SSH public keys, and keep the user's existing keys",
	                     .repeats = true },
	                   { .name = "unset",
	                     .value = "KEY",
	                     .help = "reset one of the user's settings, such as max-jobs, to its default",
	                     .repeats = true },
	                   { .name = "dry-run", .help = "with import: show the plan, and change nothing" },
	                   COD_FLAG_YES, COD_FLAG_JSON),
	.min_words = 1,
	.max_words = INT_MAX,
	.run = run,
};
