#include "head/node_logs.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/map.h"
#include "head/slurm/store.h"

/* The last of the disk is left to Slurm's state and the roster. */
#define FREE_SPACE_MIN (64 * (int64_t)COD_MIB)
#define KEY_SIZE 32

/* A file is called NAME.KEY. The key stands for the instance id, which may be too long for that. */
struct log_file {
	const char *name;
	int64_t time_ns;
};

struct log_files {
	struct log_file *items;
	size_t count;
};

bool cod_node_logs_prepare(struct cod_error *err)
{
	if (!cod_folder_make(COD_NODE_LOGS_FOLDER, 0700, err))
		return false;
	return cod_slurm_give_path(COD_NODE_LOGS_FOLDER, err);
}

static char *key_of(const char *instance)
{
	char hash[COD_SHA256_HEX];
	cod_sha256(instance, strlen(instance), hash);
	return cod_format(".%.*s", KEY_SIZE, hash);
}

void cod_node_logs_store(const char *folder, const struct cod_member *member, char *text)
{
	if (!text || !*cod_printable(text) || cod_path_free_space(folder) < FREE_SPACE_MIN)
		return;

	cod_autofree char *time = cod_time_text(cod_wall_clock_ms() / COD_SECOND);
	struct cod_node_log log = {
		.name = (char *)member->name, .instance = (char *)member->instance, .time = time, .text = text
	};
	cod_autofree char *document = cod_schema_dump(&cod_node_log_schema, &log);
	cod_autofree char *key = key_of(member->instance);
	cod_autofree char *path = cod_format("%s/%s%s", folder, member->name, key);
	cod_file_put(path, document, 0600, &(struct cod_error){ 0 });
}

static void add_file(struct log_files *files, const char *folder, const char *name)
{
	cod_autofree char *path = cod_format("%s/%s", folder, name);
	struct stat status;
	if (stat(path, &status) == 0)
		*cod_list_add(files) =
			(struct log_file){ name, status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec };
}

static int newest_first(const void *a, const void *b)
{
	const struct log_file *first = a;
	const struct log_file *second = b;
	return (first->time_ns < second->time_ns) - (first->time_ns > second->time_ns);
}

static void sort_files(struct log_files *files)
{
	if (files->count > 0)
		qsort(files->items, files->count, sizeof(*files->items), newest_first);
}

static void log_files_free(struct log_files *files)
{
	free(files->items);
}

void cod_node_logs_prune(const char *folder, const struct cod_members *members, size_t kept)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(folder, &names);
	if (names.count <= kept)
		return;

	cod_automap struct cod_map live = { 0 };
	cod_each (member, *members) {
		cod_autofree char *key = key_of(member->instance);
		cod_map_put(&live, key, member);
	}

	cod_cleanup(log_files_free) struct log_files gone = { 0 };
	cod_each (name, names)
		if (!cod_map_get(&live, strrchr(*name, '.')))
			add_file(&gone, folder, *name);

	sort_files(&gone);
	for (size_t i = kept; i < gone.count; i++) {
		cod_autofree char *path = cod_format("%s/%s", folder, gone.items[i].name);
		unlink(path);
	}
}

bool cod_node_logs_find(const char *folder, const struct cod_node_log_request *request, struct cod_node_log *ret,
                        struct cod_error *err)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(folder, &names);

	cod_autofree char *wanted = key_of(request->node);
	cod_autofree char *unwanted = key_of(request->except ?: "");
	cod_cleanup(log_files_free) struct log_files found = { 0 };
	cod_each (name, names) {
		const char *key = strrchr(*name, '.');
		bool is_meant = cod_after(*name, request->node) == key || cod_equal(key, wanted);
		if (key && is_meant && !cod_equal(key, unwanted))
			add_file(&found, folder, *name);
	}

	/* One that a power cut has left empty is passed over. */
	sort_files(&found);
	cod_each (file, found) {
		cod_autofree char *path = cod_format("%s/%s", folder, file->name);
		if (cod_schema_load(&cod_node_log_schema, path, ret, err))
			return true;
	}
	return cod_fail(err, COD_ERROR_NOT_FOUND, "the head has kept no log of %s '%.80s'",
	                request->except ? "an earlier machine named" : "a node", request->node);
}

bool cod_node_logs_run(const void *request, void *reply, struct cod_error *err)
{
	return cod_node_logs_find(COD_NODE_LOGS_FOLDER, request, reply, err);
}
