#include "launcher/ops/import_plan.h"

#include "cluster/defaults.h"
#include "cluster/key_list.h"
#include "common/map.h"
#include "launcher/ops/user_change.h"

/* Users and groups that every image has. The head would refuse these too, but could not name the row. */
#define SYSTEM_NAMES                                                                                                   \
	"daemon|bin|sys|sync|games|man|lp|mail|news|uucp|proxy|www-data|backup|list|irc|sshd|adm|tty|disk|kmem|"       \
	"dialout|fax|voice|cdrom|floppy|tape|sudo|audio|dip|operator|src|shadow|utmp|video|sasl|plugdev|staff|users|"  \
	"nogroup"

const char *const cod_import_action_names[] = {
	[COD_IMPORT_KEEP] = "keep",
	[COD_IMPORT_ADD] = "add",
	[COD_IMPORT_RESTORE] = "restore",
	[COD_IMPORT_CHANGE] = "change",
	NULL,
};

static const struct cod_field step_fields[] = {
	COD_FIELD(struct cod_import_step, row, "row", .always = true),
	COD_ENUM(struct cod_import_step, action, "action", cod_import_action_names, .always = true),
	COD_OBJECT(struct cod_import_step, user, "user", &cod_user_schema),
	COD_FIELD(struct cod_import_step, changes, "changes"),
	{ 0 },
};
static const struct cod_schema step_schema = { .size = sizeof(struct cod_import_step), .fields = step_fields };

static const struct cod_field plan_fields[] = {
	COD_LIST(struct cod_import_plan, steps, "rows", &step_schema, .always = true),
	COD_LIST(struct cod_import_plan, bad_rows, "bad_rows", &cod_bad_row_schema, .always = true),
	COD_FIELD(struct cod_import_plan, ignored_columns, "ignored_columns", .always = true),
	COD_FIELD(struct cod_import_plan, notes, "notes", .always = true),
	COD_FIELD(struct cod_import_plan, in_question, "in_question", .always = true),
	{ 0 },
};
const struct cod_schema cod_import_plan_schema = { .size = sizeof(struct cod_import_plan), .fields = plan_fields };

size_t cod_import_plan_count(const struct cod_import_plan *plan, enum cod_import_action action)
{
	size_t count = 0;
	cod_each (step, plan->steps)
		count += step->action == action;
	return count;
}

struct planning {
	const struct cod_spec *spec;
	const struct cod_user *for_all;
	struct cod_import_plan *plan;
	struct cod_map existing, former;
	struct cod_strings spared; /* from the last day that is for all */
};

static void planning_free(struct planning *self)
{
	cod_map_free(&self->existing);
	cod_map_free(&self->former);
	cod_strings_free(&self->spared);
}

static void add_all(struct cod_strings *list, const struct cod_strings *more)
{
	cod_each (item, *more)
		cod_strings_add_once(list, *item);
}

static bool check_row(const struct cod_spec *spec, const struct cod_user *asked, struct cod_error *err)
{
	if (cod_matches(asked->name, SYSTEM_NAMES))
		return cod_fail_usage(err, "the machines have a user or group %s already; choose another name",
		                      asked->name);
	if (cod_projects_find(&spec->projects, asked->name))
		return cod_fail_usage(err, "the cluster has a project %s; choose another name", asked->name);
	if (asked->accounts.count > 0 && !spec->accounting)
		return cod_fail_usage(err, "account needs a cluster with accounting = yes");

	cod_each (project, asked->projects)
		if (!cod_projects_find(&spec->projects, *project))
			return cod_fail_usage(err, "the cluster has no project %s; add [project %s] to its file",
			                      *project, *project);
	return true;
}

/* "Lovelace, Ada" is "Ada Lovelace", and so is "Ada King Lovelace". */
static bool has_words_of(const char *name, const char *other)
{
	cod_autofree char *lower = cod_lower(cod_copy(name));
	cod_autofree char *other_lower = cod_lower(cod_copy(other));
	cod_autostrings struct cod_strings words = { 0 };
	cod_autostrings struct cod_strings other_words = { 0 };
	cod_strings_split(&words, lower, " ,.");
	cod_strings_split(&other_words, other_lower, " ,.");
	cod_each (word, other_words)
		if (!cod_strings_contain(&words, *word))
			return false;
	return true;
}

