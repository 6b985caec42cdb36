#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "system/setup.h"

#include <mntent.h>

#define MOUNT_PATIENCE_MS (3 * COD_MINUTE)
#define SERVER_PATIENCE_MS (30 * COD_SECOND)
#define ATTEMPT_TIMEOUT_MS COD_MINUTE
#define FLUSH_TIMEOUT_MS (15 * COD_SECOND)

COD_DEFINE_CLEANUP(FILE *, endmntent)

/* From the table, as touching a mount whose server is away would hang. */
static int count_mounts(const char *path)
{
	cod_cleanup(endmntentp) FILE *table = setmntent("/proc/self/mounts", "re");
	int count = 0;
	for (const struct mntent *entry; table && (entry = getmntent(table));)
		count += cod_equal(entry->mnt_dir, path);
	return count;
}

/* The kernel may name a source otherwise, and a path may have had mounts before; so a mark says how many it had. */
static char *mark_of(const char *path)
{
	char hash[COD_SHA256_HEX];
	cod_sha256(path, strlen(path), hash);
	return cod_format(COD_MACHINE_RUN "/under-%.16s", hash);
}

static bool mount_one(const json_t *mount, int64_t patience_ms, struct cod_error *err)
{
	const char *source = cod_json_text(mount, "source"), *path = cod_json_text(mount, "path");
	struct cod_command command = { .argv = COD_ARGV("mount", "--mkdir", "--types", cod_json_text(mount, "type"),
		                                        "--options", cod_json_text(mount, "options"), "--source",
		                                        source, "--target", path),
		                       .timeout_ms = ATTEMPT_TIMEOUT_MS };
	cod_autofree char *mark = mark_of(path), *marked = cod_file_text(mark);
	cod_autofree char *present = cod_format("%d", count_mounts(path));
	if (!marked && !cod_file_put(mark, present, 0600, err))
		return false;
	struct cod_backoff backoff = { 200, 5 * COD_SECOND };
	for (int64_t deadline = cod_now_ms() + patience_ms;
	     count_mounts(path) <= strtol(marked ?: present, NULL, 10);) {
		if (cod_process_run(&command, NULL, err))
			return true;
		if (cod_now_ms() >= deadline || strstr(err->message, "unknown filesystem type") ||
		    !cod_backoff_sleep(&backoff))
			return cod_fail_within(err, "cannot mount %s on %s", source, path);
	}
	return true;
}

static bool mount_all(const json_t *mounts, int64_t patience_ms, struct cod_error *err)
{
	cod_json_each (mount, mounts)
		if (!mount_one(mount, patience_ms, err))
			return false;
	return true;
}

/* The head exports to a machine only once it has joined, so the first attempts may be refused. */
bool cod_setup_mounts(const json_t *mounts, struct cod_error *err)
{
	return mount_all(mounts, MOUNT_PATIENCE_MS, err);
}

bool cod_setup_mounts_and_hook(struct cod_host *machine, const json_t *mounts, const json_t *hook, int64_t timeout_s,
                               struct cod_error *err)
{
	if (json_array_size(mounts) > 0)
		cod_host_enter(machine, "mounts");
	int64_t patience_ms = machine->is_real ? SERVER_PATIENCE_MS : 0;
	bool mounted = mount_all(mounts, patience_ms, err);
	if (!hook)
		return mounted;
	if (!mounted)
		cod_log("%s; trying again after the hook", err->message);
	if (!cod_setup_hook(machine, hook, timeout_s, err))
		return false;
	if (!mounted)
		cod_host_enter(machine, "mounts");
	return mounted || mount_all(mounts, patience_ms, err);
}

static bool is_to_go(const json_t *mount, const json_t *staying)
{
	const char *path = cod_json_text(mount, "path");
	cod_autofree char *mark = mark_of(path), *marked = cod_file_text(mark);
	bool is_mounted = marked && count_mounts(path) > strtol(marked, NULL, 10);
	return is_mounted && !json_equal(mount, cod_json_find(staying, "path", path));
}

/* A mount onto a folder hides what a job may be using there, just as taking one away does. */
static bool hides_files(const json_t *mount, const json_t *old)
{
	const char *path = cod_json_text(mount, "path");
	if (cod_json_find(old, "path", path))
		return false;

	cod_cleanup(cod_strings_free) struct cod_strings entries = { 0 };
	cod_folder_list(path, &entries);
	return entries.count > 0;
}

bool cod_setup_mounts_disturb_jobs(const json_t *old, const json_t *new)
{
	cod_json_each (mount, old)
		if (is_to_go(mount, new))
			return true;
	cod_json_each (mount, new)
		if (hides_files(mount, old))
			return true;
	return false;
}

void cod_setup_unmount_others(const json_t *old, const json_t *staying)
{
	cod_json_each (mount, old) {
		struct cod_error err;
		if (is_to_go(mount, staying) && !cod_run(&err, "umount", "--lazy", cod_json_text(mount, "path")))
			cod_log("%s", err.message);
	}
}

void cod_setup_flush_mounts(const json_t *mounts)
{
	cod_json_each (mount, mounts) {
		struct cod_error err;
		struct cod_command command = { .argv = COD_ARGV("sync", "--file-system", cod_json_text(mount, "path")),
			                       .timeout_ms = FLUSH_TIMEOUT_MS };
		if (!cod_process_run(&command, NULL, &err))
			cod_log("%s", err.message);
	}
}
