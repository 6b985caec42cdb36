#include "cluster/layers.h"

#include "cluster/cluster_file.h"
#include "cluster/folders.h"
#include "cluster/sections.h"
#include "common/file.h"

#define SYSTEM_DEFAULTS "/etc/cod/cod.ini"

#define autolayer cod_cleanup(cod_layer_clear)

static void mention(const struct cod_origins *origins, const struct cod_option *option, char **text)
{
	const struct cod_origin *origin = cod_origins_find(origins, option);
	if (!origin)
		return;

	cod_autofree char *place = cod_origin_text(origin);
	cod_autofree char *item = origin->file ? cod_format("%s (%s)", option->flag.name, place) : cod_copy(place);
	/* A line of a file of defaults is the origin in every group. */
	if (!strstr(*text ?: "", item))
		cod_append_item(text, ", ", item);
}

void cod_spec_mention_origins(const struct cod_spec *spec, const struct cod_access *access,
                              const struct cod_option *option, char **text)
{
	mention(&spec->origins, option, text);
	cod_each (group, spec->groups)
		mention(&group->origins, option, text);
	if (access)
		mention(&access->origins, option, text);
}

static bool read_flag(const struct cod_pairs *flags, const struct cod_option *option, struct cod_layer *layer,
                      struct cod_error *err)
{
	struct cod_layer_target target = cod_layer_target_of(layer, option);
	const char *last = cod_pairs_get(flags, option->flag.name);
	cod_each (flag, *flags) {
		bool counts = option->flag.repeats ? cod_equal(flag->key, option->flag.name) : flag->value == last;
		if (counts && !cod_layer_set(layer, &target, option, flag->value, NULL, 0, err))
			return cod_fail_within(err, "--%s", option->flag.name);
	}
	return true;
}

static bool read_flags(const struct cod_pairs *flags, const struct cod_option *const *tables, struct cod_layer *layer,
                       struct cod_error *err)
{
	const struct cod_option *option;
	for (size_t i = 0; (option = cod_option_at(tables, i)); i++)
		if (!read_flag(flags, option, layer, err))
			return false;
	return true;
}

static void copy_group_option(struct cod_group *group, const struct cod_group *from, const struct cod_option *option)
{
	cod_field_copy(&option->field, from, group);
	cod_origins_replace(&group->origins, &from->origins, option);
}

static void lay_group_over(struct cod_group *group, const struct cod_group *upper)
{
	cod_each_option (option, cod_options)
		if (cod_origins_find(&upper->origins, option))
			copy_group_option(group, upper, option);
}

static void lay_group_under(struct cod_group *group, const struct cod_group *lower)
{
	cod_each_option (option, cod_options)
		if (cod_origins_find(&lower->origins, option) && !cod_origins_find(&group->origins, option))
			copy_group_option(group, lower, option);
}

static void lay_slurm_setting_over(struct cod_spec *spec, const struct cod_pair *setting,
                                   const struct cod_origin *origin)
{
	for (size_t i = 0; i < spec->slurm.count; i++) {
		if (strcasecmp(spec->slurm.items[i].key, setting->key) != 0)
			continue;
		cod_set_text(&spec->slurm.items[i].key, setting->key);
		cod_set_text(&spec->slurm.items[i].value, setting->value);
		cod_set_text(&spec->slurm_origins.items[i].file, origin->file);
		spec->slurm_origins.items[i].line = origin->line;
		return;
	}
	cod_pairs_add(&spec->slurm, setting->key, setting->value);
	cod_origins_add(&spec->slurm_origins, NULL, origin->file, origin->line);
}

/* This leaves out the settings of groups, whose rules are different for each layer. */
static void lay_over(struct cod_spec *spec, struct cod_access *access, const struct cod_layer *layer)
{
	cod_each_option (option, cod_options) {
		if (!cod_origins_find(&layer->spec->origins, option))
			continue;
		cod_field_copy(&option->field, layer->spec, spec);
		cod_origins_replace(&spec->origins, &layer->spec->origins, option);
	}

	for (size_t i = 0; i < layer->spec->slurm.count; i++)
		lay_slurm_setting_over(spec, &layer->spec->slurm.items[i], &layer->spec->slurm_origins.items[i]);

	cod_location_update(&access->location, &layer->access.location);
	cod_pairs_update(&access->credentials, &layer->access.credentials);
	cod_each (origin, layer->access.origins)
		cod_origins_replace(&access->origins, &layer->access.origins, origin->option);
}

