/* The values that the shell's completion offers, for what common/cli_complete.c says is wanted. */
#include "launcher/cli/commands.h"

static void print_clusters(const char *suffix)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_cluster_names(&names);
	cod_each (name, names)
		printf("%s%s\n", *name, suffix);
}

static void print_providers(bool clouds_only)
{
	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++)
		if ((*provider)->can.has_catalog || !clouds_only)
			puts((*provider)->name);
}

static bool print_images(struct cod_error *err)
{
	cod_cleanup(cod_images_clear) struct cod_images images = { 0 };
	if (!cod_image_load_all(&images, err))
		return false;

	cod_each (image, images)
		puts(image->name);
	return true;
}

/* An option that takes one of a few words is an enum, or has them as its pattern. */
static void print_choices(const char *flag)
{
	cod_autostrings struct cod_strings choices = { 0 };
	for (size_t i = 0; cod_option_at(cod_provider_options(), i); i++) {
		const struct cod_option *option = cod_option_at(cod_provider_options(), i);
		if (!cod_equal(option->flag.name, flag))
			continue;
		if (option->type == COD_OPTION_CHOICE)
			cod_strings_extend(&choices, option->field.names);
		else if (option->pattern && cod_matches(option->pattern, "[a-z0-9|-]+"))
			cod_strings_split(&choices, option->pattern, "|");
	}

	cod_each (choice, choices)
		puts(*choice);
}

static bool suggest(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *value = arguments->words[0];
	const char *flag = arguments->word_count > 1 ? arguments->words[1] : "";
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
