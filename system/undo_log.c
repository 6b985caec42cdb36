#include "system/undo_log.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/process.h"
#include "system/setup.h"

#include <libgen.h>

#define FOLDER COD_MACHINE_STATE "/adopted"
#define LEDGER_PATH FOLDER "/ledger.json"
#define LEDGER_VERSION 1

bool cod_undo_log_exists(void)
{
	return cod_file_exists(LEDGER_PATH);
}

static bool copy(const char *from, const char *to, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("cp", "--archive", "--no-target-directory", from, to),
		                       .timeout_ms = 10 * COD_MINUTE };
	return cod_process_run(&command, NULL, err);
}

/* @path and its parents as far as they are missing, the innermost first. */
static json_t *missing_folders(const char *path)
{
	json_t *missing = json_array();
	cod_autofree char *text = cod_copy(path);
	struct stat status;
	for (char *at = text; lstat(at, &status) < 0 && errno == ENOENT; at = dirname(at))
		json_array_append_new(missing, json_string(at));
	return missing;
}

/* One that has been given other files since stays. */
static void remove_folders(const json_t *entries)
{
	cod_json_each (entry, entries)
		cod_json_each (folder, json_object_get(entry, "missing"))
			rmdir(json_string_value(folder));
}

bool cod_undo_log_open(const char *const *paths, const json_t *running, struct cod_error *err)
{
	json_auto_t *ledger =
		json_pack("{s:i, s:O, s:[], s:[]}", "version", LEDGER_VERSION, "running", running, "paths", "mounts");
	if (!cod_folder_make(COD_MACHINE_STATE, 0755, err) || !cod_tree_remove(FOLDER, err) ||
	    !cod_folder_make(FOLDER, 0700, err))
		return false;
	for (size_t i = 0; paths[i]; i++) {
		json_t *missing = missing_folders(paths[i]);
		cod_autofree char *kept = cod_format(FOLDER "/%zu", i);
		json_array_append_new(json_object_get(ledger, "paths"),
		                      json_pack("{s:s, s:o}", "path", paths[i], "missing", missing));
		if (json_array_size(missing) == 0 && !copy(paths[i], kept, err))
			return false;
	}
	/* The ledger counts once it exists, so the copies are on the disk before. */
	return cod_run(err, "sync", "--file-system", FOLDER) && cod_json_store(LEDGER_PATH, ledger, 0600, err);
}

bool cod_undo_log_note_new_file(const char *path, struct cod_error *err)
{
	json_auto_t *ledger = NULL;
	if (!cod_json_load(LEDGER_PATH, LEDGER_VERSION, &ledger, err))
		return false;
	json_t *paths = json_object_get(ledger, "paths");
	if (cod_json_find(paths, "path", path))
		return true;
	json_array_append_new(paths, json_pack("{s:s, s:o}", "path", path, "missing", missing_folders(path)));
	return cod_json_store(LEDGER_PATH, ledger, 0600, err);
}

bool cod_undo_log_note_mounts(const json_t *mounts, struct cod_error *err)
{
	json_auto_t *ledger = NULL;
	if (json_array_size(mounts) == 0)
		return true;
	if (!cod_json_load(LEDGER_PATH, LEDGER_VERSION, &ledger, err))
		return false;
	json_t *noted = json_object_get(ledger, "mounts");
	cod_json_each (mount, mounts) {
		const char *path = cod_json_text(mount, "path");
		if (!cod_json_find(noted, "path", path))
			json_array_insert_new(noted, 0,
			                      json_pack("{s:s, s:o}", "path", path, "missing", missing_folders(path)));
	}
	return cod_json_store(LEDGER_PATH, ledger, 0600, err);
}

bool cod_undo_log_restore(json_t **ret_running, struct cod_error *err)
{
	json_auto_t *ledger = NULL;
	if (!cod_json_load(LEDGER_PATH, LEDGER_VERSION, &ledger, err))
		return false;
	cod_setup_unmount_others(json_object_get(ledger, "mounts"), NULL);
	cod_json_each (entry, json_object_get(ledger, "paths")) {
		const char *path = cod_json_text(entry, "path");
		cod_autofree char *kept = cod_format(FOLDER "/%zu", entry_index);
		if (!cod_tree_remove(path, err) ||
		    (json_array_size(json_object_get(entry, "missing")) == 0 && !copy(kept, path, err)))
			return false;
	}
	remove_folders(json_object_get(ledger, "paths"));
	remove_folders(json_object_get(ledger, "mounts"));
	*ret_running = json_incref(json_object_get(ledger, "running"));
	return cod_run(err, "sync", "--file-system", "/etc", COD_MACHINE_STATE);
}

bool cod_undo_log_close(struct cod_error *err)
{
	return cod_tree_remove(LEDGER_PATH, err) && cod_tree_remove(COD_MACHINE_STATE, err) &&
	       cod_tree_remove(COD_MACHINE_RUN, err);
}
