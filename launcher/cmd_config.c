#include "cluster/spec.h"
#include "launcher/commands.h"

static void print_section(const json_t *section, enum cod_option_scope scope)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		const json_t *value = json_object_get(section, option->flag.name);
		if (!value || (option->scope == COD_OF_GROUP) != (scope == COD_OF_GROUP) ||
		    option->type == COD_OPTION_USER_DATA)
			continue;
		cod_autofree char *text = cod_option_text(value);
		printf("%s = %s\n", option->flag.name, text);
	}
}

static bool show_config(struct cod_arguments *arguments, struct cod_error *err)
{
	json_auto_t *spec = NULL;
	if (!cod_spec_from_flags(arguments->flags, &spec, err))
		return false;
	json_object_update(spec, cod_access_options());
	for (const struct cod_option *option = cod_options; option->flag.name; option++)
		if (option->flag.secret && json_object_get(spec, option->flag.name))
			cod_json_set_text(spec, option->flag.name, "(hidden)");
	if (cod_flag_given(arguments, "json")) {
		cod_json_print(spec);
		return true;
	}
	puts("[cluster]");
	print_section(spec, COD_OF_CLUSTER);
	cod_json_each (group, cod_spec_groups(spec)) {
		printf("\n[group %s]\n", cod_json_text(group, "name"));
		print_section(group, COD_OF_GROUP);
	}
	return true;
}

const struct cod_verb cod_config_verb = {
	.name = "config",
	.summary = "Show the options that cod-launch would use with these flags; secrets are hidden",
	.more_flags = cod_spec_flag,
	.flags = COD_FLAGS(COD_FLAG_JSON),
	.run = show_config,
};
