/* What locked users have running outside their jobs. */
#include "common/log.h"
#include "common/process.h"
#include "system/host.h"
#include "system/process_list.h"
#include "system/sessions.h"

#include <signal.h>

/* Each round finds what was forked during the one before. */
#define ROUNDS_MAX 20

/* Those in a user's containers run under other ids. 0 for a process that is no user's. */
static int64_t owner_of(const struct cod_listed_process *process)
{
	int64_t owner = process->uid <= COD_LAST_UID ? process->uid : cod_subordinate_owner(process->uid);
	return owner >= COD_LOWEST_UID && owner <= COD_LAST_UID ? owner : 0;
}

/* Any user can give a process such a name, but not root's uid. */
static bool is_in_job(const struct cod_process_list *all, const struct cod_listed_process *process)
{
	for (size_t depth = 0; process && depth < all->count; depth++) {
		if (process->uid == 0 && cod_matches(process->name, "slurmstepd.*|cod-step"))
			return true;
		process = cod_process_list_parent(all, process);
	}
	return false;
}

/* They are stopped first, so that none escapes by forking. Gives their number. */
static size_t freeze(struct cod_process_list *all, const bool *is_locked)
{
	size_t count = 0;
	cod_process_list_read(all);
	cod_each (process, *all) {
		if (!is_locked[owner_of(process)] || is_in_job(all, process))
			continue;

		kill(process->pid, SIGSTOP);
		process->is_marked = true;
		count++;
	}
	return count;
}

static void log_out(const struct cod_user *user)
{
	cod_log("ending the sessions of %s, who is locked", user->name);
	/* This fails for a user whom logind does not know, and who so has no session to end. */
	if (cod_host_has_systemd())
		cod_run(&(struct cod_error){ 0 }, "loginctl", "terminate-user", user->name);
}

void cod_sessions_end_locked(const struct cod_users *users)
{
	cod_autofree bool *is_locked = cod_new(COD_LAST_UID + 1, sizeof(bool));
	bool has_any = false;
	cod_each (user, *users)
		if (user->uid > 0 && user->uid <= COD_LAST_UID && cod_user_is_locked(user))
			has_any = is_locked[user->uid] = true;
	if (!has_any)
		return;

	cod_cleanup(cod_process_list_free) struct cod_process_list all = { 0 };
	size_t frozen = 0;
	for (int round = 0; round < ROUNDS_MAX; round++) {
		size_t before = frozen;
		frozen = freeze(&all, is_locked);
		if (frozen == before)
			break;
	}

	cod_autofree bool *had_processes = cod_new(COD_LAST_UID + 1, sizeof(bool));
	cod_each (process, all) {
		if (process->is_marked) {
			kill(process->pid, SIGKILL);
			had_processes[owner_of(process)] = true;
		}
	}

	cod_each (user, *users)
		if (user->uid > 0 && user->uid <= COD_LAST_UID && had_processes[user->uid])
			log_out(user);
}
