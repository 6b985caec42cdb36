#include "head/slurm/account_moves.h"

#include "common/log.h"
#include "common/process.h"
#include "head/slurm/closed_accounts.h"

void cod_slurm_moves_free(struct cod_slurm_moves *moves)
{
	cod_user_batches_free(&moves->reopened);
	cod_user_batches_free(&moves->defaults);
	free(cod_take(moves->copies));
	cod_strings_free(&moves->leavers);
}

/* The limits go with the user whoever has set them, and so do any associations for single partitions. */
void cod_slurm_moves_join(struct cod_slurm_moves *moves, const struct cod_associations *database,
                          struct cod_accounted_user *user, const char *from, const char *to)
{
	const char *name = user->given.name;
	bool returns = cod_strings_contain(&user->closed, to);
	if (returns && cod_associations_have_setting(database, to, name, ":" COD_ACCOUNT_CLOSED))
		cod_user_batches_add(&moves->reopened, to, name);
	cod_strings_remove(&user->closed, to);

	if (!from || (!returns && cod_associations_have(database, to, name)))
		return;
	for (const struct cod_association *item = cod_associations_find(database, from, name); item; item = item->next)
		cod_append(&moves->copies, "Parent - '%s'\nUser - '%s'%s\n", to, name, item->settings);
}

/* The old account takes jobs until the new one has its limits and is the default, so Slurm closes it only later. */
void cod_slurm_moves_leave(struct cod_slurm_moves *moves, struct cod_accounted_user *user, const char *account)
{
	cod_strings_add_once(&user->closed, account);
	cod_strings_add(&moves->leavers, user->given.name);
}

/* `sacctmgr load` does not tell slurmctld of a new default properly. */
void cod_slurm_moves_choose_default(struct cod_slurm_moves *moves, const struct cod_associations *database,
                                    const struct cod_user *user)
{
	const char *account = cod_user_default_account(user);
	cod_autofree char *as_dumped = cod_format(":DefaultAccount='%s'", account);
	if (!cod_associations_have(database, NULL, user->name))
		return;

	if (!cod_associations_have_setting(database, account, user->name, as_dumped))
		cod_user_batches_add(&moves->defaults, account, user->name);
}

bool cod_slurm_moves_begin(const struct cod_slurm_moves *moves, const char *cluster, struct cod_error *err)
{
	if (!cod_user_batches_modify(&moves->reopened, COD_ACCOUNT_REOPENED, err))
		return false;
	return cod_associations_load(cluster, moves->copies, err);
}

/*
 * Slurm lets nobody change the account of a scrontab's job, so the table is submitted again. If that fails, as when it
 * names the old account, the entries stay as they are.
 */
static void move_scrontab(const char *name)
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

/* A scrontab's entries are jobs, so only a user who has a job in the queue can have any. */
static void move_scrontabs(const struct cod_strings *names)
{
	cod_autofree char *owners = NULL;
	struct cod_error err;
	struct cod_command squeue = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%u") };
	if (!cod_process_run(&squeue, &owners, &err)) {
		cod_log("any scrontabs stay in their users' old accounts: %s", err.message);
		return;
	}

	cod_automap struct cod_map due = { 0 };
	cod_map_put_strings(&due, names);
	for (char *rest = owners, *name; (name = strsep(&rest, "\n"));) {
		if (!cod_map_get(&due, name))
			continue;
		cod_map_put(&due, name, NULL);
		move_scrontab(name);
	}
}

bool cod_slurm_moves_settle(const struct cod_slurm_moves *moves, struct cod_error *err)
{
	if (!cod_user_batches_set_default(&moves->defaults, err))
		return false;

	if (moves->leavers.count > 0)
		move_scrontabs(&moves->leavers);
	return true;
}
