#include "head/slurm/accounting_users.h"

#include "cluster/defaults.h"
#include "cluster/options.h"
#include "cluster/protocol.h"
#include "common/log.h"
#include "common/map.h"
#include "head/slurm/account_moves.h"
#include "system/host.h"

#include <pwd.h>

/* A user's settings, as sacctmgr names them. Those that are resources go into GrpTRES. */
static const struct limit {
	size_t offset;
	const char *name;
	bool is_resource;
	long long lifted;
} limits[] = {
	{ offsetof(struct cod_user, shares), "Fairshare", false, COD_DEFAULT_SHARES },
	{ offsetof(struct cod_user, max_jobs), "MaxJobs", false, -1 },
	{ offsetof(struct cod_user, max_submit), "MaxSubmitJobs", false, -1 },
	{ offsetof(struct cod_user, max_cpus), "cpu", true, -1 },
	{ offsetof(struct cod_user, max_gpus), "gres/gpu", true, -1 },
};

/* A user who has a change to pass on. */
struct visit {
	const struct cod_user *user;
	struct cod_accounted_user *last;
};

struct following {
	const char *cluster;
	struct cod_associations database;
	struct cod_users users;
	struct {
		struct visit *items;
		size_t count;
	} visits;
};

static void following_free(struct following *self)
{
	cod_associations_free(&self->database);
	cod_users_clear(&self->users);
	free(self->visits.items);
}

/* On an existing machine they are its own, with whatever the spec says of them. */
static void list_users(const struct cod_spec *spec, struct cod_users *ret)
{
	cod_each (user, spec->users)
		if (!spec->derived.head_is_existing || getpwnam(user->name))
			cod_users_add(ret, user);
	if (!spec->derived.head_is_existing)
		return;

	cod_automap struct cod_map in_spec = { 0 };
	cod_map_index(&in_spec, spec->users, name);

	cod_cleanup(cod_named_numbers_free) struct cod_named_numbers own = { 0 };
	cod_host_users(&own);
	cod_each (user, own)
		if (!cod_map_get(&in_spec, user->name) && !cod_equal(user->name, COD_HEAD_USER))
			cod_users_add(ret, &(struct cod_user){ .name = user->name });
}

static struct cod_optional *limit_of(const struct cod_user *user, const struct limit *limit)
{
	return (struct cod_optional *)((const char *)user + limit->offset);
}

/* @member is one of the user's. */
static bool is_restated(const struct visit *visit, const void *member)
{
	cod_each_option (option, cod_user_options)
		if (cod_field_member(&option->field, visit->user) == member)
			return cod_strings_contain(&visit->last->restated, option->flag.name);
	return false;
}

static bool limit_is_due(const struct visit *visit, const struct limit *limit)
{
	const struct cod_optional *before = limit_of(&visit->last->given, limit);
	const struct cod_optional *now = limit_of(visit->user, limit);
	return before->is_set != now->is_set || before->value != now->value || is_restated(visit, now);
}

static bool account_is_due(const struct visit *visit)
{
	bool is_same = cod_equal(cod_slurm_account_of(&visit->last->given), cod_slurm_account_of(visit->user));
	return !is_same || is_restated(visit, &visit->user->accounts);
}

static bool admin_level_is_due(const struct visit *visit)
{
	return visit->last->given.is_admin != visit->user->is_admin || is_restated(visit, &visit->user->is_admin);
}

static bool changes_account(const struct visit *visit)
{
	return !cod_equal(cod_slurm_account_of(&visit->last->given), cod_slurm_account_of(visit->user));
}

static bool is_due(const struct visit *visit)
{
	bool due = visit->last->is_new || visit->last->restated.count > 0 || account_is_due(visit);
	due |= admin_level_is_due(visit);
	for (size_t i = 0; i < COD_COUNT(limits); i++)
		due |= limit_is_due(visit, &limits[i]);
	return due;
}

/* Each user gets an entry in @state first, as that list must not grow once it has been indexed. */
static void list_visits(struct following *self, struct cod_accounting_state *state)
{
	cod_automap struct cod_map known = { 0 };
	cod_map_index(&known, state->users, given.name);
	cod_each (user, self->users)
		if (!cod_map_get(&known, user->name))
			*cod_list_add(&state->users) =
				(struct cod_accounted_user){ .given.name = cod_copy(user->name), .is_new = true };

	cod_automap struct cod_map accounted = { 0 };
	cod_map_index(&accounted, state->users, given.name);
	cod_each (user, self->users) {
		struct visit visit = { user, cod_map_get(&accounted, user->name) };
		if (is_due(&visit))
			*cod_list_add(&self->visits) = visit;
	}
}

/* With @all, also those that the user has and that have not changed. */
static char *due_limits(const struct visit *visit, bool all)
{
	char *text = cod_copy("");
	cod_autofree char *resources = NULL;
	for (const struct limit *limit = limits; limit < limits + COD_COUNT(limits); limit++) {
		const struct cod_optional *number = limit_of(visit->user, limit);
		if (!limit_is_due(visit, limit) && !(all && number->is_set))
			continue;

		long long value = number->is_set ? number->value : limit->lifted;
		cod_autofree char *item = cod_format("%s=%lld", limit->name, value);
		if (limit->is_resource)
			cod_append_item(&resources, ",", item);
		else
			cod_append(&text, ":%s", item);
	}

	if (resources)
		cod_append(&text, ":GrpTRES=%s", resources);
	return text;
}

