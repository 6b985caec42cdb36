#include "head/slurm/accounting_users.h"

#include "cluster/protocol.h"
#include "head/slurm/account_members.h"
#include "head/slurm/account_moves.h"
#include "head/slurm/accounting_accounts.h"
#include "head/slurm/closed_accounts.h"
#include "head/slurm/user_limits.h"

struct following {
	const struct cod_spec *spec;
	struct cod_accounting_state *state;
	struct cod_associations database; /* as it was before any change */
	struct cod_account_members members;
	struct cod_map current; /* the members, by name */
	struct cod_map sections, last_sections;
	struct cod_slurm_moves moves;
	struct {
		struct cod_user_change *items;
		size_t count;
	} changes;
};

static void following_free(struct following *self)
{
	cod_associations_free(&self->database);
	cod_users_clear(&self->members.users);
	cod_map_free(&self->current);
	cod_map_free(&self->sections);
	cod_map_free(&self->last_sections);
	cod_slurm_moves_free(&self->moves);
	free(self->changes.items);
}

static void list_accounts(const struct cod_user *user, struct cod_strings *ret)
{
	cod_strings_add_once(ret, cod_user_default_account(user));
	cod_each (account, user->accounts)
		cod_strings_add_once(ret, *account);
}

static bool has_accounts(const struct cod_accounted_user *last)
{
	return !last->is_new && !last->has_left;
}

static bool joins(const struct cod_user_change *change, const char *account)
{
	return !has_accounts(change->last) || !cod_user_is_in_account(&change->last->given, account);
}

static void list_accounts_left(const struct cod_user_change *change, struct cod_strings *ret)
{
	cod_autostrings struct cod_strings before = { 0 };
	if (has_accounts(change->last))
		list_accounts(&change->last->given, &before);
	cod_each (account, before)
		if (!cod_user_is_in_account(change->user, *account))
			cod_strings_add(ret, *account);
}

static bool default_is_due(const struct cod_user_change *change)
{
	if (!has_accounts(change->last) || cod_user_change_restates(change, &change->user->accounts))
		return true;
	return !cod_equal(cod_user_default_account(&change->last->given), cod_user_default_account(change->user));
}

static bool admin_level_is_due(const struct cod_user_change *change)
{
	bool has_changed = change->last->given.is_admin != change->user->is_admin;
	return has_changed || cod_user_change_restates(change, &change->user->is_admin);
}

static bool is_due(const struct cod_user_change *change)
{
	cod_autostrings struct cod_strings left = { 0 };
	list_accounts_left(change, &left);
	if (left.count > 0 || change->last->restated.count > 0 || default_is_due(change) || admin_level_is_due(change))
		return true;

	cod_autostrings struct cod_strings accounts = { 0 };
	list_accounts(change->user, &accounts);
	cod_each (account, accounts)
		if (joins(change, *account))
			return true;

	cod_strings_extend(&accounts, cod_strings_argv(&change->last->closed));
	cod_each (account, accounts) {
		cod_autofree char *limits = cod_user_limits_changed(change, *account);
		if (*limits)
			return true;
	}
	return false;
}

/* Each user gets an entry in the state first, as that list must not grow once it has been indexed. */
static void add_entries(const struct following *self)
{
	cod_automap struct cod_map known = { 0 };
	cod_map_index(&known, self->state->users, given.name);
	cod_each (user, self->members.users)
		if (!cod_map_get(&known, user->name))
			*cod_list_add(&self->state->users) =
				(struct cod_accounted_user){ .given.name = cod_copy(user->name), .is_new = true };
}

static void index_last_sections(struct following *self)
{
	cod_each (account, self->state->accounts)
		cod_map_put(&self->last_sections, account->given.name, &account->given);
}

static void list_changes(struct following *self)
{
	cod_automap struct cod_map accounted = { 0 };
	cod_map_index(&accounted, self->state->users, given.name);
	for (size_t i = 0; i < self->members.users.count; i++) {
		const struct cod_user *user = &self->members.users.items[i];
		struct cod_user_change change = { user, cod_map_get(&accounted, user->name), &self->sections,
			                          &self->last_sections };
		change.last->is_of_directory = i >= self->members.first_of_directory;
		if (is_due(&change))
			*cod_list_add(&self->changes) = change;
	}
}

static bool give_accounts(struct following *self, struct cod_error *err)
{
	cod_autostrings struct cod_strings needed = { 0 };
	cod_each (change, self->changes)
		list_accounts(change->user, &needed);
	if (!cod_accounting_accounts_give(self->spec, &needed, &self->database, self->state, err))
		return false;

	/* That list may have grown, and so moved. */
	index_last_sections(self);
	return true;
}

/* @from is the account that the user brings their limits from, or NULL. */
static void describe_association(struct following *self, const struct cod_user_change *change, const char *account,
                                 const char *from, char **lines)
{
	const struct cod_user *user = change->user;
	if (joins(change, account))
		cod_slurm_moves_join(&self->moves, &self->database, change->last, from, account);

	bool arrives = joins(change, account) || !cod_associations_have(&self->database, account, user->name);
	cod_autofree char *limits =
		arrives ? cod_user_limits_on_arrival(change, account, from) : cod_user_limits_changed(change, account);

	cod_append(lines, "Parent - '%s'\nUser - '%s'", account, user->name);
	if (!cod_associations_have(&self->database, NULL, user->name))
		cod_append(lines, ":DefaultAccount='%s'", cod_user_default_account(user));
	if (admin_level_is_due(change) || (arrives && user->is_admin))
		cod_append(lines, ":AdminLevel='%s'", user->is_admin ? "Administrator" : "None");
	cod_append(lines, "%s\n", limits);
}

