#include "cluster/cluster_file.h"

#include "cluster/folders.h"
#include "common/ini.h"
#include "cluster/site.h"
#include "cluster/spec.h"
#include "cluster/ssh_keys.h"

#define GROUPS_MAX 64
#define REPEATS_MAX 256
#define WORD_MAX 80
/* Their values are cod's own words, in which case means nothing. */
#define KEYWORD_OPTIONS "provider|discovery|on-error|with|type"

enum {
	CLUSTER,
	HEAD,
	GROUP,
	USER,
	MOUNT,
	SLURM
};

static const struct kind {
	const char *word, *heading;
	const char *member; /* of the layer */
	const struct cod_option *options;
	/* For the kinds of which there are several: */
	const char *named_by;
	bool (*check_name)(const char *name, struct cod_error *err);
	size_t max;
} kinds[] = {
	[CLUSTER] = { "cluster", "[cluster]", "cluster", .options = cod_options },
	[HEAD] = { "head", "[head]", "cluster", .options = cod_options },
	[GROUP] = { "group", "[group NAME]", "groups", cod_options, "name", cod_new_group_name_check, GROUPS_MAX },
	[USER] = { "user", "[user NAME]", "users", cod_user_options, "name", cod_user_check_name, COD_USERS_MAX },
	[MOUNT] = { "mount", "[mount PATH]", "mounts", cod_mount_options, "path", cod_mount_check_path,
	            COD_MOUNTS_MAX },
	[SLURM] = { "slurm", "[slurm]", .member = "slurm" },
};

struct file {
	const char *path;
	bool is_defaults;
	json_t *layer;
	json_t *headings;               /* where each was seen */
	const struct kind *kind;        /* of the section being read */
	json_t *settings;               /* and where its keys go */
	struct cod_key_batch *ssh_keys; /* judged together at the end */
};

/* The search for a word among the known ones, which also finds the nearest. */
struct search {
	const char *wanted;
	char nearest[WORD_MAX];
	int64_t distance;
};