/* An account that is there may have been given another parent since, so it gets no line. */
static bool add_accounts(const struct following *self, struct cod_error *err)
{
	cod_autostrings struct cod_strings added = { 0 };
	cod_strings_add(&added, "root");

	cod_autofree char *lines = NULL;
	cod_each (visit, self->visits) {
		const char *account = cod_slurm_account_of(visit->user);
		if (cod_strings_contain(&added, account) || cod_associations_have(&self->database, account, NULL))
			continue;

		cod_strings_add(&added, account);
		cod_append(&lines, "Parent - 'root'\nAccount - '%s'\n", account);
	}
	return cod_associations_load(self->cluster, lines, err);
}

static void describe_user(const struct following *self, const struct visit *visit, char **lines)
{
	const char *name = visit->user->name;
	const char *account = cod_slurm_account_of(visit->user);
	bool arrives = changes_account(visit) || !cod_associations_have(&self->database, account, name);
	cod_autofree char *own = due_limits(visit, arrives);
	cod_append(lines, "Parent - '%s'\nUser - '%s'", account, name);
	if (!cod_associations_have(&self->database, NULL, name))
		cod_append(lines, ":DefaultAccount='%s'", account);
	if (admin_level_is_due(visit) || (arrives && visit->user->is_admin))
		cod_append(lines, ":AdminLevel='%s'", visit->user->is_admin ? "Administrator" : "None");
	cod_append(lines, "%s\n", own);

	/* The accounts that the user has left get the same caps, for the jobs that are still there. */
	cod_autofree char *changed = due_limits(visit, false);
	cod_each (closed, visit->last->closed)
		if (*changed && cod_associations_have(&self->database, *closed, name))
			cod_append(lines, "Parent - '%s'\nUser - '%s'%s\n", *closed, name, changed);
}

static bool moves(const struct visit *visit)
{
	return !visit->last->is_new && changes_account(visit);
}

static void remember(const struct visit *visit)
{
	struct cod_accounted_user *last = visit->last;
	cod_strings_free(&last->given.accounts);
	cod_strings_extend(&last->given.accounts, cod_strings_argv(&visit->user->accounts));
	last->given.is_admin = visit->user->is_admin;
	for (size_t i = 0; i < COD_COUNT(limits); i++)
		*limit_of(&last->given, &limits[i]) = *limit_of(visit->user, &limits[i]);
	cod_strings_free(&last->restated);
	last->is_new = false;
}

static bool give_users(struct following *self, struct cod_error *err)
{
	if (!add_accounts(self, err))
		return false;

	cod_autofree char *lines = NULL;
	cod_each (visit, self->visits) {
		const char *account = cod_slurm_account_of(visit->user);
		if (moves(visit) && !cod_slurm_move_begin(self->cluster, &self->database, visit->last, account, err))
			return false;
		describe_user(self, visit, &lines);
	}
	if (!cod_associations_load(self->cluster, lines, err))
		return false;

	cod_each (visit, self->visits) {
		if (account_is_due(visit) && !cod_slurm_move_default(&self->database, visit->user, err))
			return false;
		if (moves(visit))
			cod_slurm_move_scrontab(visit->user->name);
		remember(visit);
	}
	return true;
}

/* They cannot log in, so if slurmdbd still counts a job of theirs as running, this can wait for the next time. */
static void remove_former_user(const struct following *self, const char *name, struct cod_accounting_state *state)
{
	struct cod_error err;
	cod_autofree char *who = cod_format("name=%s", name);
	bool is_there = cod_associations_have(&self->database, NULL, name);
	if (is_there && !cod_sacctmgr(COD_ARGV("delete", "user", "where", who), &err)) {
		cod_log("%s stays in the accounting for now: %s", name, err.message);
		return;
	}

	struct cod_accounted_user *user = cod_accounting_state_find(state, name);
	if (user) {
		cod_accounted_user_clear(user);
		cod_list_remove(&state->users, user);
	}
}

/* A database that has no user but root is a new one, whatever was given to an earlier. */
static bool is_new_database(const struct cod_associations *database)
{
	cod_each (item, *database)
		if (item->user && !cod_equal(item->user, "root"))
			return false;
	return true;
}

static bool add_admin(const struct following *self, const struct cod_spec *spec, struct cod_error *err)
{
	if (spec->derived.head_is_existing || cod_associations_have(&self->database, NULL, COD_ADMIN_USER))
		return true;
	return cod_associations_load(
		self->cluster,
		"Parent - 'root'\nUser - '" COD_ADMIN_USER "':DefaultAccount='root':AdminLevel='Administrator'\n", err);
}

static bool finish_moves(const struct following *self, struct cod_accounting_state *state, struct cod_error *err)
{
	cod_automap struct cod_map current = { 0 };
	cod_map_index(&current, self->users, name);
	cod_each (user, state->users)
		if (cod_map_get(&current, user->given.name) && !cod_slurm_move_finish(&self->database, user, err))
			return false;
	return true;
}

bool cod_accounting_users_follow(const struct cod_spec *spec, struct cod_accounting_state *state, struct cod_error *err)
{
	cod_cleanup(following_free) struct following self = { .cluster = spec->name };
	if (!cod_associations_read(self.cluster, &self.database, err))
		return false;
	if (is_new_database(&self.database))
		cod_schema_clear_list(&cod_accounted_user_schema, &state->users);

	list_users(spec, &self.users);
	list_visits(&self, state);
	if (!give_users(&self, err))
		return false;

	if (!add_admin(&self, spec, err))
		return false;

	/* It is stored before an account is closed, or a run after an interruption would copy that limit to the new
	 * one. */
	if (self.visits.count > 0 && !cod_accounting_state_store(state, err))
		return false;

	cod_each (former, spec->derived.former_users)
		if (!cod_users_find(&spec->users, former->name))
			remove_former_user(&self, former->name, state);

	return finish_moves(&self, state, err);
}
