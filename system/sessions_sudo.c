/* What a former admin is still running under sudo, such as a root shell. */
#include "common/log.h"
#include "system/process_list.h"
#include "system/sessions.h"

#include <signal.h>

/* Each round finds what was forked during the one before. */
#define ROUNDS_MAX 20

static bool is_under_sudo(const struct cod_process_list *all, const struct cod_listed_process *process, uid_t uid)
{
	const struct cod_listed_process *parent = cod_process_list_parent(all, process);
	if (parent && parent->is_marked)
		return true;

	/* Some releases of sudo give up the caller's uid, which then shows only in the parent. */
	return cod_equal(process->name, "sudo") && (process->uid == uid || (parent && parent->uid == uid));
}

/* Stops those that it finds, so that none is orphaned and so lost from sight. Gives their number. */
static size_t freeze(struct cod_process_list *all, uid_t uid)
{
	size_t count = 0;
	for (bool has_found_more = true; has_found_more;) {
		has_found_more = false;
		cod_each (process, *all) {
			if (process->is_marked || process->pid == getpid() || !is_under_sudo(all, process, uid))
				continue;

			kill(process->pid, SIGSTOP);
			process->is_marked = true;
			has_found_more = true;
			count++;
		}
	}
	return count;
}

void cod_sessions_end_sudo(const char *name, uid_t uid)
{
	cod_cleanup(cod_process_list_free) struct cod_process_list all = { 0 };
	size_t frozen = 0;
	for (int round = 0; round < ROUNDS_MAX; round++) {
		cod_process_list_read(&all);

		size_t before = frozen;
		frozen = freeze(&all, uid);
		if (frozen == before)
			break;
	}

	if (frozen > 0)
		cod_log("ending what %s, who is no longer an admin, runs under sudo", name);
	cod_each (process, all)
		if (process->is_marked)
			kill(process->pid, SIGKILL);
}