/* The address decides where both have one, since names change. */
static bool check_same_person(const struct cod_user *user, const struct cod_user *asked, struct cod_error *err)
{
	const char *advice = "use another username, or if it is the same person, first run: cod user add";
	if (user->email && asked->email) {
		if (strcasecmp(user->email, asked->email) == 0)
			return true;
		return cod_fail_usage(err, "the cluster's user %s has another address, %s; %s %s --email ADDRESS",
		                      user->name, user->email, advice, user->name);
	}

	if (!user->full_name || !asked->full_name)
		return true;
	if (has_words_of(user->full_name, asked->full_name) || has_words_of(asked->full_name, user->full_name))
		return true;
	return cod_fail_usage(err, "the cluster's user %s has another full name; %s %s --full-name NAME", user->name,
	                      advice, user->name);
}

/* A lab member who also takes the class is not to be locked out when the class ends. */
static bool belongs_elsewhere(const struct cod_user *user, const struct cod_user *asked)
{
	if (user->is_admin)
		return true;
	if (user->accounts.count == 0)
		return asked->accounts.count > 0 && !cod_user_is_in_account(asked, COD_DEFAULT_ACCOUNT);

	cod_each (account, user->accounts)
		if (!cod_user_is_in_account(asked, *account))
			return true;
	return false;
}

static void give_last_day(struct planning *self, struct cod_user *user, const struct cod_user *asked)
{
	const char *day = asked->expires ?: self->for_all->expires;
	if (!day || cod_equal(day, user->expires))
		return;

	bool is_extension = user->expires && strcmp(day, user->expires) > 0;
	if (!asked->expires && !is_extension && belongs_elsewhere(user, asked))
		cod_strings_add(&self->spared, user->name);
	else
		cod_set_text(&user->expires, day);
}

/* Nothing is taken away, and the options of a key that the user has are kept. */
static void merge(struct planning *self, struct cod_user *user, const struct cod_user *asked)
{
	give_last_day(self, user, asked);
	if (asked->full_name)
		cod_set_text(&user->full_name, asked->full_name);
	if (!user->email)
		cod_set_text(&user->email, asked->email);

	cod_each (key, asked->ssh_keys)
		if (!cod_keys_find(&user->ssh_keys, *key))
			cod_strings_add(&user->ssh_keys, *key);

	cod_each (account, asked->accounts) {
		if (cod_user_is_in_account(user, *account))
			continue;
		if (user->accounts.count == 0)
			cod_strings_add(&user->accounts, COD_DEFAULT_ACCOUNT);
		cod_strings_add(&user->accounts, *account);
	}
	add_all(&user->projects, &asked->projects);
}

static bool plan_change(struct planning *self, const struct cod_user *existing, const struct cod_user *asked,
                        struct cod_import_step *step, struct cod_error *err)
{
	if (!check_same_person(existing, asked, err))
		return false;

	cod_schema_copy(&cod_user_schema, existing, &step->user);
	merge(self, &step->user, asked);
	cod_each_option (option, cod_user_options)
		if (!cod_field_equal(&option->field, existing, &step->user))
			cod_strings_add(&step->changes, option->flag.name);
	step->action = step->changes.count > 0 ? COD_IMPORT_CHANGE : COD_IMPORT_KEEP;

	bool changes_access =
		cod_strings_contain(&step->changes, "ssh-key") || cod_strings_contain(&step->changes, "expires");
	if (existing->is_admin && (changes_access || cod_strings_contain(&step->changes, "email")))
		return cod_fail_usage(err,
		                      "%s is an admin, whose keys, address and last day no roster changes; delete the "
		                      "row, use another username, or first make that change with 'cod user add %s'",
		                      existing->name, existing->name);
	if (changes_access)
		cod_strings_add(&self->plan->in_question, existing->name);
	return true;
}

static void plan_addition(struct planning *self, const struct cod_user *asked, struct cod_import_step *step)
{
	cod_schema_copy(&cod_user_schema, asked, &step->user);
	if (!asked->expires)
		cod_set_text(&step->user.expires, self->for_all->expires);

	step->action = cod_map_get(&self->former, asked->name) ? COD_IMPORT_RESTORE : COD_IMPORT_ADD;
	if (step->action == COD_IMPORT_RESTORE)
		cod_strings_add(&self->plan->in_question, asked->name);
}

