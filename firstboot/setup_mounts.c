#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "firstboot/setup.h"

#include <mntent.h>

#define MOUNT_PATIENCE_MS (3 * COD_MINUTE)
#define ATTEMPT_TIMEOUT_MS COD_MINUTE
#define FLUSH_TIMEOUT_MS (15 * COD_SECOND)

COD_DEFINE_CLEANUP(FILE *, endmntent)

/* From the table, as touching a mount whose server is away would hang. */
static bool is_mounted(const char *source, const char *path)
{
	cod_cleanup(endmntentp) FILE *table = setmntent("/proc/self/mounts", "re");
	for (const struct mntent *entry; table && (entry = getmntent(table));)
		if (cod_equal(entry->mnt_dir, path) && cod_equal(entry->mnt_fsname, source))
			return true;
	return false;
}

/* The head exports to a machine only once it has joined, so the first attempts may be refused. */
static bool mount_one(const json_t *mount, struct cod_error *err)
{
	const char *source = cod_json_text(mount, "source"), *path = cod_json_text(mount, "path");
	struct cod_command command = { .argv = COD_ARGV("mount", "--mkdir", "--types", cod_json_text(mount, "type"),
		                                        "--options", cod_json_text(mount, "options"), "--source",
		                                        source, "--target", path),
		                       .timeout_ms = ATTEMPT_TIMEOUT_MS };
	struct cod_backoff backoff = { 200, 5 * COD_SECOND };
	for (int64_t deadline = cod_now_ms() + MOUNT_PATIENCE_MS; !is_mounted(source, path);) {
		if (cod_process_run(&command, NULL, err))
			return true;
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_fail_within(err, "cannot mount %s on %s", source, path);
	}
	return true;
}

bool cod_setup_mounts(const json_t *mounts, struct cod_error *err)
{
	cod_json_each (mount, mounts)
		if (!mount_one(mount, err))
			return false;
	return true;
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
