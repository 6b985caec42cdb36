#include "head/slurm/gpu_sockets.h"

#include "cluster/site.h"
#include "common/clock.h"
#include "common/file.h"
#include "head/slurm/saved_state.h"

/* Under "records" it has, by name, a "layout" and the "time_s" at which the record was made. */
#define DOCUMENT "gpu-sockets.json"
/* slurmctld packs its records a little before it writes them. */
#define SAVE_MARGIN_S 5

static bool load(json_t **ret, struct cod_error *err)
{
	if (!cod_slurm_store_load(DOCUMENT, ret, err))
		return false;
	if (!json_is_object(json_object_get(*ret, "records")))
		json_object_set_new(*ret, "records", json_object());
	return true;
}

/* The number that ends @name, unless it has a leading zero, which a range would drop. */
static bool split_name(const char *name, size_t *ret_prefix_length, int64_t *ret_number)
{
	size_t length = strlen(name);
	while (length > 0 && strchr("0123456789", name[length - 1]))
		length--;
	*ret_prefix_length = length;
	return name[length] != '0' && cod_parse_integer(name + length, 1, INT32_MAX, ret_number);
}

static bool follows(const char *name, const char *previous)
{
	size_t length, previous_length;
	int64_t number, previous_number;
	if (!split_name(name, &length, &number) || !split_name(previous, &previous_length, &previous_number))
		return false;
	return length == previous_length && strncmp(name, previous, length) == 0 && number == previous_number + 1;
}

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* With ranges, because slurmctld reads the whole file once for each record. */
static char *host_list(const json_t *names)
{
	cod_cleanup(cod_strings_free) struct cod_strings sorted = { 0 };
	cod_json_to_strings(names, &sorted);
	qsort(sorted.items, sorted.count, sizeof(*sorted.items), by_version);

	char *text = NULL;
	for (size_t first = 0, last = 0; first < sorted.count; first = ++last) {
		while (last + 1 < sorted.count && follows(sorted.items[last + 1], sorted.items[last]))
			last++;

		size_t length;
		int64_t number;
		const char *name = sorted.items[first];
		cod_append(&text, "%s", first ? "," : "");
		if (last > first && split_name(name, &length, &number))
			cod_append(&text, "%.*s[%s-%s]", (int)length, name, name + length, sorted.items[last] + length);
		else
			cod_append(&text, "%s", name);
	}
	return text;
}

static void append_lines(char **text, const json_t *layout, const json_t *names)
{
	cod_autofree char *hosts = host_list(names);
	const char *type = cod_json_text(layout, "type"), *sockets = cod_json_text(layout, "gpu_sockets");
	long long cores = cod_json_integer(layout, "cores");
	for (int gpu = 0; sockets[gpu]; gpu++) {
		long long first = (sockets[gpu] - '0') * cores;
		cod_append(text, "NodeName=%s Name=gpu%s%s File=/dev/placed-gpu%d Cores=%lld-%lld\n", hosts,
		           *type ? " Type=" : "", type, gpu, first, first + cores - 1);
	}
}

static bool write_conf(json_t *document, struct cod_error *err)
{
	json_auto_t *alike = json_object();
	const char *key;
	json_t *entry;
	json_object_foreach (json_object_get(document, "records"), key, entry) {
		json_t *layout = json_object_get(entry, "layout");
		cod_autofree char *words = cod_json_dump(layout);
		if (!json_object_get(alike, words))
			json_object_set_new(alike, words, json_pack("{s:O, s:[]}", "layout", layout, "names"));
		json_array_append_new(json_object_get(json_object_get(alike, words), "names"), json_string(key));
	}

	cod_autofree char *text = cod_copy("");
	json_object_foreach (alike, key, entry)
		append_lines(&text, json_object_get(entry, "layout"), json_object_get(entry, "names"));
	return cod_slurm_store_put_conf(COD_GPU_SOCKETS_CONF, text, err);
}

static bool save(json_t *document, struct cod_error *err)
{
	return cod_slurm_store_save(DOCUMENT, document, err) && write_conf(document, err);
}

bool cod_gpu_sockets_write(struct cod_error *err)
{
	cod_autoclose int lock = -1;
	json_auto_t *document = NULL;
	return cod_slurm_store_lock(&lock, err) && load(&document, err) && write_conf(document, err);
}

bool cod_gpu_sockets_note(const char *names, const json_t *group, const struct cod_shape *shape, struct cod_error *err)
{
	if (!*shape->gpu_sockets && !cod_file_exists(COD_SLURM_STORE "/" DOCUMENT))
		return true;

	cod_autoclose int lock = -1;
	json_auto_t *document = NULL;
	if (!cod_slurm_store_lock(&lock, err) || !load(&document, err))
		return false;

	cod_autofree char *type = cod_group_gpu_type(group), *list = cod_copy(names);
	json_auto_t *entry =
		json_pack("{s:{s:s, s:i, s:s}, s:I}", "layout", "type", type ?: "", "cores", shape->cores,
	                  "gpu_sockets", shape->gpu_sockets, "time_s", (json_int_t)(cod_wall_clock_ms() / COD_SECOND));
	json_t *records = json_object_get(document, "records");
	for (char *rest = list, *name; (name = strsep(&rest, ","));) {
		if (*shape->gpu_sockets)
			json_object_set(records, name, entry);
		else
			json_object_del(records, name);
	}
	return save(document, err);
}

bool cod_gpu_sockets_recall(struct cod_view *view, struct cod_error *err)
{
	json_auto_t *document = NULL;
	if (!load(&document, err))
		return false;

	const json_t *records = json_object_get(document, "records");
	for (struct cod_slurm_node *record = view->records; record < view->records + view->count; record++) {
		const json_t *layout = json_object_get(json_object_get(records, record->name), "layout");
		cod_shape_set_gpu_sockets(&record->shape, cod_json_text(layout, "gpu_sockets"));
	}
	return true;
}

bool cod_gpu_sockets_forget_unsaved(struct cod_error *err)
{
	json_auto_t *document = NULL;
	if (!load(&document, err))
		return false;

	json_t *records = json_object_get(document, "records"), *entry;
	if (json_object_size(records) == 0)
		return true;

	int64_t saved_s = cod_saved_nodes_time_s() - SAVE_MARGIN_S;
	const char *name;
	void *next;
	json_object_foreach_safe (records, next, name, entry)
		if (cod_json_integer(entry, "time_s") >= saved_s)
			json_object_del(records, name);
	return save(document, err);
}
