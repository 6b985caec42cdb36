#include "cluster/spec_print.h"

#include "cluster/sections.h"
#include "common/ini.h"
#include "common/json.h"

#define COMMENT_COLUMN 40

/* A spec or one of its sections, with the table that describes it. */
struct section {
	const void *object;
	const struct cod_origins *origins;
	const struct cod_option *table;
	enum cod_option_scope scope;
};

static struct section spec_section(const struct cod_spec *spec)
{
	return (struct section){ spec, &spec->origins, cod_options, COD_OF_CLUSTER };
}

static struct section section_of(const struct cod_section_kind *kind, const struct cod_section *section)
{
	return (struct section){ section->object, section->origins, kind->options, kind->scope };
}

static bool is_shown(const struct section *section, const struct cod_option *option)
{
	return option->scope == section->scope && cod_option_is_shown(option, section->object, section->origins);
}

/* Adds one for each item, or "default". */
static void origin_texts(const struct cod_origins *origins, const struct cod_option *option, struct cod_strings *ret)
{
	cod_each (origin, *origins) {
		cod_autofree char *text = cod_origin_text(origin);
		if (origin->option == option)
			cod_strings_add(ret, text);
	}
	if (ret->count == 0)
		cod_strings_add(ret, "default");
}

/* NULL if it is not set. */
static const char *access_value(const struct cod_shown_spec *shown, const struct cod_option *option)
{
	const char *given = shown->access ? cod_access_get(shown->access, option) : NULL;
	return given ?: cod_location_get(&shown->spec->location, option);
}

static char *access_origin(const struct cod_shown_spec *shown, const struct cod_option *option)
{
	return cod_origin_text(shown->access ? cod_origins_find(&shown->access->origins, option) : NULL);
}

/* @option is NULL for a setting of Slurm's. */
static void add_line(FILE *out, const struct cod_shown_spec *shown, const struct cod_option *option, const char *key,
                     const char *value, const char *origin)
{
	/* Only a section's secret can be given as "(hidden)". Any other would take that word for its value. */
	bool is_secret = option && option->flag.secret;
	bool is_comment = is_secret && !option->file_only;
	cod_autofree char *quoted = cod_ini_quote(is_secret ? COD_HIDDEN : value);
	int width = fprintf(out, "%s%s = %s", is_comment ? "# " : "", key, quoted);
	if (shown->with_origins)
		fprintf(out, "%*s # %s", (int)cod_max(COMMENT_COLUMN - width, 0), "", origin);
	fputc('\n', out);
}

static void add_section(FILE *out, const struct cod_shown_spec *shown, struct section section)
{
	cod_each_option (option, section.table) {
		if (!is_shown(&section, option))
			continue;

		cod_autostrings struct cod_strings values = { 0 };
		cod_autostrings struct cod_strings origins = { 0 };
		cod_option_format(option, section.object, &values);
		origin_texts(section.origins, option, &origins);
		for (size_t i = 0; i < values.count; i++)
			add_line(out, shown, option, option->flag.name, values.items[i],
			         origins.items[i < origins.count ? i : 0]);
	}
}

static void add_access_lines(FILE *out, const struct cod_shown_spec *shown)
{
	const struct cod_option *option;
	for (size_t i = 0; (option = cod_access_option_at(shown->tables, i)); i++) {
		const char *value = access_value(shown, option);
		cod_autofree char *origin = access_origin(shown, option);
		if (value)
			add_line(out, shown, option, option->flag.name, value, origin);
	}
}

static char *slurm_origin(const struct cod_spec *spec, size_t index)
{
	return cod_origin_text(index < spec->slurm_origins.count ? &spec->slurm_origins.items[index] : NULL);
}

static void add_titled_section(FILE *out, const struct cod_shown_spec *shown, const struct cod_section_kind *kind,
                               struct cod_section section)
{
	cod_autofree char *title = cod_section_title(kind, &section);
	fprintf(out, "\n[%s]\n", title);
	add_section(out, shown, section_of(kind, &section));
	if (!section.slurm)
		return;

	cod_autofree char *origin = cod_origin_text(cod_origins_find(section.origins, NULL));
	cod_each (setting, *section.slurm)
		add_line(out, shown, NULL, setting->key, setting->value, origin);
}

