#include "cluster/spec_print.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/lookup.h"
#include "launcher/ops/preflight.h"

static void print_spec(const struct cod_arguments *arguments, struct cod_shown_spec shown)
{
	shown.tables = cod_provider_options();
	if (cod_flag_given(arguments, "json"))
		cod_spec_print_json(&shown);
	else
		cod_spec_print(&shown);
}

static bool show_cluster(const struct cod_arguments *arguments, struct cod_error *err)
{
	if (cod_flag_given(arguments, "config"))
		return cod_fail_usage(err,
		                      "give a cluster's name or --config; 'cod update --dry-run' compares the two");

	cod_autospec struct cod_spec *spec = NULL;
	if (!cod_lookup_spec(cod_command_cluster(arguments), &spec, err))
		return false;

	print_spec(arguments, (struct cod_shown_spec){ .spec = spec });
	return true;
}

static bool show_config(struct cod_arguments *arguments, struct cod_error *err)
{
	if (cod_command_cluster(arguments))
		return show_cluster(arguments, err);

	cod_autospec struct cod_spec *spec = NULL;
	cod_auto(cod_access, access);
	if (!cod_command_spec(arguments, &spec, &access, err))
		return false;

	const struct cod_provider *provider;
	if (!cod_provider_of_spec(spec, &provider, err))
		return false;

	print_spec(arguments, (struct cod_shown_spec){ .spec = spec, .access = &access, .with_origins = true });
	return true;
}

const struct cod_verb cod_config_verb = {
	.name = "config",
	.usage = "[NAME]",
	.max_words = 1,
	.summary = "Show the options that cod-launch would use and where each comes from, or those that a cluster has",
	.examples = "  cod config --config lab.ini --nodes 3\n",
	.more_flags = cod_spec_flag,
	.flags = COD_FLAGS(COD_FLAG_CONFIG, COD_FLAG_JSON),
	.run = show_config,
};