static bool plan_row(struct planning *self, const struct cod_user *in_row, struct cod_import_step *step,
                     struct cod_error *err)
{
	cod_auto(cod_user, asked);
	cod_schema_copy(&cod_user_schema, in_row, &asked);
	add_all(&asked.accounts, &self->for_all->accounts);
	add_all(&asked.projects, &self->for_all->projects);
	if (!check_row(self->spec, &asked, err))
		return false;

	const struct cod_user *existing = cod_map_get(&self->existing, asked.name);
	if (existing)
		return plan_change(self, existing, &asked, step, err);

	plan_addition(self, &asked, step);
	return true;
}

static void note(struct cod_import_plan *plan, const char *sentence, const struct cod_strings *names)
{
	cod_autofree char *text = cod_user_names_text(names);
	if (names->count > 0)
		cod_strings_addf(&plan->notes, "%s: %s.", sentence, text);
}

static void add_notes(const struct planning *self)
{
	cod_autostrings struct cod_strings keyless = { 0 };
	cod_autostrings struct cod_strings locked = { 0 };
	cod_autostrings struct cod_strings uncapped = { 0 };
	cod_each (step, self->plan->steps) {
		if (step->user.ssh_keys.count == 0 && !step->user.uid)
			cod_strings_add(&keyless, step->user.name);
		if (cod_user_is_locked(&step->user))
			cod_strings_add(&locked, step->user.name);

		cod_each (account, step->user.accounts) {
			bool has_section = cod_slurm_accounts_find(&self->spec->accounts, *account) != NULL;
			if (!has_section && !cod_equal(*account, COD_DEFAULT_ACCOUNT) &&
			    uncapped.count < COD_ACCOUNTS_MAX)
				cod_strings_add_once(&uncapped, *account);
		}
	}

	note(self->plan, "These users have no SSH key, and cannot log in until they get one", &keyless);
	note(self->plan, "These users are locked, or their last day has passed", &locked);
	note(self->plan, "These users are admins or in another account too, so the last day for all is not theirs",
	     &self->spared);
	note(self->plan, "These accounts have no section in the cluster file, and so no caps or budget", &uncapped);
}

static int by_row(const void *a, const void *b)
{
	const struct cod_bad_row *first = a;
	const struct cod_bad_row *second = b;
	if (first->row != second->row)
		return first->row < second->row ? -1 : 1;
	return strcmp(first->problem, second->problem);
}

/* The new users come last, because the map points into the list, which moves as it grows. */
static void edit_users(const struct planning *self, struct cod_users *users)
{
	cod_each (step, self->plan->steps) {
		struct cod_user *existing = cod_map_get(&self->existing, step->user.name);
		if (existing) {
			cod_user_clear(existing);
			cod_schema_copy(&cod_user_schema, &step->user, existing);
		}
	}

	cod_each (step, self->plan->steps)
		if (!cod_map_get(&self->existing, step->user.name))
			cod_users_add(users, &step->user);
}

void cod_import_plan_make(const struct cod_user_roster *roster, const struct cod_user *for_all, struct cod_spec *spec,
                          struct cod_import_plan *ret)
{
	cod_strings_extend(&ret->ignored_columns, cod_strings_argv(&roster->ignored_columns));
	cod_strings_extend(&ret->notes, cod_strings_argv(&roster->notes));
	cod_each (bad, roster->bad_rows)
		cod_bad_rows_add(&ret->bad_rows, bad->row, "%s", bad->problem);

	cod_cleanup(planning_free) struct planning self = { .spec = spec, .for_all = for_all, .plan = ret };
	cod_map_index(&self.existing, spec->users, name);
	cod_map_index(&self.former, spec->derived.former_users, name);
	cod_each (entry, roster->users) {
		struct cod_import_step step = { .row = entry->row };
		struct cod_error problem;
		if (plan_row(&self, &entry->user, &step, &problem)) {
			*cod_list_add(&ret->steps) = step;
		} else {
			cod_bad_rows_add(&ret->bad_rows, entry->row, "%s", problem.message);
			cod_schema_clear(&step_schema, &step);
		}
	}

	add_notes(&self);
	if (ret->bad_rows.count > 0)
		qsort(ret->bad_rows.items, ret->bad_rows.count, sizeof(*ret->bad_rows.items), by_row);
	else
		edit_users(&self, &spec->users);
}
