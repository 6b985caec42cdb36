#include "cluster/cluster_file.h"

#include "cluster/partition_settings.h"
#include "cluster/sections.h"
#include "cluster/slurm_settings.h"
#include "cluster/ssh_keys.h"
#include "common/ini.h"
#include "common/map.h"
#include "common/spelling.h"
#include "common/text_file.h"

#define REPEATS_MAX 256

/* A kind of section. */
struct kind {
	const char *word, *heading;
	const struct cod_option *options;
	const char *key_prefix;                 /* what the options' names have before its keys */
	bool is_for_defaults;                   /* a file of defaults may have it */
	const struct cod_section_kind *section; /* NULL for the kinds whose keys go into the spec itself */
};

enum {
	CLUSTER,
	HEAD,
	FIRST_OF_TABLE, /* of cod_section_kinds */
	SLURM = FIRST_OF_TABLE + COD_SECTION_KINDS,
	KINDS,
};

struct file {
	const char *path;
	bool is_defaults;
	const struct cod_option *const *tables;
	struct cod_layer *layer;
	struct cod_map headings; /* the lines of those that have been seen, which are in .heading_places */
	struct cod_strings heading_places;
	struct kind kinds[KINDS];
	const struct kind *kind;       /* of the section being read */
	struct cod_section section;    /* where its keys go, unless that is the spec itself */
	struct cod_key_batch ssh_keys; /* checked together at the end */
};

static void file_clear(struct file *file)
{
	cod_map_free(&file->headings);
	cod_strings_free(&file->heading_places);
	cod_key_batch_free(&file->ssh_keys);
}

static bool check_room(size_t count, size_t max, const char *what, struct cod_error *err)
{
	return count < max || cod_fail_usage(err, "a cluster can have up to %zu %s", max, what);
}

static void list_kinds(struct kind kinds[KINDS])
{
	kinds[CLUSTER] = (struct kind){ "cluster", "[cluster]", cod_options, .is_for_defaults = true };
	kinds[HEAD] = (struct kind){ "head", "[head]", cod_options, .key_prefix = "head-" };
	kinds[SLURM] = (struct kind){ "slurm", "[slurm]", .is_for_defaults = true };
	for (size_t i = 0; i < COD_SECTION_KINDS; i++) {
		const struct cod_section_kind *row = &cod_section_kinds[i];
		kinds[FIRST_OF_TABLE + i] = (struct kind){ row->word, row->heading, row->options, .section = row };
	}
}

static bool open_section(struct file *file, const char *name, int line, struct cod_error *err)
{
	const struct kind *kind = file->kind;
	if (file->is_defaults && !kind->is_for_defaults)
		return cod_fail_usage(err,
		                      "a defaults file can have only [cluster] and [slurm]; move %s to a cluster file",
		                      kind->heading);

	bool has_name = *name;
	bool needs_name = kind->section && kind->section->name_key;
	if (has_name != needs_name)
		return cod_fail_usage(err, "write this heading as %s", kind->heading);

	cod_autofree char *heading = cod_format("[%s%s%s]", kind->word, has_name ? " " : "", name);
	const char *earlier = cod_map_get(&file->headings, heading);
	if (earlier)
		return cod_fail_usage(err, "%s already appears at %s; merge the two sections", heading, earlier);
	cod_strings_addf(&file->heading_places, "%s:%d", file->path, line);
	cod_map_put(&file->headings, heading, file->heading_places.items[file->heading_places.count - 1]);

	if (!kind->section)
		return true;
	if (!cod_section_add(kind->section, file->layer->spec, name, &file->section, err))
		return false;
	cod_origins_add(file->section.origins, NULL, file->path, line);
	return true;
}

/* Takes the quotes off [group "gpu"], in place. */
static const char *unquoted(char *name)
{
	size_t length = strlen(name);
	if (length < 2 || !strchr("\"'", *name) || name[length - 1] != *name)
		return name;
	name[length - 1] = '\0';
	return name + 1;
}

static bool on_heading(void *context, char *heading, int line, struct cod_error *err)
{
	struct file *file = context;
	struct cod_spelling search = { .wanted = cod_lower(strsep(&heading, " \t")) };
	const char *name = heading ? unquoted(cod_trim(heading)) : "";
	for (file->kind = file->kinds; file->kind < file->kinds + KINDS; file->kind++)
		if (cod_spelling_try(&search, file->kind->word))
			return open_section(file, name, line, err);

	if (*search.nearest)
		return cod_fail_usage(err, "there is no section '%.80s'; did you mean '%s'?", search.wanted,
		                      search.nearest);

	cod_fail_usage(err, "there is no section '%.80s'; use one of:", search.wanted);
	for (size_t i = 0; i < KINDS; i++)
		cod_error_append(err, "%s %s", i > 0 ? "," : "", file->kinds[i].heading);
	return false;
}

