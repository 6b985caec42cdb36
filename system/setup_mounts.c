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

/* It reads the mount table, as touching a mount whose server is away would hang. */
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

static void note_unknown_type(const char *line, void *context)
{
	bool *is_type_unknown = context;
	if (strstr(line, "unknown filesystem type"))
		*is_type_unknown = true;
}

static bool mount_one(const struct cod_mount *mount, int64_t patience_ms, struct cod_error *err)
{
	cod_autofree char *mark = mark_of(mount->path);
	cod_autofree char *marked = cod_file_text(mark);
	if (!marked) {
		marked = cod_format("%d", count_mounts(mount->path));
		if (!cod_file_put(mark, marked, 0600, err))
			return false;
	}

	bool is_type_unknown = false;
	struct cod_command command = {
		.argv = COD_ARGV("mount", "--mkdir", "--types", mount->type, "--options", mount->options ?: "",
		                 "--source", mount->source, "--target", mount->path),
		.on_line = note_unknown_type,
		.context = &is_type_unknown,
		.timeout_ms = ATTEMPT_TIMEOUT_MS,
	};
	struct cod_backoff backoff = { 200, 5 * COD_SECOND };
	int64_t deadline = cod_now_ms() + patience_ms;
	while (count_mounts(mount->path) <= strtol(marked, NULL, 10)) {
		if (cod_process_run(&command, NULL, err))
			return true;
		if (is_type_unknown || cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_fail_within(err, "cannot mount %s on %s", mount->source, mount->path);
	}
	return true;
}

static bool mount_all(const struct cod_mounts *mounts, int64_t patience_ms, struct cod_error *err)
{
	cod_each (mount, *mounts)
		if (!mount_one(mount, patience_ms, err))
			return false;
	return true;
}

/* The head exports to a machine only once it has joined, so the first attempts may be refused. */
bool cod_setup_shared_folders(const struct cod_mounts *folders, struct cod_error *err)
{
	return mount_all(folders, MOUNT_PATIENCE_MS, err);
}

bool cod_setup_mounts(const struct cod_host *host, const struct cod_mounts *mounts, struct cod_error *err)
{
	return mount_all(mounts, host->kind == COD_MACHINE_CONTAINER ? 0 : SERVER_PATIENCE_MS, err);
}

bool cod_setup_mounts_before_hook(const struct cod_host *host, const struct cod_mounts *mounts,
                                  const struct cod_embedded_file *hook, bool *ret_try_again, struct cod_error *err)
{
	*ret_try_again = false;
	if (cod_setup_mounts(host, mounts, err))
		return true;
	if (!hook)
		return false;

	cod_log("%s; trying again after the hook", err->message);
	*ret_try_again = true;
	return true;
}

bool cod_setup_mounts_and_hook(const struct cod_host *host, const struct cod_mounts *mounts,
                               const struct cod_embedded_file *hook, int64_t timeout_s, struct cod_error *err)
{
	bool try_again;
	if (!cod_setup_mounts_before_hook(host, mounts, hook, &try_again, err))
		return false;
	if (!cod_setup_hook(host, hook, timeout_s, err))
		return false;

	if (!try_again)
		return true;
	return cod_setup_mounts(host, mounts, err);
}

static bool is_to_go(const struct cod_mount *mount, const struct cod_mounts *staying)
{
	cod_autofree char *mark = mark_of(mount->path);
	cod_autofree char *marked = cod_file_text(mark);
	if (!marked || count_mounts(mount->path) <= strtol(marked, NULL, 10))
		return false;

	const struct cod_mount *successor = cod_mounts_find(staying, mount->path);
	return !successor || !cod_schema_equal(&cod_mount_schema, mount, successor);
}

/* A mount onto a folder hides what a job may be using there, just as taking one away does. */
static bool hides_files(const struct cod_mount *mount, const struct cod_mounts *old)
{
	if (cod_mounts_find(old, mount->path))
		return false;

	cod_autostrings struct cod_strings entries = { 0 };
	cod_folder_list(mount->path, &entries);
	return entries.count > 0;
}

bool cod_setup_mounts_disturb_jobs(const struct cod_mounts *old, const struct cod_mounts *new)
{
	cod_each (mount, *old)
		if (is_to_go(mount, new))
			return true;

	cod_each (mount, *new)
		if (hides_files(mount, old))
			return true;
	return false;
}

void cod_setup_unmount_others(const struct cod_mounts *old, const struct cod_mounts *staying)
{
	cod_each (mount, *old) {
		struct cod_error err;
		if (is_to_go(mount, staying) && !cod_run(&err, "umount", "--lazy", mount->path))
			cod_log("%s", err.message);
	}
}

void cod_setup_flush_mounts(const struct cod_mounts *mounts)
{
	cod_each (mount, *mounts) {
		struct cod_error err;
		struct cod_command command = { .argv = COD_ARGV("sync", "--file-system", mount->path),
			                       .timeout_ms = FLUSH_TIMEOUT_MS };
		if (!cod_process_run(&command, NULL, &err))
			cod_log("%s", err.message);
	}
}
