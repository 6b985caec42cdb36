/* cod-image build, and the two commands by which the launcher uses the builder. */
#include "builder/base.h"
#include "builder/build.h"
#include "builder/commands.h"
#include "builder/format.h"
#include "builder/recipe.h"
#include "common/progress.h"
#include "common/table.h"

#define PROVIDERS_MAX 32

/* The result shows a part of the image's manifest. */
static const struct cod_field result_file_fields[] = {
	COD_FIELD(struct cod_image_file, provider, "provider"),
	COD_FIELD(struct cod_image_file, path, "path"),
	COD_FIELD(struct cod_image_file, sha256, "sha256"),
	COD_FIELD(struct cod_image_file, size, "size", .always = true),
	{ 0 },
};

static const struct cod_schema result_file_schema = { .size = sizeof(struct cod_image_file),
	                                              .fields = result_file_fields };

static const struct cod_field result_fields[] = {
	COD_FIELD(struct cod_image, name, "name"),
	COD_LIST(struct cod_image, files, "files", &result_file_schema),
	{ 0 },
};

static const struct cod_schema result_schema = { .size = sizeof(struct cod_image), .fields = result_fields };

/* With no --provider it is the first one. They come in the order of cod_providers. */
static bool choose_providers(const struct cod_arguments *arguments, const struct cod_provider *ret[PROVIDERS_MAX],
                             struct cod_error *err)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_flag_texts(arguments, "provider", &names);
	if (names.count == 0)
		cod_strings_add(&names, cod_providers[0]->name);

	cod_each (name, names) {
		const struct cod_provider *provider;
		if (!cod_equal(*name, "all") && !cod_provider_find(*name, &provider, err))
			return false;
	}

	size_t count = 0;
	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++)
		if (cod_strings_contain(&names, "all") || cod_strings_contain(&names, (*provider)->name))
			ret[count++] = *provider;
	ret[count] = NULL;
	return true;
}

/* Points @file at a copy of it in @folder. */
static bool export_file(struct cod_image_file *file, const char *folder, struct cod_error *err)
{
	if (!cod_folder_make(folder, 0777, err))
		return false;

	cod_autofree char *absolute = realpath(folder, NULL);
	cod_autofree char *path = cod_format("%s/%s", absolute ?: folder, file->name);
	cod_progress("Copying %s", file->name);
	if (!cod_file_copy(file->path, path, 0644, err))
		return false;

	cod_set_text(&file->path, path);
	return true;
}

/* Only a command that says what the image is to have replaces what it has. */
static bool make(const struct cod_arguments *arguments, const char *name, const struct cod_provider *const *providers,
                 struct cod_image *ret, struct cod_error *err)
{
	bool is_bare = cod_flag_given(arguments, "bare");
	bool has_recipe = cod_recipe_is_given(arguments);
	if (is_bare && has_recipe)
		return cod_fail_usage(
			err,
			"--bare adds nothing to the image; leave out either --bare, or --with, --package and --script");

	cod_auto(cod_recipe, recipe);
	if (!cod_recipe_from_flags(arguments, &recipe, err))
		return false;

	struct cod_build build = {
		.name = name,
		.recipe = &recipe,
		.providers = providers,
		.fresh = cod_flag_given(arguments, "fresh"),
		.replaces = is_bare || has_recipe,
	};
	if (build.replaces)
		return cod_build_image(&build, ret, err);
	return cod_rebuild_image(&build, ret, err);
}

static void print_files(const struct cod_image *image)
{
	cod_autotable(table, "provider", "path");
	cod_each (file, image->files) {
		cod_table_add(&table, file->provider);
		cod_table_add(&table, file->path);
	}
	cod_table_print(&table);
}

