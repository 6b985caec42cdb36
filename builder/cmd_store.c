/* cod-image list, inspect and delete. */
#include "builder/build.h"
#include "builder/commands.h"
#include "cluster/image.h"
#include "cluster/spec.h"
#include "common/progress.h"
#include "common/table.h"

static json_t *summarise(const json_t *manifest)
{
	json_t *providers = json_array();
	json_int_t size = 0;
	cod_json_each (file, json_object_get(manifest, "files")) {
		json_array_append(providers, json_object_get(file, "provider"));
		size += cod_json_integer(file, "size");
	}
	return json_pack("{s:s, s:o, s:I, s:s}", "name", cod_json_text(manifest, "name"), "providers", providers,
	                 "size", size, "built", cod_json_text(manifest, "built"));
}

static void print_with_sizes(const json_t *rows, const char *const *keys)
{
	cod_json_each (row, rows)
		json_object_set_new(row, "size",
		                    json_sprintf("%zu MiB", (size_t)cod_json_integer(row, "size") / COD_MIB));
	cod_table_print(rows, keys);
}

static bool list(struct cod_arguments *arguments, struct cod_error *err)
{
	if (cod_flag_given(arguments, "provider"))
		return cod_list_published(arguments, err);
	json_auto_t *manifests = NULL, *rows = json_array();
	if (!cod_image_load_all(&manifests, err))
		return false;
	cod_json_each (manifest, manifests)
		json_array_append_new(rows, summarise(manifest));
	if (cod_flag_given(arguments, "json"))
		cod_json_print(rows);
	else if (json_array_size(rows) == 0)
		cod_note("There is no image; 'cod-image build' makes one, and so does the first 'cod-launch'.");
	else
		print_with_sizes(rows, COD_ARGV("name", "providers", "size", "built"));
	return true;
}

static void print_manifest(const json_t *manifest)
{
	const json_t *recipe = json_object_get(manifest, "recipe");
	printf("Image %s, built %s by cod %s.\n", cod_json_text(manifest, "name"), cod_json_text(manifest, "built"),
	       cod_json_text(manifest, "cod_version"));
	cod_json_each (feature, json_object_get(recipe, "features"))
		printf("Feature: %s\n", json_string_value(feature));
	cod_json_each (package, json_object_get(recipe, "packages"))
		printf("Added package: %s\n", json_string_value(package));
	cod_json_each (script, json_object_get(recipe, "scripts"))
		printf("Script: %s\n", cod_json_text(script, "name"));
	putchar('\n');
	print_with_sizes(json_object_get(manifest, "files"), COD_ARGV("provider", "size", "sha256", "path"));

	json_auto_t *packages = json_array();
	const char *name;
	json_t *version;
	json_object_foreach (json_object_get(manifest, "packages"), name, version)
		json_array_append_new(packages, json_pack("{s:s, s:O}", "package", name, "version", version));
	putchar('\n');
	cod_table_print(packages, COD_ARGV("package", "version"));
}

static bool inspect(struct cod_arguments *arguments, struct cod_error *err)
{
	json_auto_t *manifest = NULL;
	if (!cod_image_load(arguments->word_count ? arguments->words[0] : COD_DEFAULT_IMAGE, &manifest, err))
		return false;
	if (cod_flag_given(arguments, "json"))
		cod_json_print(manifest);
	else
		print_manifest(manifest);
	return true;
}

static bool delete_image(struct cod_arguments *arguments, struct cod_error *err)
{
	if (cod_flag_given(arguments, "provider") ? !cod_delete_published(arguments, err)
	                                          : !cod_delete_image(arguments->words[0], err))
		return false;
	json_auto_t *result = json_pack("{s:s, s:s}", "name", arguments->words[0], "state", "deleted");
	if (cod_flag_given(arguments, "json"))
		cod_json_print(result);
	else
		printf("Image %s is deleted.\n", arguments->words[0]);
	return true;
}

const struct cod_verb cod_image_list_verb = {
	.name = "list",
	.summary = "List your images",
	.examples = "  cod-image list\n"
		    "  cod-image list --provider aws --region eu-west-1\n",
	.flags = COD_FLAGS(
		{ .name = "provider", .value = "CLOUD", .help = "list those that were published there instead" },
		COD_FLAG_JSON),
	COD_TAKES_ACCESS_FLAGS,
	.run = list,
};

const struct cod_verb cod_image_inspect_verb = {
	.name = "inspect",
	.usage = "[IMAGE]",
	.summary = "Show an image's files, their SHA-256 and its packages",
	.examples = "  cod-image inspect science --json\n",
	.flags = COD_FLAGS(COD_FLAG_JSON),
	.max_words = 1,
	.run = inspect,
};

const struct cod_verb cod_image_delete_verb = {
	.name = "delete",
	.usage = "IMAGE",
	.summary = "Remove an image; clusters that were launched from it go on working",
	.examples = "  cod-image delete science\n",
	.flags = COD_FLAGS({ .name = "provider", .value = "CLOUD", .help = "remove its copies from there instead" },
	                   COD_FLAG_YES, COD_FLAG_JSON),
	COD_TAKES_ACCESS_FLAGS,
	.min_words = 1,
	.max_words = 1,
	.run = delete_image,
};
