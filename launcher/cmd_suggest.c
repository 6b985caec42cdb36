/* The values that the shell's completion offers, for what common/cli_complete.c says is wanted. */
#include "cluster/image.h"
#include "cluster/cluster.h"
#include "launcher/commands.h"
#include "providers/provider.h"

static void print_clusters(const char *suffix)
{
	cod_cleanup(cod_strings_free) struct cod_strings names = { 0 };
	cod_cluster_names(&names);
	for (size_t i = 0; i < names.count; i++)
		printf("%s%s\n", names.items[i], suffix);
}

static void print_providers(bool clouds_only)
{
	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++)
		if ((*provider)->service || !clouds_only)
			puts((*provider)->name);
}

static bool print_images(struct cod_error *err)
{
	json_auto_t *manifests = NULL;
	if (!cod_image_load_all(&manifests, err))
		return false;
	cod_json_each (manifest, manifests)
		puts(cod_json_text(manifest, "name"));
	return true;
}

/* An option that takes one of a few words has them as its pattern. */
static void print_choices(const char *flag)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		if (!cod_equal(option->flag.name, flag) || !cod_matches(option->pattern ?: "", "[a-z0-9|-]+"))
			continue;
		for (const char *at = option->pattern; *at; at++)
			putchar(*at == '|' ? '\n' : *at);
		putchar('\n');
	}
}

static bool suggest(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *value = arguments->words[0], *flag = arguments->word_count > 1 ? arguments->words[1] : "";
	if (cod_equal(value, "IMAGE"))
		return print_images(err);
	if (cod_equal(value, "NAME") && cod_matches(flag, "(cluster)?"))
		print_clusters("");
	else if (cod_matches(value, "SOURCE|DEST"))
		print_clusters(":");
	else if (cod_matches(value, "PROVIDER|CLOUD"))
		print_providers(cod_equal(value, "CLOUD"));
	else
		print_choices(flag);
	return true;
}

const struct cod_verb cod_suggest_verb = {
	.name = "suggest",
	.usage = "VALUE [FLAG]",
	.min_words = 1,
	.max_words = 2,
	.run = suggest,
};
