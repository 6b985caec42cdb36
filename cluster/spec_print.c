#include "cluster/spec_print.h"

#include "cluster/cluster_file.h"
#include "common/ini.h"
#include "cluster/site.h"
#include "cluster/spec.h"

#define HIDDEN "(hidden)"
#define COMMENT_COLUMN 40

/* @option is NULL for a setting of Slurm's. */
static void print_line(const struct cod_option *option, const char *key, const json_t *value, const json_t *origin)
{
	/* Of a file, only its name and text are kept. */
	cod_autofree char *text =
		option ? cod_option_format(option, json_object_get(value, "name") ?: value) : cod_option_text(value);
	cod_autofree char *quoted = cod_ini_quote(text);
	int width = printf("%s = %s", key, quoted);
	if (json_is_string(origin))
		printf("%*s # %s", (int)cod_max(COMMENT_COLUMN - width, 0), "", json_string_value(origin));
	putchar('\n');
}

static void print_option(const struct cod_option *option, const json_t *value, const json_t *origin)
{
	const char *key = option->flag.name;
	if (option->flag.secret) {
		/* A comment, or whoever saves this would have that word for a password. */
		cod_autofree char *commented = cod_format("# %s", key);
		json_auto_t *hidden = json_string(HIDDEN);
		print_line(option, commented, hidden, origin);
	} else if (cod_option_gathers(option)) {
		cod_json_each (item, value)
			print_line(option, key, item, json_array_get(origin, item_index));
	} else {
		print_line(option, key, value, origin);
	}
}

static void print_section(const json_t *section, const struct cod_option *options, bool is_group, const json_t *origins)
{
	for (const struct cod_option *option = options; option->flag.name; option++) {
		const json_t *value = json_object_get(section, option->flag.name);
		if (value && (option->scope == COD_OF_GROUP) == is_group)
			print_option(option, value, json_object_get(origins, option->flag.name));
	}
}

static void print_list(const json_t *spec, const json_t *origins, const char *word, const char *named_by,
                       const struct cod_option *options)
{
	cod_autofree char *member = cod_format("%ss", word);
	cod_json_each (item, json_object_get(spec, member)) {
		const char *name = cod_json_text(item, named_by);
		printf("\n[%s %s]\n", word, name);
		print_section(item, options, options == cod_options,
		              json_object_get(json_object_get(origins, member), name));
	}
}

void cod_spec_print(const json_t *spec, const json_t *origins)
{
	const char *key;
	json_t *value, *slurm = json_object_get(spec, "slurm");
	puts("[cluster]");
	print_section(spec, cod_options, false, origins);
	print_list(spec, origins, "group", "name", cod_options);
	print_list(spec, origins, "user", "name", cod_user_options);
	print_list(spec, origins, "mount", "path", cod_mount_options);
	if (json_object_size(slurm) > 0)
		puts("\n[slurm]");
	json_object_foreach (slurm, key, value)
		print_line(NULL, key, value, json_object_get(json_object_get(origins, "slurm"), key));
}

void cod_spec_print_json(const json_t *spec, const json_t *origins)
{
	json_auto_t *shown = json_deep_copy(spec);
	for (const struct cod_option *option = cod_options; option->flag.name; option++)
		if (option->flag.secret && json_object_get(shown, option->flag.name))
			cod_json_set_text(shown, option->flag.name, HIDDEN);
	json_object_del(shown, COD_FILE_USERS);
	if (origins)
		json_object_set_new(shown, "origins", json_deep_copy(origins));
	cod_json_print(shown);
}
