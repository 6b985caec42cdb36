#include "launcher/commands.h"
#include "launcher/handover.h"
#include "cluster/spec_print.h"
#include "providers/provider.h"

static bool show_cluster(const struct cod_arguments *arguments, struct cod_error *err)
{
	bool as_json = cod_flag_given(arguments, "json");
	cod_autocluster struct cod_cluster *cluster = NULL;
	if (cod_flag_given(arguments, "config"))
		return cod_fail_usage(err,
		                      "give a cluster's name or --config; 'cod update --dry-run' compares the two");
	if (!cod_cluster_open(arguments->words[0], false, &cluster, err))
		return false;
	struct cod_remote remote = { .cluster = cluster };
	if (cod_provider_find(cod_json_text(cluster->spec, "provider"), &remote.provider, err))
		cod_learn_uids(&remote);
	(as_json ? cod_spec_print_json : cod_spec_print)(cluster->spec, NULL);
	return true;
}

static bool show_config(struct cod_arguments *arguments, struct cod_error *err)
{
	if (arguments->word_count > 0)
		return show_cluster(arguments, err);
	json_auto_t *spec = NULL, *origins = NULL;
	const struct cod_provider *provider;
	if (!cod_spec_from_flags(arguments->flags, &spec, &origins, err))
		return false;
	if (!cod_provider_find(cod_json_text(spec, "provider"), &provider, err))
		return cod_fail_at(err, origins, "provider");
	json_object_update(spec, cod_access_options());
	if (cod_flag_given(arguments, "json"))
		cod_spec_print_json(spec, origins);
	else
		cod_spec_print(spec, origins);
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