/* Levenshtein's, over the first WORD_MAX bytes. */
static int64_t distance(const char *a, const char *b)
{
	int64_t row[WORD_MAX + 1] = { 0 };
	size_t length = strnlen(b, WORD_MAX);
	for (size_t j = 0; j <= length; j++)
		row[j] = (int64_t)j;
	for (size_t i = 0; i < WORD_MAX && a[i]; i++) {
		int64_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			int64_t replaced = diagonal + (a[i] != b[j - 1]);
			diagonal = row[j];
			row[j] = cod_min(replaced, cod_min(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static bool is_wanted(struct search *search, const char *known)
{
	int64_t far = distance(search->wanted, known);
	/* Whoever writes disk-size means node-disk-size, however many letters that adds. */
	if (far > 2 && strlen(search->wanted) > 3 && strstr(known, search->wanted))
		far = 2;
	if (!*search->nearest || far < search->distance) {
		search->distance = far;
		snprintf(search->nearest, sizeof(search->nearest), "%s", known);
	}
	return far == 0;
}

static const struct cod_option *find_option(const struct kind *kind, struct search *search)
{
	for (const struct cod_option *option = kind->options; option && option->flag.name; option++) {
		const char *key = kind == &kinds[HEAD] ? cod_after(option->flag.name, "head-") : option->flag.name;
		if (!key || (kind == &kinds[GROUP] && option->scope != COD_OF_GROUP))
			continue;
		cod_autofree char *file_form = option->flag.secret ? cod_format("%s-file", key) : NULL;
		if (is_wanted(search, key) || (file_form && is_wanted(search, file_form)))
			return option;
		for (const char *const *alias = option->flag.aliases; alias && *alias; alias++)
			if (is_wanted(search, *alias))
				return option;
	}
	return NULL;
}

static bool refuse_key(const struct file *file, const struct search *search, struct cod_error *err)
{
	cod_fail_usage(err, "%s has no key '%.80s'; the nearest is '%s'", file->kind->heading, search->wanted,
	               search->nearest);
	cod_autofree char *others = NULL;
	for (const struct kind *kind = kinds; kind < kinds + COD_COUNT(kinds); kind++)
		if (find_option(kind, &(struct search){ .wanted = search->wanted }))
			cod_append_item(&others, " or ", kind->heading);
	if (others)
		cod_error_append(err, ", or did you mean it for %s?", others);
	return false;
}

static json_t *member(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_object());
	return json_object_get(object, key);
}

/* A path need not be UTF-8. */
static json_t *new_setting(json_t *value, const char *origin)
{
	json_t *setting = json_pack("{s:o}", "value", value);
	cod_json_set_text(setting, "origin", origin);
	return setting;
}

static bool open_section(struct file *file, const char *name, const char *where, struct cod_error *err)
{
	const struct kind *kind = file->kind;
	if (file->is_defaults && kind != &kinds[CLUSTER] && kind != &kinds[SLURM])
		return cod_fail_usage(err,
		                      "a file of defaults takes only [cluster] and [slurm]; move %s to a cluster file",
		                      kind->heading);
	if (!*name != !kind->named_by)
		return cod_fail_usage(err, "write this heading as %s", kind->heading);
	if (kind->named_by && !kind->check_name(name, err))
		return false;
	cod_autofree char *heading = cod_format("[%s%s%s]", kind->word, *name ? " " : "", name);
	if (json_object_get(file->headings, heading))
		return cod_fail_usage(err, "%s is at %s already; join the two", heading,
		                      cod_json_text(file->headings, heading));
	cod_json_set_text(file->headings, heading, where);

	file->settings = member(file->layer, kind->member);
	if (!kind->named_by)
		return true;
	if (json_object_size(file->settings) == kind->max)
		return cod_fail_usage(err, "a cluster can have up to %zu %s", kind->max, kind->member);
	file->settings = member(file->settings, name);
	return json_object_set_new(file->settings, kind->named_by, new_setting(json_string(name), where)) == 0;
}

static bool on_heading(void *context, char *heading, const char *where, struct cod_error *err)
{
	struct file *file = context;
	struct search search = { .wanted = cod_lower(strsep(&heading, " \t")) };
	char *name = heading ? cod_trim(heading) : NULL;
	size_t length = name ? strlen(name) : 0;
	if (length > 1 && strchr("\"'", *name) && name[length - 1] == *name) {
		name[length - 1] = '\0';
		name++;
	}
	for (file->kind = kinds; file->kind < kinds + COD_COUNT(kinds); file->kind++)
		if (is_wanted(&search, file->kind->word))
			return open_section(file, name ?: "", where, err);
	cod_fail_usage(err, "there is no section '%.80s'; the nearest is '%s', of", search.wanted, search.nearest);
	for (size_t i = 0; i < COD_COUNT(kinds); i++)
		cod_error_append(err, " %s", kinds[i].heading);
	return false;
}

static char *resolve(const struct file *file, const char *path)
{
	if (cod_after(path, "~/"))
		return cod_format("%s%s", cod_home_folder(), path + 1);
	/* A pipe has no folder of its own. */
	if (*path == '/' || cod_matches(file->path, "/dev/(stdin|fd/[0-9]+)"))
		return cod_copy(path);
	return cod_format("%.*s%s", (int)(basename(file->path) - file->path), file->path, path);
}

static bool parse_ssh_keys(const struct file *file, const char *key, const char *text, const char *where, json_t **ret,
                           struct cod_error *err)
{
	cod_autofree char *source = cod_ssh_keys_are_literal(text) ? cod_copy(text) : resolve(file, text);
	cod_autofree char *origin = cod_format("%s: %s", where, key);
	return cod_key_batch_read(file->ssh_keys, source, origin, ret, err);
}

static bool parse_value(const struct file *file, const struct cod_option *option, const char *key, const char *written,
                        json_t **ret, struct cod_error *err)
{
	cod_autofree char *text = cod_copy(written), *path = NULL, *secret = NULL;
	if (option->type == COD_OPTION_SWITCH) {
		*ret = json_boolean(cod_matches(cod_lower(text), "yes|true|on|1"));
		return json_is_true(*ret) || cod_matches(text, "no|false|off|0") ||
		       cod_fail_usage(err, "'%.80s' will not do: use yes or no", written);
	}
	if (option->flag.secret && !cod_equal(key, option->flag.name))
		return cod_secret_read(path = resolve(file, text), &secret, err) &&
		       cod_option_parse(option, secret, ret, err);
	if (cod_equal(option->flag.value, "FILE") || option->type == COD_OPTION_SHARE)
		return cod_option_parse(option, path = resolve(file, text), ret, err);
	return cod_option_parse(option, cod_matches(key, KEYWORD_OPTIONS) ? cod_lower(text) : text, ret, err);
}

bool cod_option_gathers(const struct cod_option *option)
{
	return option->flag.repeats || option->type == COD_OPTION_SSH_KEYS;
}

void cod_settings_add(json_t *settings, const struct cod_option *option, json_t *value, const char *origin)
{
	const char *name = option->flag.name;
	json_auto_t *setting = new_setting(json_incref(value), origin);
	if (!cod_option_gathers(option)) {
		json_object_set(settings, name, setting);
		return;
	}
	if (!json_object_get(settings, name))
		json_object_set_new(settings, name, json_pack("{s:[], s:[]}", "value", "origin"));
	json_t *gathered = json_object_get(settings, name);
	json_auto_t *items = json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
	cod_json_each (item, items) {
		json_array_append(json_object_get(gathered, "value"), item);
		json_array_append(json_object_get(gathered, "origin"), json_object_get(setting, "origin"));
	}
}

static bool check_first(const json_t *earlier, const char *key, struct cod_error *err)
{
	return !earlier ||
	       cod_fail_usage(err, "%s is set at %s already; keep one of them", key, cod_json_text(earlier, "origin"));
}

static bool set_for_slurm(const struct file *file, const char *key, const char *value, const char *where,
                          struct cod_error *err)
{
	cod_autofree char *lower = cod_lower(cod_copy(key));
	if (!cod_slurm_setting_check(key, value, err) || !check_first(json_object_get(file->settings, lower), key, err))
		return false;
	json_t *setting = new_setting(json_string(value), where);
	cod_json_set_text(setting, "key", key);
	return json_object_set_new(file->settings, lower, setting) == 0;
}

static bool on_key(void *context, const char *written, const char *text, const char *where, struct cod_error *err)
{
	const struct file *file = context;
	if (!file->kind)
		return cod_fail_usage(err, "a key needs a section; put a heading such as [cluster] above it");
	if (file->kind == &kinds[SLURM])
		return set_for_slurm(file, written, text, where, err);

	cod_autofree char *key = cod_lower(cod_copy(written));
	for (char *at = key; (at = strchr(at, '_'));)
		*at = '-';
	struct search search = { .wanted = key };
	const struct cod_option *option = find_option(file->kind, &search);
	if (!option)
		return refuse_key(file, &search, err);
	if (file->kind == &kinds[CLUSTER] && cod_equal(key, "hook"))
		return cod_fail_usage(err, "whose hook is this? Use head-hook, or put hook into a [group NAME]");
	if (file->is_defaults && cod_equal(key, "default"))
		return cod_fail_usage(err, "not every group can be the default; put this into one [group NAME]");
	if (!*text)
		return cod_fail_usage(
			err, "%s has no value; give one (in quotes if it starts with # or ;), or remove the line", key);

	const json_t *earlier = json_object_get(file->settings, option->flag.name);
	json_auto_t *value = NULL;
	if (!cod_option_gathers(option) && !check_first(earlier, option->flag.name, err))
		return false;
	if (json_array_size(json_object_get(earlier, "origin")) >= REPEATS_MAX)
		return cod_fail_usage(err, "%s can have up to %d values", key, REPEATS_MAX);
	bool parsed = option->type == COD_OPTION_SSH_KEYS ? parse_ssh_keys(file, key, text, where, &value, err)
	                                                  : parse_value(file, option, key, text, &value, err);
	if (!parsed)
		return cod_fail_within(err, "%s", key);
	cod_settings_add(file->settings, option, value, where);
	return true;
}

bool cod_cluster_file_read(const char *path, bool is_defaults, json_t **ret_layer, struct cod_error *err)
{
	json_auto_t *layer = json_object(), *headings = json_object();
	cod_cleanup(cod_key_batch_free) struct cod_key_batch ssh_keys = { 0 };
	struct file file = {
		.path = path, .is_defaults = is_defaults, .layer = layer, .headings = headings, .ssh_keys = &ssh_keys
	};
	if (!cod_ini_read(path, &(struct cod_ini_reader){ on_heading, on_key, &file }, err))
		return false;
	/* More likely an accident than a wish for five nodes. */
	if (!is_defaults && !file.kind)
		return cod_fail_usage(err, "%s describes nothing; start it with [cluster]", path);
	if (!cod_key_batch_judge(&ssh_keys, err))
		return false;
	*ret_layer = cod_take(layer);
	return true;
}
