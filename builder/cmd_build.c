/* cod-image build, and the two commands by which the launcher uses the builder. */
#include "builder/base.h"
#include "builder/build.h"
#include "builder/commands.h"
#include "builder/format.h"
#include "builder/recipe.h"
#include "cluster/image.h"
#include "cluster/spec.h"
#include "common/progress.h"
#include "common/table.h"

#define PROVIDERS_MAX 32

static bool choose_providers(const json_t *names, const struct cod_provider *ret[PROVIDERS_MAX], struct cod_error *err)
{
	cod_json_each (name, names)
		if (!cod_equal(json_string_value(name), "all") && !cod_provider_find(json_string_value(name), ret, err))
			return false;
	size_t count = 0;
	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++)
		if (names ? cod_json_contains(names, "all") || cod_json_contains(names, (*provider)->name) : count == 0)
			ret[count++] = *provider;
	ret[count] = NULL;
	return true;
}

/* Points @file at a copy of it in @folder. */
static bool export_file(json_t *file, const char *folder, struct cod_error *err)
{
	if (!cod_folder_make(folder, 0777, err))
		return false;
	cod_autofree char *absolute = realpath(folder, NULL);
	cod_autofree char *path = cod_format("%s/%s", absolute ?: folder, cod_json_text(file, "file"));
	cod_progress("Copying %s", cod_json_text(file, "file"));
	if (!cod_file_copy(cod_json_text(file, "path"), path, 0644, err))
		return false;
	cod_json_set_text(file, "path", path);
	return true;
}

/* Only a command that says what the image is to have replaces what it has. */
static bool make(const struct cod_arguments *arguments, const char *name, const struct cod_provider *const *providers,
                 json_t **ret_manifest, struct cod_error *err)
{
	bool is_bare = cod_flag_given(arguments, "bare"), has_recipe = cod_recipe_is_given(arguments->flags);
	if (is_bare && has_recipe)
		return cod_fail_usage(
			err, "--bare adds nothing to the image; leave it out, or --with, --package and --script");
	json_auto_t *recipe = NULL;
	if (!cod_recipe_from_flags(arguments->flags, &recipe, err))
		return false;
	struct cod_build build = { name, recipe, providers, .fresh = cod_flag_given(arguments, "fresh"),
		                   .replaces = is_bare || has_recipe };
	return build.replaces ? cod_build_image(&build, ret_manifest, err)
	                      : cod_rebuild_image(&build, ret_manifest, err);
}

static bool build(struct cod_arguments *arguments, struct cod_error *err)
{
	const struct cod_provider *providers[PROVIDERS_MAX];
	const char *name = cod_flag_text(arguments, "name") ?: COD_DEFAULT_IMAGE,
		   *output = cod_flag_text(arguments, "output");
	json_auto_t *manifest = NULL, *files = json_array();
	if (!cod_name_check("an image", name, err) ||
	    !choose_providers(json_object_get(arguments->flags, "provider"), providers, err) ||
	    !make(arguments, name, providers, &manifest, err))
		return false;

	for (size_t i = 0; providers[i]; i++) {
		json_t *file = cod_image_file(manifest, providers[i]->name);
		if (output && !export_file(file, output, err))
			return false;
		json_array_append_new(files,
		                      json_pack("{s:s, s:s, s:s, s:O}", "provider", providers[i]->name, "path",
		                                cod_json_text(file, "path"), "sha256", cod_json_text(file, "sha256"),
		                                "size", json_object_get(file, "size")));
	}
	json_auto_t *result = json_pack("{s:s, s:O}", "name", name, "files", files);
	if (cod_flag_given(arguments, "json"))
		cod_json_print(result);
	else
		cod_table_print(files, COD_ARGV("provider", "path"));
	return true;
}

/* Progress goes straight to the user, and an error to the launcher, which gives it as its own. */
static bool provide(struct cod_arguments *arguments, struct cod_error *err)
{
	const struct cod_provider *provider;
	json_auto_t *manifest = NULL, *features = json_array();
	for (int i = 2; i < arguments->word_count; i++)
		json_array_append_new(features, json_string(arguments->words[i]));
	if (cod_provider_find(arguments->words[0], &provider, err) &&
	    cod_refresh_image(provider, arguments->words[1], features, &manifest, err)) {
		puts(cod_json_text(manifest, "name"));
	} else {
		printf("%s: %s\n", program_invocation_short_name, err->message);
		arguments->exit_status = COD_EXIT_FAILURE;
	}
	return true;
}

static bool check(struct cod_arguments *arguments, struct cod_error *err)
{
	const struct cod_provider *provider;
	return cod_provider_find(arguments->words[0], &provider, err) && cod_base_check_tools(err) &&
	       cod_file_format_check_tools(provider->image.format, err);
}

const struct cod_verb cod_image_build_verb = {
	.name = "build",
	.summary = "Build an image, or whichever parts of it are out of date",
	.examples = "  cod-image build\n"
		    "  cod-image build --name science --package python3-numpy --script setup.sh\n"
		    "  cod-image build --name science --provider aws\n",
	.flags = COD_FLAGS(
		{ .name = "provider",
	          .value = "PROVIDER",
	          .help = "the provider to build for, or all",
	          .fallback = "local",
	          .repeats = true },
		{ .name = "name", .value = "IMAGE", .help = "the image's name", .fallback = COD_DEFAULT_IMAGE },
		{ .name = "with",
	          .value = "FEATURE",
	          .help = "accounting, containers, mpi, nvidia or rdma",
	          .repeats = true },
		{ .name = "package", .value = "PACKAGE", .help = "a further Debian package", .repeats = true },
		{ .name = "script", .value = "FILE", .help = "a script to run as root in the image", .repeats = true },
		{ .name = "bare",
	          .help = "drop the image's features, packages and scripts; with none of these flags, they stay" },
		{ .name = "mirror", .value = "URL", .help = "the Debian archive, instead of mmdebstrap's default" },
		{ .name = "fresh", .help = "download the packages again, to get their updates" },
		{ .name = "output", .value = "DIR", .help = "copy the files there too" }, COD_FLAG_JSON),
	.run = build,
};

const struct cod_verb cod_image_provide_verb = {
	.name = "provide",
	.usage = "PROVIDER IMAGE [FEATURE]...",
	.min_words = 2,
	.max_words = INT32_MAX,
	.run = provide,
};

const struct cod_verb cod_image_check_verb = {
	.name = "check",
	.usage = "PROVIDER",
	.min_words = 1,
	.max_words = 1,
	.run = check,
};