static void add_spec(FILE *out, const struct cod_shown_spec *shown)
{
	const struct cod_spec *spec = shown->spec;
	fputs("[cluster]\n", out);
	add_section(out, shown, spec_section(spec));
	add_access_lines(out, shown);

	cod_each_section_kind (kind)
		for (size_t i = 0; i < cod_sections_count(kind, spec); i++)
			add_titled_section(out, shown, kind, cod_section_at(kind, spec, i));

	if (spec->slurm.count > 0)
		fputs("\n[slurm]\n", out);
	for (size_t i = 0; i < spec->slurm.count; i++) {
		cod_autofree char *origin = slurm_origin(spec, i);
		add_line(out, shown, NULL, spec->slurm.items[i].key, spec->slurm.items[i].value, origin);
	}
}

char *cod_spec_text(const struct cod_shown_spec *shown)
{
	char *text = NULL;
	size_t size;
	FILE *out = cod_must(open_memstream(&text, &size));
	add_spec(out, shown);
	fclose(out);
	return cod_must(text);
}

/* An option that gathers has an array. A path need not be UTF-8, so the texts go through cod_json_set_text(). */
static void set_origin(json_t *origins, const struct section *section, const struct cod_option *option)
{
	cod_autostrings struct cod_strings texts = { 0 };
	origin_texts(section->origins, option, &texts);
	json_auto_t *all = json_array();
	cod_each (text, texts) {
		cod_json_set_text(origins, option->flag.name, *text);
		json_array_append(all, json_object_get(origins, option->flag.name));
	}
	if (cod_option_gathers(option))
		json_object_set(origins, option->flag.name, all);
}

/* Hides the secrets among @values, adds the switches that were turned off by name, and returns the origins. */
static json_t *finish_section(struct section section, json_t *values)
{
	json_t *origins = json_object();
	cod_each_option (option, section.table) {
		if (!is_shown(&section, option))
			continue;
		json_t *value = option->flag.secret ? json_string(COD_HIDDEN)
		                                    : cod_field_to_json(&option->field, section.object);
		json_object_set_new(values, option->flag.name, value);
		set_origin(origins, &section, option);
	}
	return origins;
}

/* The same for the spec's section @index of @kind. */
static void finish_item(const struct cod_section_kind *kind, const struct cod_spec *spec, size_t index, json_t *values,
                        json_t *origins)
{
	struct cod_section section = cod_section_at(kind, spec, index);
	if (!section.name) {
		json_t *its_values = json_object_get(values, kind->word);
		json_object_set_new(origins, kind->word, finish_section(section_of(kind, &section), its_values));
		return;
	}

	json_t *item = json_array_get(json_object_get(values, kind->plural), index);
	json_t *its_origins = finish_section(section_of(kind, &section), item);
	cod_autofree char *heading = cod_origin_text(cod_origins_find(section.origins, NULL));
	cod_json_set_text(its_origins, kind->name_key, heading);

	if (index == 0)
		json_object_set_new(origins, kind->plural, json_object());
	json_object_set_new(json_object_get(origins, kind->plural), section.name, its_origins);
}

static void add_access(const struct cod_shown_spec *shown, json_t *values, json_t *origins)
{
	const struct cod_option *option;
	for (size_t i = 0; (option = cod_access_option_at(shown->tables, i)); i++) {
		const char *value = access_value(shown, option);
		if (!value)
			continue;
		cod_autofree char *origin = access_origin(shown, option);
		cod_json_set_text(values, option->flag.name, option->flag.secret ? COD_HIDDEN : value);
		cod_json_set_text(origins, option->flag.name, origin);
	}
}

static json_t *slurm_origins(const struct cod_spec *spec)
{
	json_t *origins = json_object();
	for (size_t i = 0; i < spec->slurm.count; i++) {
		cod_autofree char *origin = slurm_origin(spec, i);
		cod_json_set_text(origins, spec->slurm.items[i].key, origin);
	}
	return origins;
}

void cod_spec_print_json(const struct cod_shown_spec *shown)
{
	cod_autospec struct cod_spec *spec = cod_spec_copy(shown->spec);
	cod_users_clear(&spec->derived.file_users);

	json_auto_t *values = cod_schema_to_json(&cod_spec_schema, spec);
	json_auto_t *origins = finish_section(spec_section(spec), values);
	add_access(shown, values, origins);
	cod_each_section_kind (kind)
		for (size_t i = 0; i < cod_sections_count(kind, spec); i++)
			finish_item(kind, spec, i, values, origins);
	if (spec->slurm.count > 0)
		json_object_set_new(origins, "slurm", slurm_origins(spec));

	if (shown->with_origins)
		json_object_set(values, "origins", origins);
	cod_json_print(values);
}
