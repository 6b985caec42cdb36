#include "firstboot/jobs.h"

#include "cluster/job_tmp.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/json.h"
#include "common/log.h"

#include <glob.h>
#include <signal.h>
#include <sys/mount.h>

#define KILL_TIMEOUT_MS (10 * COD_SECOND)
#define POLL_MS 100
#define ROUNDS_MAX 100

/* Each job step runs under a slurmstepd, as root. */
static bool is_step(const char *pid)
{
	cod_autofree char *path = cod_format("/proc/%s/cmdline", pid), *title = cod_file_text(path);
	struct stat status;
	return title && cod_after(title, "slurmstepd: [") && stat(path, &status) == 0 && status.st_uid == 0;
}

static bool is_child_of(const char *pid, const json_t *parents)
{
	cod_autofree char *path = cod_format("/proc/%s/status", pid), *status = cod_file_text(path);
	const char *line = status ? strstr(status, "\nPPid:") : NULL;
	char parent[16];
	return line && sscanf(line, " PPid: %15s", parent) == 1 && json_object_get(parents, parent);
}

/* Adds to the set @found the steps, and the children of what it holds. Each is sent @signal_number, unless that is 0.
 */
static size_t gather(json_t *found, int signal_number)
{
	cod_cleanup(cod_strings_free) struct cod_strings entries = { 0 };
	cod_folder_list("/proc", &entries);
	size_t before = json_object_size(found);
	for (size_t i = 0; i < entries.count; i++) {
		const char *pid = entries.items[i];
		int64_t number;
		if (cod_parse_integer(pid, 2, INT32_MAX, &number) && !json_object_get(found, pid) &&
		    (is_step(pid) || (json_object_size(found) > 0 && is_child_of(pid, found)))) {
			cod_json_set_integer(found, pid, number);
			kill((pid_t)number, signal_number);
		}
	}
	return json_object_size(found) - before;
}

static void kill_steps(void)
{
	/* They are stopped first, so that none can start another, or be orphaned and so escape. */
	json_auto_t *found = json_object();
	for (int round = 0; round < ROUNDS_MAX && gather(found, SIGSTOP) > 0; round++)
		continue;
	if (json_object_size(found) == 0)
		return;
	cod_log("ending the jobs that ran here, since the head has requeued them");
	const char *pid;
	json_t *number;
	json_object_foreach (found, pid, number)
		kill((pid_t)json_integer_value(number), SIGKILL);
	cod_jobs_await(KILL_TIMEOUT_MS);
}

/* A slurmstepd that is killed leaves its job's, as a mount. Debian's build of Slurm puts the node's name above it. */
static void remove_tmp_folders(void)
{
	cod_cleanup(globfree) glob_t folders = { 0 };
	glob(COD_JOB_TMP_FOLDER "/{*,*/*}", GLOB_BRACE | GLOB_ONLYDIR, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++)
		umount2(folders.gl_pathv[i], MNT_DETACH | UMOUNT_NOFOLLOW);
	struct cod_error err;
	if (!cod_tree_remove(COD_JOB_TMP_FOLDER, &err))
		cod_log("%s", err.message);
}

void cod_jobs_kill(void)
{
	kill_steps();
	remove_tmp_folders();
}

bool cod_jobs_exist(void)
{
	json_auto_t *found = json_object();
	return gather(found, 0) > 0;
}

void cod_jobs_await(int64_t timeout_ms)
{
	for (int64_t deadline = cod_now_ms() + timeout_ms; cod_now_ms() < deadline && cod_jobs_exist();)
		if (!cod_sleep(POLL_MS))
			return;
}
