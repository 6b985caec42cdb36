#include "firstboot/jobs.h"

#include "cluster/job_tmp.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/map.h"

#include <glob.h>
#include <signal.h>
#include <sys/mount.h>

#define KILL_TIMEOUT_MS (10 * COD_SECOND)
#define POLL_MS 100
#define ROUNDS_MAX 100

struct processes {
	struct cod_strings pids;
	struct cod_map set; /* of the same */
};

static void processes_free(struct processes *processes)
{
	cod_strings_free(&processes->pids);
	cod_map_free(&processes->set);
}

/* Each job step runs under a slurmstepd, as root. */
static bool is_step(const char *pid)
{
	cod_autofree char *path = cod_format("/proc/%s/cmdline", pid);
	cod_autofree char *title = cod_file_text(path);
	if (!title || !cod_after(title, "slurmstepd: ["))
		return false;

	struct stat status;
	return stat(path, &status) == 0 && status.st_uid == 0;
}

static bool is_child_of(const char *pid, const struct processes *parents)
{
	if (parents->pids.count == 0)
		return false;

	cod_autofree char *path = cod_format("/proc/%s/status", pid);
	cod_autofree char *status = cod_file_text(path);
	const char *line = status ? strstr(status, "\nPPid:") : NULL;
	char parent[16];
	if (!line || sscanf(line, " PPid: %15s", parent) != 1)
		return false;
	return cod_map_get(&parents->set, parent) != NULL;
}

/* Adds to @found the steps, and the children of what it holds, and counts them. Each is sent @signal_number, unless 0.
 */
static size_t gather(struct processes *found, int signal_number)
{
	cod_autostrings struct cod_strings entries = { 0 };
	cod_folder_list("/proc", &entries);

	size_t before = found->pids.count;
	cod_each (pid, entries) {
		int64_t number;
		if (!cod_parse_integer(*pid, 2, INT32_MAX, &number) || cod_map_get(&found->set, *pid))
			continue;
		if (!is_step(*pid) && !is_child_of(*pid, found))
			continue;

		cod_strings_add(&found->pids, *pid);
		cod_map_put(&found->set, *pid, found);
		kill((pid_t)number, signal_number);
	}
	return found->pids.count - before;
}

static void kill_steps(void)
{
	/* They are stopped first, so that none can start another, or be orphaned and so escape. */
	cod_cleanup(processes_free) struct processes found = { 0 };
	for (int round = 0; round < ROUNDS_MAX; round++)
		if (gather(&found, SIGSTOP) == 0)
			break;
	if (found.pids.count == 0)
		return;

	cod_log("ending the jobs that ran here, since the head has requeued them");
	cod_each (pid, found.pids)
		kill((pid_t)strtol(*pid, NULL, 10), SIGKILL);
	cod_jobs_await(KILL_TIMEOUT_MS);
}

/*
 * A slurmstepd that is killed leaves its job's /tmp behind, as a mount. With Debian's build of Slurm it lies one level
 * deeper, under the node's name.
 */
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
	cod_cleanup(processes_free) struct processes found = { 0 };
	return gather(&found, 0) > 0;
}

void cod_jobs_await(int64_t timeout_ms)
{
	for (int64_t deadline = cod_now_ms() + timeout_ms; cod_now_ms() < deadline && cod_jobs_exist();)
		if (!cod_sleep(POLL_MS))
			return;
}