/* Lays the system's and then the user's file of defaults over @ret. */
static bool read_defaults(const struct cod_option *const *tables, struct cod_layer *ret, struct cod_error *err)
{
	cod_autofree char *users = cod_config_path("cod.ini");
	for (const char *const *path = COD_ARGV(SYSTEM_DEFAULTS, users); *path; path++) {
		if (!cod_file_exists(*path))
			continue;

		autolayer struct cod_layer layer;
		cod_layer_init(&layer);
		if (!cod_cluster_file_read(*path, true, tables, &layer, err))
			return false;
		lay_over(ret->spec, &ret->access, &layer);
		lay_group_over(&ret->group, &layer.group);
	}
	return true;
}

static bool check_one_default(const struct cod_spec *spec, struct cod_error *err)
{
	const struct cod_group *chosen = cod_spec_group(spec, NULL);
	cod_each (group, spec->groups) {
		if (!group->is_default || group == chosen)
			continue;
		cod_autofree char *place = cod_origin_text(cod_origin_of(chosen, is_default));
		cod_fail_usage(err, "group %s is the default already, at %s; choose one", chosen->name, place);
		return cod_fail_at(err, group, is_default);
	}
	return true;
}

/* A file may set an option of the default group in [cluster] or in that group's section, but not in both. */
static bool check_set_once(const struct cod_group *group, const struct cod_group *in_cluster, struct cod_error *err)
{
	cod_each (origin, in_cluster->origins) {
		const struct cod_origin *twice = cod_origins_find(&group->origins, origin->option);
		if (!twice)
			continue;
		cod_fail_usage(err, "%s is set for the default group at %s:%d too; keep one of them",
		               origin->option->flag.name, origin->file, origin->line);
		cod_error_set_origin(err, twice);
		return false;
	}
	return true;
}

/* What the file's [cluster] and the flags say of a group is for the default one. The defaults are for every group. */
static bool settle_groups(struct cod_spec *spec, const struct cod_layer *defaults, const struct cod_layer *file,
                          const struct cod_layer *flags, struct cod_error *err)
{
	if (spec->groups.count == 0)
		cod_group_init(cod_list_add(&spec->groups), COD_DEFAULT_GROUP);
	if (!check_one_default(spec, err))
		return false;

	struct cod_group *default_group = cod_spec_group(spec, NULL);
	if (!check_set_once(default_group, &file->group, err))
		return false;
	lay_group_over(default_group, &file->group);
	lay_group_over(default_group, &flags->group);

	cod_each (group, spec->groups) {
		lay_group_under(group, &defaults->group);
		if (!cod_origin_of(group, nodes))
			cod_group_set_default_nodes(group);
	}
	return true;
}

static bool check(const struct cod_spec *spec, struct cod_error *err)
{
	if (!cod_spec_check(spec, err))
		return false;
	cod_each (group, spec->groups)
		if (!cod_group_check_sizes(group, err))
			return false;
	return true;
}

bool cod_spec_from_flags(const struct cod_pairs *flags, const struct cod_option *const *tables,
                         struct cod_spec **ret_spec, struct cod_access *access, struct cod_error *err)
{
	autolayer struct cod_layer defaults;
	cod_layer_init(&defaults);
	if (!read_defaults(tables, &defaults, err))
		return false;

	autolayer struct cod_layer file;
	cod_layer_init(&file);
	const char *path = cod_pairs_get(flags, "config");
	if (path && !cod_cluster_file_read(path, false, tables, &file, err))
		return false;

	autolayer struct cod_layer given;
	cod_layer_init(&given);
	if (!read_flags(flags, tables, &given, err))
		return false;

	cod_autospec struct cod_spec *spec = cod_spec_new();
	lay_over(spec, access, &defaults);
	lay_over(spec, access, &file);
	lay_over(spec, access, &given);
	cod_each_section_kind (kind)
		cod_sections_copy(kind, spec, file.spec);
	if (!settle_groups(spec, &defaults, &file, &given, err))
		return false;
	if (!check(spec, err))
		return false;

	*ret_spec = cod_take(spec);
	return true;
}
