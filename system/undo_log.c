#include "system/undo_log.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/process.h"
#include "system/setup.h"

#include <libgen.h>

#define FOLDER COD_MACHINE_STATE "/adopted"
#define LOG_PATH FOLDER "/ledger.json"

struct entry {
	char *path;
	struct cod_strings missing; /* the path and its parents as far as they were missing, the innermost first */
};

struct entries {
	struct entry *items;
	size_t count;
};

struct undo_log {
	struct cod_strings running;
	struct entries paths;  /* the copy of each that was there is in FOLDER, under its index */
	struct entries mounts; /* the latest first */
};

static const struct cod_field entry_fields[] = {
	COD_FIELD(struct entry, path, "path", .required = true),
	COD_FIELD(struct entry, missing, "missing", .always = true),
	{ 0 },
};
static const struct cod_schema entry_schema = { .size = sizeof(struct entry), .fields = entry_fields };

static const struct cod_field log_fields[] = {
	COD_FIELD(struct undo_log, running, "running", .always = true),
	COD_LIST(struct undo_log, paths, "paths", &entry_schema, .always = true),
	COD_LIST(struct undo_log, mounts, "mounts", &entry_schema, .always = true),
	{ 0 },
};
static const struct cod_schema undo_log_schema = { .size = sizeof(struct undo_log),
	                                           .fields = log_fields,
	                                           .version = 1 };

COD_DEFINE_CLEAR(undo_log)

bool cod_undo_log_exists(void)
{
	return cod_file_exists(LOG_PATH);
}

static bool load(struct undo_log *ret, struct cod_error *err)
{
	return cod_schema_load(&undo_log_schema, LOG_PATH, ret, err);
}

static bool store(const struct undo_log *log, struct cod_error *err)
{
	return cod_schema_store(&undo_log_schema, log, LOG_PATH, 0600, err);
}

static bool copy(const char *from, const char *to, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("cp", "--archive", "--no-target-directory", from, to),
		                       .timeout_ms = 10 * COD_MINUTE };
	return cod_process_run(&command, NULL, err);
}

static struct entry make_entry(const char *path)
{
	struct entry entry = { .path = cod_copy(path) };
	cod_autofree char *text = cod_copy(path);
	struct stat status;
	for (char *at = text; lstat(at, &status) < 0 && errno == ENOENT; at = dirname(at))
		cod_strings_add(&entry.missing, at);
	return entry;
}

static bool has_entry(const struct entries *entries, const char *path)
{
	cod_each (entry, *entries)
		if (cod_equal(entry->path, path))
			return true;
	return false;
}

bool cod_undo_log_open(const char *const *paths, const struct cod_strings *running, struct cod_error *err)
{
	if (!cod_folder_make(COD_MACHINE_STATE, 0755, err))
		return false;
	if (!cod_tree_remove(FOLDER, err))
		return false;
	if (!cod_folder_make(FOLDER, 0700, err))
		return false;

	cod_auto(undo_log, log);
	cod_strings_extend(&log.running, cod_strings_argv(running));
	for (size_t i = 0; paths[i]; i++) {
		struct entry *entry = cod_list_add(&log.paths);
		*entry = make_entry(paths[i]);

		cod_autofree char *kept = cod_format(FOLDER "/%zu", i);
		if (entry->missing.count == 0 && !copy(paths[i], kept, err))
			return false;
	}

	/* The log counts once it exists, so the copies must reach the disk first. */
	if (!cod_run(err, "sync", "--file-system", FOLDER))
		return false;
	return store(&log, err);
}

bool cod_undo_log_note_new_file(const char *path, struct cod_error *err)
{
	cod_auto(undo_log, log);
	if (!load(&log, err))
		return false;
	if (has_entry(&log.paths, path))
		return true;

	*cod_list_add(&log.paths) = make_entry(path);
	return store(&log, err);
}

static void put_first(struct entries *entries, struct entry entry)
{
	cod_list_add(entries);
	memmove(entries->items + 1, entries->items, (entries->count - 1) * sizeof(entry));
	entries->items[0] = entry;
}

bool cod_undo_log_note_mounts(const struct cod_mounts *mounts, struct cod_error *err)
{
	if (mounts->count == 0)
		return true;

	cod_auto(undo_log, log);
	if (!load(&log, err))
		return false;

	cod_each (mount, *mounts)
		if (!has_entry(&log.mounts, mount->path))
			put_first(&log.mounts, make_entry(mount->path));
	return store(&log, err);
}

static void unmount(const struct entries *entries)
{
	cod_each (entry, *entries) {
		struct cod_mounts one = { .items = &(struct cod_mount){ .path = entry->path }, .count = 1 };
		cod_setup_unmount_others(&one, &(struct cod_mounts){ 0 });
	}
}

static bool put_back(const struct entry *entry, size_t index, struct cod_error *err)
{
	if (!cod_tree_remove(entry->path, err))
		return false;
	if (entry->missing.count > 0)
		return true;

	cod_autofree char *kept = cod_format(FOLDER "/%zu", index);
	return copy(kept, entry->path, err);
}

/* A folder that has been given other files since then stays. */
static void remove_folders(const struct entries *entries)
{
	cod_each (entry, *entries)
		cod_each (folder, entry->missing)
			rmdir(*folder);
}

bool cod_undo_log_restore(struct cod_strings *ret_running, struct cod_error *err)
{
	cod_auto(undo_log, log);
	if (!load(&log, err))
		return false;

	unmount(&log.mounts);
	for (size_t i = 0; i < log.paths.count; i++)
		if (!put_back(&log.paths.items[i], i, err))
			return false;
	remove_folders(&log.paths);
	remove_folders(&log.mounts);

	cod_strings_extend(ret_running, cod_strings_argv(&log.running));
	return cod_run(err, "sync", "--file-system", "/etc", COD_MACHINE_STATE);
}

bool cod_undo_log_close(struct cod_error *err)
{
	if (!cod_tree_remove(LOG_PATH, err))
		return false;
	if (!cod_tree_remove(COD_MACHINE_STATE, err))
		return false;
	return cod_tree_remove(COD_MACHINE_RUN, err);
}