/* A user who leaves one account and joins another has moved, and brings their limits along. */
static void describe_user(struct following *self, const struct cod_user_change *change, char **lines)
{
	const char *name = change->user->name;
	cod_autostrings struct cod_strings left = { 0 };
	list_accounts_left(change, &left);
	cod_each (account, left)
		cod_slurm_moves_leave(&self->moves, change->last, *account);

	cod_autostrings struct cod_strings accounts = { 0 };
	list_accounts(change->user, &accounts);
	cod_each (account, accounts)
		describe_association(self, change, *account, cod_strings_argv(&left)[0], lines);
	if (default_is_due(change))
		cod_slurm_moves_choose_default(&self->moves, &self->database, change->user);

	/* The accounts that the user has left get the same caps, for the jobs that are still there. */
	cod_each (closed, change->last->closed) {
		cod_autofree char *limits = cod_user_limits_changed(change, *closed);
		if (*limits && cod_associations_have(&self->database, *closed, name))
			cod_append(lines, "Parent - '%s'\nUser - '%s'%s\n", *closed, name, limits);
	}
}

static void remember(const struct cod_user_change *change)
{
	struct cod_accounted_user *last = change->last;
	cod_strings_free(&last->given.accounts);
	cod_strings_extend(&last->given.accounts, cod_strings_argv(&change->user->accounts));
	last->given.is_admin = change->user->is_admin;
	cod_user_limits_remember(change);
	cod_strings_free(&last->restated);
	last->is_new = false;
	last->has_left = false;
}

static bool give_users(struct following *self, struct cod_error *err)
{
	cod_autofree char *lines = NULL;
	cod_each (change, self->changes)
		describe_user(self, change, &lines);

	if (!cod_slurm_moves_begin(&self->moves, self->spec->name, err))
		return false;
	if (!cod_associations_load(self->spec->name, lines, err))
		return false;
	if (!cod_slurm_moves_settle(&self->moves, err))
		return false;

	cod_each (change, self->changes)
		remember(change);
	return true;
}

static void close_accounts_of_leavers(const struct following *self)
{
	cod_each (user, self->state->users) {
		if (!user->is_of_directory || user->has_left || cod_map_get(&self->current, user->given.name))
			continue;

		list_accounts(&user->given, &user->closed);
		user->has_left = true;
	}
}

static void forget_users(struct cod_accounted_users *users, const struct cod_map *gone)
{
	size_t kept = 0;
	cod_each (user, *users) {
		if (cod_map_get(gone, user->given.name) || (user->has_left && user->closed.count == 0))
			cod_accounted_user_clear(user);
		else
			users->items[kept++] = *user;
	}
	users->count = kept;
}

/* They cannot log in, so if slurmdbd still counts a job of theirs as running, this can wait for the next time. */
static void remove_former_users(const struct following *self)
{
	cod_automap struct cod_map staying = { 0 };
	cod_map_index(&staying, self->spec->users, name);
	cod_each (user, self->state->users)
		if (user->is_of_directory)
			cod_map_put(&staying, user->given.name, user);

	cod_automap struct cod_map gone = { 0 };
	cod_autostrings struct cod_strings names = { 0 };
	cod_each (former, self->spec->derived.former_users) {
		if (cod_map_get(&staying, former->name))
			continue;
		if (cod_associations_have(&self->database, NULL, former->name))
			cod_strings_add(&names, former->name);
		else
			cod_map_put(&gone, former->name, former);
	}

	cod_user_batch_delete(NULL, &names, &gone);
	forget_users(&self->state->users, &gone);
}

/* A database that has no user but root is a new one, whatever was given to an earlier. */
static bool is_new_database(const struct cod_associations *database)
{
	cod_each (item, *database)
		if (item->user && !cod_equal(item->user, "root"))
			return false;
	return true;
}

static bool add_admin(const struct following *self, struct cod_error *err)
{
	if (self->spec->derived.head_is_existing || cod_associations_have(&self->database, NULL, COD_ADMIN_USER))
		return true;
	return cod_associations_load(
		self->spec->name,
		"Parent - 'root'\nUser - '" COD_ADMIN_USER "':DefaultAccount='root':AdminLevel='Administrator'\n", err);
}

static bool give_changes(struct following *self, struct cod_error *err)
{
	cod_account_members_list(self->spec, &self->members);
	cod_map_index(&self->current, self->members.users, name);
	cod_map_index(&self->sections, self->spec->accounts, name);
	index_last_sections(self);
	add_entries(self);
	list_changes(self);

	if (!give_accounts(self, err))
		return false;
	if (!give_users(self, err))
		return false;

	cod_accounting_accounts_remember(self->spec, self->state);
	close_accounts_of_leavers(self);
	return add_admin(self, err);
}

bool cod_accounting_users_follow(const struct cod_spec *spec, struct cod_accounting_state *state, struct cod_error *err)
{
	cod_cleanup(following_free) struct following self = { .spec = spec, .state = state };
	if (!cod_associations_read(spec->name, &self.database, err))
		return false;
	if (is_new_database(&self.database))
		cod_schema_clear_list(&cod_accounted_user_schema, &state->users);

	if (!give_changes(&self, err))
		return false;

	/* It is stored before an account is closed, or a run after an interruption would copy that limit to a new one.
	 */
	if (self.changes.count > 0 && !cod_accounting_state_store(state, err))
		return false;

	remove_former_users(&self);
	if (!cod_closed_accounts_follow(&self.database, &state->users, err))
		return false;

	return cod_accounting_accounts_tidy(spec, state, err);
}