static bool build(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *name = cod_flag_text(arguments, "name") ?: COD_DEFAULT_IMAGE;
	if (!cod_name_check("an image", name, err))
		return false;

	const struct cod_provider *providers[PROVIDERS_MAX];
	if (!choose_providers(arguments, providers, err))
		return false;

	cod_auto(cod_image, image);
	if (!make(arguments, name, providers, &image, err))
		return false;

	const char *output = cod_flag_text(arguments, "output");
	cod_auto(cod_image, result);
	result.name = cod_copy(name);
	for (size_t i = 0; providers[i]; i++) {
		struct cod_image_file *file = cod_list_add(&result.files);
		cod_schema_copy(&cod_image_file_schema, cod_image_file(&image, providers[i]->name), file);
		if (output && !export_file(file, output, err))
			return false;
	}

	if (cod_flag_given(arguments, "json"))
		cod_schema_print(&result_schema, &result);
	else
		print_files(&result);
	return true;
}

static bool refresh(const struct cod_arguments *arguments, struct cod_image *ret, struct cod_error *err)
{
	const struct cod_provider *provider;
	if (!cod_provider_find(arguments->words[0], &provider, err))
		return false;

	cod_autostrings struct cod_strings features = { 0 };
	for (int i = 2; i < arguments->word_count; i++)
		cod_strings_add(&features, arguments->words[i]);
	return cod_refresh_image(provider, arguments->words[1], &features, cod_flag_given(arguments, "fresh"), ret,
	                         err);
}

/* Progress goes straight to the user, and an error to the launcher, which gives it as its own. */
static bool provide(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_auto(cod_image, image);
	if (refresh(arguments, &image, err)) {
		puts(image.name);
	} else {
		printf("%s: %s\n", program_invocation_short_name, err->message);
		arguments->exit_status = err->kind == COD_ERROR_UNREACHABLE ? COD_EXIT_NO_MIRROR : COD_EXIT_FAILURE;
	}
	return true;
}

static bool check(struct cod_arguments *arguments, struct cod_error *err)
{
	const struct cod_provider *provider;
	if (!cod_provider_find(arguments->words[0], &provider, err))
		return false;
	if (!cod_base_check_tools(err))
		return false;

	return cod_file_format_check_tools(provider->image.format, err);
}

const struct cod_verb cod_image_build_verb = {
	.name = "build",
	.summary = "Build a machine image, or rebuild the parts of it that are out of date",
	.examples = "  cod-image build\n"
		    "  cod-image build --name science --package python3-numpy --script setup.sh\n"
		    "  cod-image build --name science --provider aws\n",
	.flags = COD_FLAGS(
		{ .name = "provider",
	          .value = "PROVIDER",
	          .help = "the provider to build the image for, or 'all'",
	          .fallback = "local",
	          .repeats = true },
		{ .name = "name",
	          .value = "IMAGE",
	          .help = "the name of the image to build",
	          .fallback = COD_DEFAULT_IMAGE },
		{ .name = "with",
	          .value = "FEATURE",
	          .help = "add a feature: accounting, containers, directory, mpi, nvidia or rdma",
	          .repeats = true },
		{ .name = "package",
	          .value = "PACKAGE",
	          .help = "install this Debian package in the image",
	          .repeats = true },
		{ .name = "script",
	          .value = "FILE",
	          .help = "run this script as root in the image while it is built",
	          .repeats = true },
		{ .name = "bare", .help = "remove the image's features, packages and scripts (default: keep them)" },
		{ .name = "mirror",
	          .value = "URL",
	          .help = "the Debian mirror to download packages from (default: that of mmdebstrap)" },
		{ .name = "fresh", .help = "download the Debian packages again, to get their updates" },
		{ .name = "output", .value = "DIR", .help = "also copy the image files into this directory" },
		COD_FLAG_JSON),
	.run = build,
};

const struct cod_verb cod_image_provide_verb = {
	.name = "provide",
	.usage = "PROVIDER IMAGE [FEATURE]...",
	.flags = COD_FLAGS({ .name = "fresh", .help = "download the Debian packages again, to get their updates" }),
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
