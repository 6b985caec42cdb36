#include "head/slurm/closed_accounts.h"

#include "common/clock.h"
#include "common/process.h"
#include "head/slurm/user_batches.h"

#define PATIENCE_MS (10 * COD_MINUTE)

struct closing {
	const struct cod_associations *database;
	const struct cod_accounted_users *users;
	struct cod_map by_name; /* the users who have a closed account */
};

/* What the queue holds in the closed accounts. */
struct survey {
	struct cod_map in_use; /* a set of key_of() */
	char *commands;        /* for scontrol, which move the waiting jobs out */
};

static void closing_free(struct closing *self)
{
	cod_map_free(&self->by_name);
}

static void survey_free(struct survey *survey)
{
	cod_map_free(&survey->in_use);
	free(survey->commands);
}

static char *key_of(const char *account, const char *name)
{
	return cod_format("%s %s", account, name);
}

static void forget_absent(const struct cod_associations *database, struct cod_accounted_user *user)
{
	cod_autostrings struct cod_strings accounts = { 0 };
	cod_strings_extend(&accounts, cod_strings_argv(&user->closed));
	cod_each (account, accounts)
		if (!cod_associations_have(database, *account, user->given.name))
			cod_strings_remove(&user->closed, *account);
}

static bool close_all(const struct closing *self, struct cod_error *err)
{
	cod_cleanup(cod_user_batches_free) struct cod_user_batches open = { 0 };
	cod_each (user, *self->users) {
		const char *name = user->given.name;
		cod_each (account, user->closed)
			if (!cod_associations_have_setting(self->database, *account, name, ":" COD_ACCOUNT_CLOSED))
				cod_user_batches_add(&open, *account, name);
	}
	return cod_user_batches_modify(&open, COD_ACCOUNT_CLOSED, err);
}

static bool look(const struct closing *self, struct survey *ret, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	struct cod_command squeue = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%A %u %T %a") };
	if (!cod_process_run(&squeue, &jobs, err))
		return false;

	for (char *rest = jobs, *account; (account = strsep(&rest, "\n"));) {
		const char *id = strsep(&account, " ");
		const char *name = strsep(&account, " ");
		const char *state = strsep(&account, " ");
		const struct cod_accounted_user *user = cod_map_get(&self->by_name, name);
		if (!account || !user || !cod_strings_contain(&user->closed, account))
			continue;

		cod_autofree char *key = key_of(account, name);
		cod_map_put(&ret->in_use, key, user);
		if (cod_equal(state, "PENDING") && !user->has_left)
			cod_append(&ret->commands, "update JobId=%s Account=%s\n", id,
			           cod_user_default_account(&user->given));
	}
	return true;
}

/* A job that Slurm does not let go runs in the old account. */
static bool move_waiting_jobs(const struct closing *self, struct cod_error *err)
{
	cod_cleanup(survey_free) struct survey survey = { 0 };
	if (!look(self, &survey, err))
		return false;
	if (!survey.commands)
		return true;

	cod_autoclose int input = -1;
	if (!cod_process_input(survey.commands, &input, err))
		return false;

	struct cod_command scontrol = { .argv = COD_ARGV("scontrol"), .input = input, .timeout_ms = PATIENCE_MS };
	cod_process_run(&scontrol, NULL, err);
	return cod_check_interrupt(err);
}

static bool is_in_use(const struct survey *survey, const char *account, const char *name)
{
	cod_autofree char *key = key_of(account, name);
	return cod_map_get(&survey->in_use, key);
}

static bool has_jobs(const struct survey *survey, const struct cod_accounted_user *user)
{
	cod_each (account, user->closed)
		if (is_in_use(survey, *account, user->given.name))
			return true;
	return false;
}

/* With no @account, it is out of all. */
static void take_out(const struct closing *self, const char *account, const struct cod_strings *names)
{
	cod_automap struct cod_map gone = { 0 };
	cod_user_batch_delete(account, names, &gone);
	cod_each (name, *names) {
		struct cod_accounted_user *user = cod_map_get(&self->by_name, *name);
		if (!cod_map_get(&gone, *name))
			continue;

		if (account)
			cod_strings_remove(&user->closed, account);
		else
			cod_strings_free(&user->closed);
	}
}

/* Slurm takes nobody out of their default account while they have another, so who leaves all of them goes whole. */
static bool take_out_the_idle(const struct closing *self, struct cod_error *err)
{
	cod_cleanup(survey_free) struct survey survey = { 0 };
	if (!look(self, &survey, err))
		return false;

	cod_cleanup(cod_user_batches_free) struct cod_user_batches leaving = { 0 };
	cod_autostrings struct cod_strings leaving_all = { 0 };
	cod_each (user, *self->users) {
		if (user->has_left && user->closed.count > 0 && !has_jobs(&survey, user))
			cod_strings_add(&leaving_all, user->given.name);
		cod_each (account, user->closed)
			if (!user->has_left && !is_in_use(&survey, *account, user->given.name))
				cod_user_batches_add(&leaving, *account, user->given.name);
	}

	cod_each (batch, leaving)
		take_out(self, batch->account, &batch->names);
	take_out(self, NULL, &leaving_all);
	return cod_check_interrupt(err);
}

bool cod_closed_accounts_follow(const struct cod_associations *database, const struct cod_accounted_users *users,
                                struct cod_error *err)
{
	cod_cleanup(closing_free) struct closing self = { .database = database, .users = users };
	cod_each (user, *users) {
		forget_absent(database, user);
		if (user->closed.count > 0)
			cod_map_put(&self.by_name, user->given.name, user);
	}
	if (self.by_name.count == 0)
		return true;

	if (!close_all(&self, err))
		return false;
	if (!move_waiting_jobs(&self, err))
		return false;

	return take_out_the_idle(&self, err);
}