/* NULL if a section of @kind does not take @option. */
static const char *key_of(const struct kind *kind, const struct cod_option *option)
{
	if (kind->section && option->scope != kind->section->scope)
		return NULL;
	return cod_after(option->flag.name, kind->key_prefix ?: "");
}

static bool is_spelt_so(const struct kind *kind, const struct cod_option *option, struct cod_spelling *search)
{
	const char *key = key_of(kind, option);
	if (!key)
		return false;
	if (cod_spelling_try(search, key))
		return true;

	cod_autofree char *file_form = cod_format("%s-file", key);
	if (option->flag.secret && cod_spelling_try(search, file_form))
		return true;

	for (const char *const *alias = option->flag.aliases; alias && *alias; alias++)
		if (cod_spelling_try(search, *alias))
			return true;
	return false;
}

static const struct cod_option *find_option(const struct file *file, const struct kind *kind,
                                            struct cod_spelling *search)
{
	if (!kind->options)
		return NULL;
	cod_each_option (option, kind->options)
		if (is_spelt_so(kind, option, search))
			return option;
	if (kind->options != cod_options)
		return NULL;

	for (const struct cod_option *const *table = file->tables; table && *table; table++)
		cod_each_option (option, *table)
			if (is_spelt_so(kind, option, search))
				return option;
	return NULL;
}

static char *list_keys(const struct kind *kind)
{
	char *keys = NULL;
	cod_each_option (option, kind->options)
		if (key_of(kind, option))
			cod_append_item(&keys, ", ", key_of(kind, option));
	return keys;
}

static bool refuse_key(const struct file *file, const struct cod_spelling *search, struct cod_error *err)
{
	cod_autofree char *others = NULL;
	for (const struct kind *kind = file->kinds; kind < file->kinds + KINDS; kind++)
		if (find_option(file, kind, &(struct cod_spelling){ .wanted = search->wanted }))
			cod_append_item(&others, " or ", kind->heading);

	cod_autofree char *keys = list_keys(file->kind);
	cod_fail_usage(err, "there is no key '%.80s' in %s; ", search->wanted, file->kind->heading);
	if (*search->nearest && others)
		cod_error_append(err, "did you mean '%s', or to put it in %s?", search->nearest, others);
	else if (*search->nearest)
		cod_error_append(err, "did you mean '%s'?", search->nearest);
	else if (others)
		cod_error_append(err, "it belongs in %s", others);
	else if (file->kind == &file->kinds[CLUSTER])
		cod_error_append(err, "the keys are named like the options that 'cod-launch --help' lists");
	else
		cod_error_append(err, "use one of: %s", keys);
	return false;
}

/* A relative path starts from the cluster file's folder. */
static char *resolve(const struct file *file, const char *path)
{
	if (cod_after(path, "~/"))
		return cod_path_expand_home(path);
	/* A pipe has no folder of its own. */
	if (*path == '/' || cod_matches(file->path, "/dev/(stdin|fd/[0-9]+)"))
		return cod_copy(path);
	return cod_format("%.*s%s", (int)(basename(file->path) - file->path), file->path, path);
}

static bool set_ssh_keys(struct file *file, const struct cod_layer_target *target, const struct cod_option *option,
                         const char *text, int line, struct cod_error *err)
{
	cod_autofree char *source = cod_ssh_keys_are_literal(text) ? cod_copy(text) : resolve(file, text);
	struct cod_origin origin = { .option = option, .file = (char *)file->path, .line = line };
	struct cod_strings *keys = cod_field_member(&option->field, target->section);
	size_t before = keys->count;
	if (!cod_key_batch_read(&file->ssh_keys, source, &origin, keys, err))
		return false;

	cod_layer_note_origins(target, option, keys->count - before, file->path, line);
	return true;
}

static bool translate_switch(const char *written, char **ret_text, struct cod_error *err)
{
	cod_autofree char *lower = cod_lower(cod_copy(written));
	bool is_on = cod_matches(lower, "yes|true|on|1");
	if (!is_on && !cod_matches(lower, "no|false|off|0"))
		return cod_fail_usage(err, "'%.80s' is not valid: use yes or no", written);

	*ret_text = cod_copy(is_on ? "true" : "false");
	return true;
}

/* Turns a value as a file has it into the one that its flag would have. */
static bool translate(const struct file *file, const struct cod_option *option, const char *key, const char *written,
                      char **ret_text, struct cod_error *err)
{
	if (option->type == COD_OPTION_SWITCH)
		return translate_switch(written, ret_text, err);
	if (option->flag.secret && !cod_equal(key, option->flag.name)) {
		cod_autofree char *path = resolve(file, written);
		return cod_secret_read(path, ret_text, err);
	}

	bool is_path = cod_equal(option->flag.value, "FILE") || option->type == COD_OPTION_SHARE;
	*ret_text = is_path ? resolve(file, written) : cod_copy(written);
	if (option->ignores_case)
		cod_lower(*ret_text);
	return true;
}

