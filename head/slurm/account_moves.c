#include "head/slurm/account_moves.h"

#include "cluster/defaults.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"

/* Slurm looks at this limit only when a job is submitted. */
#define CLOSED "GrpSubmitJobs=0"
#define REOPENED "GrpSubmitJobs=-1"
#define PATIENCE_MS (10 * COD_MINUTE)

const char *cod_slurm_account_of(const struct cod_user *user)
{
	return cod_user_default_account(user);
}

static bool modify_user(const char *name, const char *account, const char *setting, struct cod_error *err)
{
	cod_autofree char *who = cod_format("name=%s", name);
	cod_autofree char *where = cod_format("account=%s", account);
	return cod_sacctmgr(COD_ARGV("modify", "user", "where", who, where, "set", setting), err);
}

static bool has_setting(const struct cod_associations *database, const char *name, const char *account,
                        const char *setting)
{
	cod_each (item, *database)
		if (cod_equal(item->user, name) && cod_equal(item->account, account) && strstr(item->settings, setting))
			return true;
	return false;
}

/* The limits that the user has in @from go with them, whoever set those. */
static bool copy_associations(const char *cluster, struct cod_associations *database, const char *name,
                              const char *from, const char *to, struct cod_error *err)
{
	cod_autofree char *lines = NULL;
	cod_each (item, *database)
		if (cod_equal(item->user, name) && cod_equal(item->account, from))
			cod_append(&lines, "Parent - '%s'\nUser - '%s'%s\n", to, name, item->settings);
	if (!cod_associations_load(cluster, lines, err))
		return false;

	cod_associations_free(database);
	return cod_associations_read(cluster, database, err);
}

static void forget_closed(struct cod_accounted_user *user, const char *account)
{
	struct cod_strings others = { 0 };
	cod_each (closed, user->closed)
		if (!cod_equal(*closed, account))
			cod_strings_add(&others, *closed);

	cod_strings_free(&user->closed);
	user->closed = others;
}

/* The old account takes jobs until the new one has its limits and is the default, so it is closed only later. */
bool cod_slurm_move_begin(const char *cluster, struct cod_associations *database, struct cod_accounted_user *last,
                          const char *to, struct cod_error *err)
{
	const char *name = last->given.name;
	const char *from = cod_slurm_account_of(&last->given);
	bool returns = cod_strings_contain(&last->closed, to);
	bool reopens = returns && has_setting(database, name, to, ":" CLOSED);
	if (reopens && !modify_user(name, to, REOPENED, err))
		return false;

	bool needs_limits = returns || !cod_associations_have(database, to, name);
	if (needs_limits && !copy_associations(cluster, database, name, from, to, err))
		return false;

	forget_closed(last, to);
	cod_strings_add(&last->closed, from);
	return true;
}

/* `sacctmgr load` does not tell slurmctld of a new default properly. */
bool cod_slurm_move_default(const struct cod_associations *database, const struct cod_user *user, struct cod_error *err)
{
	const char *account = cod_slurm_account_of(user);
	cod_autofree char *as_dumped = cod_format(":DefaultAccount='%s'", account);
	if (!cod_associations_have(database, NULL, user->name) || has_setting(database, user->name, account, as_dumped))
		return true;

	cod_autofree char *who = cod_format("name=%s", user->name);
	cod_autofree char *setting = cod_format("DefaultAccount=%s", account);
	return cod_sacctmgr(COD_ARGV("modify", "user", "where", who, "set", setting), err);
}

/*
 * Slurm lets nobody change the account of a scrontab's job, so the table is submitted again. If that fails, as when it
 * names the old account, the entries stay as they are.
 */
void cod_slurm_move_scrontab(const char *name)
{
	cod_autofree char *table = NULL;
	cod_autoclose int input = -1;
	struct cod_error err;
	struct cod_command list = { .argv = COD_ARGV("scrontab", "-l"), .user = name, .folder = "/" };
	if (!cod_process_run(&list, &table, &err))
		return;

	if (!cod_process_input(table, &input, &err))
		return;

	struct cod_command submit = { .argv = COD_ARGV("scrontab", "-"), .user = name, .folder = "/", .input = input };
	if (!cod_process_run(&submit, NULL, &err))
		cod_log("the scrontab of %s stays in their old account: %s", name, err.message);
}

static bool list_jobs(const char *name, const char *account, const char *states, char **ret_jobs, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%A", "--user", name,
		                                        "--account", account, states) };
	return cod_process_run(&command, ret_jobs, err);
}

/* A job that Slurm does not let go runs in the old account. */
static bool move_waiting_jobs(const char *name, const char *from, const char *to, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	if (!list_jobs(name, from, "--states=PENDING", &jobs, err))
		return false;

	cod_autofree char *commands = NULL;
	for (char *rest = jobs, *job; (job = strsep(&rest, "\n")) && *job;)
		cod_append(&commands, "update JobId=%s Account=%s\n", job, to);
	if (!commands)
		return true;

	cod_autoclose int input = -1;
	if (!cod_process_input(commands, &input, err))
		return false;

	cod_process_run(
		&(struct cod_command){ .argv = COD_ARGV("scontrol"), .input = input, .timeout_ms = PATIENCE_MS }, NULL,
		err);
	return cod_check_interrupt(err);
}

/* Slurm would never start the jobs of an association that is gone, so one that has any only takes no more. */
static bool leave_account(const struct cod_associations *database, const struct cod_user *user, const char *account,
                          bool *ret_gone, struct cod_error *err)
{
	*ret_gone = !cod_associations_have(database, account, user->name);
	if (*ret_gone)
		return true;

	bool is_closed = has_setting(database, user->name, account, ":" CLOSED);
	if (!is_closed && !modify_user(user->name, account, CLOSED, err))
		return false;

	if (!move_waiting_jobs(user->name, account, cod_slurm_account_of(user), err))
		return false;

	cod_autofree char *jobs = NULL;
	if (!list_jobs(user->name, account, NULL, &jobs, err))
		return false;

	/* slurmdbd refuses while it has not heard of the end of a job. The head tries again later. */
	cod_autofree char *who = cod_format("name=%s", user->name);
	cod_autofree char *where = cod_format("account=%s", account);
	if (!*cod_trim(jobs))
		*ret_gone = cod_sacctmgr(COD_ARGV("delete", "user", "where", who, where), err);
	return cod_check_interrupt(err);
}

bool cod_slurm_move_finish(const struct cod_associations *database, struct cod_accounted_user *user,
                           struct cod_error *err)
{
	cod_autostrings struct cod_strings accounts = { 0 };
	cod_strings_extend(&accounts, cod_strings_argv(&user->closed));
	cod_each (account, accounts) {
		bool gone;
		if (!leave_account(database, &user->given, *account, &gone, err))
			return false;
		if (gone)
			forget_closed(user, *account);
	}
	return true;
}
