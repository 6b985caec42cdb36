#include "system/sessions.h"

#include "cluster/protocol.h"
#include "cluster/users.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "system/host.h"
#include "system/process_list.h"

#include <signal.h>

#define LINGERING "/var/lib/systemd/linger"
#define PATIENCE_MS (5 * COD_SECOND)

static bool is_theirs(int64_t id, uid_t uid)
{
	int64_t start = cod_subordinate_start(uid);
	return id == uid || (id >= start && id < start + COD_SUBORDINATE_IDS);
}

/* Also finds those in their containers, which run under other ids. */
static size_t kill_each(uid_t uid)
{
	cod_cleanup(cod_process_list_free) struct cod_process_list processes = { 0 };
	cod_process_list_read(&processes);

	size_t count = 0;
	cod_each (process, processes) {
		if (!is_theirs(process->uid, uid))
			continue;
		kill(process->pid, SIGKILL);
		count++;
	}
	return count;
}

/* As the user, one call reaches all their processes at once, so none escapes by forking. */
static bool kill_all_as(void *context)
{
	if (setuid(*(const uid_t *)context) < 0)
		return false;
	kill(-1, SIGKILL);
	return true;
}

void cod_sessions_end(const char *name, uid_t uid)
{
	if (uid < COD_ADMIN_UID || uid > COD_LAST_UID)
		return;

	cod_autofree char *linger = cod_format(LINGERING "/%s", name);
	unlink(linger);
	if (kill_each(uid) == 0)
		return;

	cod_log("ending the processes of %s, who has been removed", name);
	cod_autofree char *number = cod_format("%u", uid);
	struct cod_error err;
	/* This fails for a user whom logind does not know, and who so has no session to end. */
	if (cod_host_has_systemd())
		cod_run(&err, "loginctl", "terminate-user", number);

	struct cod_command all = {
		.argv = COD_ARGV("true"), .prepare = kill_all_as, .context = &uid, .timeout_ms = PATIENCE_MS
	};
	if (!cod_process_run(&all, NULL, &err))
		cod_log("%s", err.message);

	for (int64_t deadline = cod_now_ms() + PATIENCE_MS; kill_each(uid) > 0;) {
		if (cod_now_ms() >= deadline || !cod_sleep(20)) {
			cod_log("some processes of %s have been killed, but have not ended yet", name);
			return;
		}
	}
}