static bool set_option(struct file *file, const struct cod_layer_target *target, const struct cod_option *option,
                       const char *key, const char *written, int line, struct cod_error *err)
{
	if (option->type == COD_OPTION_SSH_KEYS)
		return set_ssh_keys(file, target, option, written, line, err);

	cod_autofree char *text = NULL;
	if (!translate(file, option, key, written, &text, err))
		return false;
	return cod_layer_set(file->layer, target, option, text, file->path, line, err);
}

static bool refuse_repeat(const char *key, const struct cod_origin *earlier, struct cod_error *err)
{
	return cod_fail_usage(err, "%s is set at %s:%d already; keep one of them", key, earlier->file, earlier->line);
}

static bool check_repeats(const struct cod_origins *origins, const struct cod_option *option, const char *key,
                          struct cod_error *err)
{
	const struct cod_origin *earlier = cod_origins_find(origins, option);
	if (earlier && !cod_option_gathers(option))
		return refuse_repeat(option->flag.name, earlier, err);

	size_t count = 0;
	cod_each (origin, *origins)
		count += origin->option == option;
	return count < REPEATS_MAX || cod_fail_usage(err, "%s can have up to %d values", key, REPEATS_MAX);
}

static bool set_for_slurm(const struct file *file, const char *key, const char *value, int line, struct cod_error *err)
{
	struct cod_spec *spec = file->layer->spec;
	if (!cod_slurm_setting_check(key, value, err))
		return false;
	for (size_t i = 0; i < spec->slurm.count; i++)
		if (strcasecmp(spec->slurm.items[i].key, key) == 0)
			return refuse_repeat(key, &spec->slurm_origins.items[i], err);
	if (!check_room(spec->slurm.count, COD_SLURM_SETTINGS_MAX, "settings for Slurm", err))
		return false;

	cod_pairs_add(&spec->slurm, key, value);
	cod_origins_add(&spec->slurm_origins, NULL, file->path, line);
	return true;
}

static char *normal_key(const char *written)
{
	char *key = cod_lower(cod_copy(written));
	for (char *at = key; *at; at++)
		if (*at == '_')
			*at = '-';
	return key;
}

static bool on_key(void *context, const char *written, const char *text, int line, struct cod_error *err)
{
	struct file *file = context;
	if (!file->kind)
		return cod_fail_usage(err, "a key needs a section; put a heading such as [cluster] above it");
	if (file->kind == &file->kinds[SLURM])
		return set_for_slurm(file, written, text, line, err);

	cod_autofree char *key = normal_key(written);
	struct cod_spelling search = { .wanted = key };
	const struct cod_option *option = find_option(file, file->kind, &search);
	bool takes_slurms_names = file->kind->section && file->section.slurm;
	if (!option && takes_slurms_names && cod_partition_setting_is_known(written))
		return cod_partition_setting_add(file->section.slurm, written, text, err);
	if (!option)
		return refuse_key(file, &search, err);
	if (file->kind == &file->kinds[CLUSTER] && option->ambiguous)
		return cod_fail_usage(err, "%s", option->ambiguous);
	if (file->is_defaults && option->unshared)
		return cod_fail_usage(err, "%s", option->unshared);
	if (!*text)
		return cod_fail_usage(
			err, "%s has no value; give one (in quotes if it starts with # or ;), or remove the line", key);

	struct cod_layer_target target = { file->section.object, file->section.origins };
	if (!file->kind->section)
		target = cod_layer_target_of(file->layer, option);
	if (!check_repeats(target.origins, option, key, err))
		return false;
	return set_option(file, &target, option, key, text, line, err) || cod_fail_within(err, "%s", key);
}

bool cod_cluster_file_read(const char *path, bool is_defaults, const struct cod_option *const *tables,
                           struct cod_layer *layer, struct cod_error *err)
{
	cod_cleanup(file_clear) struct file file = {
		.path = path, .is_defaults = is_defaults, .tables = tables, .layer = layer
	};
	list_kinds(file.kinds);
	struct cod_ini_reader reader = { .on_heading = on_heading, .on_key = on_key, .context = &file };
	if (!cod_ini_read(path, &reader, err))
		return false;

	/* An empty file is more likely an accident than a wish for five nodes. */
	if (!is_defaults && !file.kind)
		return cod_fail_usage(err, "%s has no sections; start it with [cluster]", path);
	return cod_key_batch_check(&file.ssh_keys, err);
}
