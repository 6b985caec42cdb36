#include "builder/build.h"

#include "builder/base.h"
#include "builder/features.h"
#include "builder/format.h"
#include "builder/recipe.h"
#include "builder/stage.h"
#include "cluster/folders.h"
#include "cluster/image.h"
#include "common/clock.h"
#include "common/progress.h"
#include "common/userns.h"

#include <time.h>

#define LOCK_WAIT_MS (3 * COD_HOUR)
#define ATTEMPTS 3 /* of a build whose image another build changes while it waits */
/* Raised when the same inputs are to give another file. */
#define BUILDER_REVISION "1"

/* One provider's file, and what it is made from. */
struct target {
	const struct cod_provider *provider;
	struct cod_layer layer;
	char base[COD_SHA256_HEX], inputs[COD_SHA256_HEX];
};

static void target_free(struct target *target)
{
	cod_layer_free(&target->layer);
}

static bool find_inputs(const json_t *recipe, struct target *target, struct cod_error *err)
{
	const struct cod_image_kind *kind = &target->provider->image;
	if (!cod_base_key(recipe, kind, target->base, err) || !cod_layer_load(kind, &target->layer, err))
		return false;
	cod_cleanup(EVP_MD_CTX_freep) EVP_MD_CTX *digest = cod_must(EVP_MD_CTX_new());
	cod_autofree char *heading = cod_format(BUILDER_REVISION " %s %s\n", target->provider->name, target->base);
	unsigned char sum[32];
	EVP_DigestInit(digest, EVP_sha256());
	EVP_DigestUpdate(digest, heading, strlen(heading));
	cod_layer_digest(&target->layer, digest);
	EVP_DigestFinal(digest, sum, NULL);
	cod_hex(sum, sizeof(sum), target->inputs);
	return true;
}

static bool is_current(const json_t *manifest, const struct target *target)
{
	const json_t *file = cod_image_file(manifest, target->provider->name);
	struct stat status;
	return cod_equal(cod_json_text(file, "inputs"), target->inputs) &&
	       stat(cod_json_text(file, "path"), &status) == 0 && status.st_size == cod_json_integer(file, "size");
}

static void put_file(json_t *manifest, json_t *file)
{
	json_t *files = json_object_get(manifest, "files");
	cod_json_each (old, files) {
		if (json_equal(json_object_get(old, "provider"), json_object_get(file, "provider"))) {
			json_array_set_new(files, old_index, file);
			return;
		}
	}
	json_array_append_new(files, file);
}

static bool make_file(json_t *manifest, const struct target *target, const char *scratch, struct cod_error *err)
{
	const char *name = cod_json_text(manifest, "name");
	const struct cod_provider *provider = target->provider;
	cod_autofree char *base = cod_base_path(target->base), *draft = cod_format("%s/" COD_STAGE_FILE, scratch);
	struct cod_stage stage = {
		.kind = &provider->image,
		.layer = &target->layer,
		.base = base,
		.scratch = scratch,
		.shop.epoch = cod_json_integer(json_object_get(manifest, "recipe"), "epoch") ?: time(NULL),
		.shop.seed = target->inputs,
	};
	json_auto_t *packages = NULL;
	char sha256[COD_SHA256_HEX];
	cod_progress("Packing the image for %s", provider->name);
	if (!cod_stage_build(&stage, &packages, err) || !cod_sha256_file(draft, sha256, err))
		return false;

	/* Under a name of its own, so that the old file is good until the manifest has been replaced. */
	cod_autofree char *folder = cod_image_folder(name);
	cod_autofree char *file = cod_format("%s-%s-%.12s.%s", name, provider->name, sha256,
	                                     cod_file_format(provider->image.format)->extension);
	cod_autofree char *path = cod_format("%s/%s", folder, file);
	struct stat status;
	if (!cod_folder_make(folder, 0700, err))
		return false;
	if (stat(draft, &status) < 0 || rename(draft, path) < 0)
		return cod_fail_errno(err, "cannot write %s: %m", path);
	json_t *entry =
		json_pack("{s:s, s:s, s:s, s:I, s:s, s:s}", "provider", provider->name, "file", file, "sha256", sha256,
	                  "size", (json_int_t)status.st_size, "base", target->base, "inputs", target->inputs);
	cod_json_set_text(entry, "path", path);
	put_file(manifest, entry);
	json_object_update(json_object_get(manifest, "packages"), packages);
	return true;
}

static bool make_files(const struct cod_build *build, json_t *manifest, const char *scratch, struct cod_error *err)
{
	json_auto_t *bases_made = json_object();
	for (const struct cod_provider *const *provider = build->providers; *provider; provider++) {
		cod_cleanup(target_free) struct target target = { .provider = *provider };
		if (!find_inputs(build->recipe, &target, err))
			return false;
		if (is_current(manifest, &target))
			continue;
		cod_autofree char *base = cod_base_path(target.base);
		if (!json_object_get(bases_made, target.base) && (build->fresh || !cod_file_exists(base))) {
			cod_note("Building image %s from Debian's packages. This takes %s, once.", build->name,
			         json_object_get(build->recipe, "features") ? "some minutes" : "a minute or two");
			if (!cod_base_build(build->recipe, &(*provider)->image, target.base, scratch, err))
				return false;
			json_object_set_new(bases_made, target.base, json_true());
		}
		if (!make_file(manifest, &target, scratch, err))
			return false;
	}

	char built[32];
	strftime(built, sizeof(built), "%FT%TZ", gmtime(&(time_t){ time(NULL) }));
	cod_json_set_text(manifest, "built", built);
	cod_json_set_text(manifest, "cod_version", COD_VERSION);
	return cod_check_interrupt(err) && cod_image_store(manifest, err);
}

/* Such a file stays until its provider next needs it, and is then made from packages that are fresh too. */
static void mark_out_of_date(json_t *manifest)
{
	cod_json_each (file, json_object_get(manifest, "files")) {
		json_object_del(file, "inputs");
		json_object_del(file, "base");
	}
}

/* Files for other providers stay with the image as long as it installs the same. */
static bool starting_manifest(const struct cod_build *build, json_t **ret, struct cod_error *err)
{
	json_auto_t *existing = NULL;
	if (!cod_image_load(build->name, &existing, err) && err->kind != COD_ERROR_NOT_FOUND &&
	    !(err->kind == COD_ERROR_MALFORMED && build->replaces))
		return false;
	if (existing && cod_recipes_install_the_same(json_object_get(existing, "recipe"), build->recipe)) {
		json_object_set(existing, "recipe", build->recipe);
		if (build->fresh)
			mark_out_of_date(existing);
		*ret = cod_take(existing);
		return true;
	}
	if (existing && !build->replaces)
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "another build has changed image %s; try again", build->name);
	*ret = json_pack("{s:i, s:s, s:O, s:[], s:{}}", "version", COD_MANIFEST_VERSION, "name", build->name, "recipe",
	                 build->recipe, "files", "packages");
	return true;
}

static bool is_built_for(const struct cod_build *build, const char *provider)
{
	for (const struct cod_provider *const *each = build->providers; *each; each++)
		if (cod_equal((*each)->name, provider))
			return true;
	return false;
}

/* Before the slow part, while Ctrl-C still leaves the image as it was. */
static void say_what_is_dropped(const struct cod_build *build, const json_t *manifest)
{
	json_auto_t *existing = NULL;
	if (!cod_image_load(build->name, &existing, &(struct cod_error){ 0 }))
		return;
	cod_autofree char *losses = cod_recipe_losses(json_object_get(existing, "recipe"), build->recipe);
	cod_json_each (file, json_object_get(existing, "files")) {
		const char *provider = cod_json_text(file, "provider");
		cod_autofree char *loss = cod_format("its file for %s", provider);
		if (!is_built_for(build, provider) && !cod_image_file(manifest, provider))
			cod_append_item(&losses, ", ", loss);
	}
	if (losses)
		cod_note("This replaces the recipe of image %s, and drops %s.", build->name, cod_printable(losses));
}

static bool all_current(const struct cod_build *build, const json_t *manifest, bool *ret, struct cod_error *err)
{
	*ret = true;
	for (const struct cod_provider *const *provider = build->providers; *provider && *ret; provider++) {
		cod_cleanup(target_free) struct target target = { .provider = *provider };
		if (!find_inputs(build->recipe, &target, err))
			return false;
		*ret = is_current(manifest, &target);
	}
	return true;
}

/* Removes the image's files that its manifest does not name, and with no manifest, the folder. */
static bool sweep_image(const char *name, struct cod_error *err)
{
	cod_autofree char *folder = cod_image_folder(name);
	json_auto_t *manifest = NULL;
	if (!cod_image_load(name, &manifest, err))
		return err->kind == COD_ERROR_NOT_FOUND && cod_tree_remove(folder, err);
	cod_cleanup(cod_strings_free) struct cod_strings entries = { 0 };
	cod_folder_list(folder, &entries);
	for (size_t i = 0; i < entries.count; i++) {
		cod_autofree char *path = cod_format("%s/%s", folder, entries.items[i]);
		if (!cod_equal(entries.items[i], COD_MANIFEST_FILE) &&
		    !cod_json_find(json_object_get(manifest, "files"), "path", path) && !cod_tree_remove(path, err))
			return false;
	}
	return true;
}

static bool sweep_cache(struct cod_error *err)
{
	json_auto_t *manifests = NULL;
	if (!cod_image_load_all(&manifests, err)) {
		cod_note("Nothing was dropped from the cache, since %s", err->message);
		return true;
	}
	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++)
		if ((*provider)->prune_images && !(*provider)->prune_images(manifests, err))
			return false;
	return cod_bases_prune(manifests, err);
}

/* Before the slow part, rather than after it. */
static bool check_tools(const struct cod_build *build, struct cod_error *err)
{
	for (const struct cod_provider *const *provider = build->providers; *provider; provider++)
		if (!cod_file_format_check_tools((*provider)->image.format, err))
			return false;
	return cod_userns_check(err);
}

static bool lock_store(int *ret_lock, struct cod_error *err)
{
	cod_autofree char *images = cod_cache_path("images");
	return cod_folder_make(images, 0700, err) &&
	       cod_file_lock(images, "another cod-image", LOCK_WAIT_MS, ret_lock, err);
}

bool cod_build_image(const struct cod_build *build, json_t **ret_manifest, struct cod_error *err)
{
	json_auto_t *manifest = NULL;
	bool current;
	if (!starting_manifest(build, &manifest, err) || !all_current(build, manifest, &current, err))
		return false;
	if (!current) {
		cod_autofree char *work = cod_cache_path("work"), *scratch = cod_format("%s/build", work);
		cod_autoclose int lock = -1;
		json_decref(cod_take(manifest)); /* whoever held the lock may have changed it */
		if (!check_tools(build, err) || !lock_store(&lock, err) || !starting_manifest(build, &manifest, err))
			return false;
		say_what_is_dropped(build, manifest);
		bool made = cod_userns_remove(work, err) && cod_folder_make(work, 0700, err) &&
		            cod_userns_make_folder(scratch, err) && make_files(build, manifest, scratch, err);
		struct cod_error ignored;
		cod_interrupt_forget();
		cod_userns_remove(work, &ignored);
		sweep_image(build->name, &ignored);
		if (!made || !sweep_cache(err))
			return false;
	}
	*ret_manifest = cod_take(manifest);
	return true;
}

static bool stored_recipe(const struct cod_build *build, json_t **ret_recipe, struct cod_error *err)
{
	json_auto_t *manifest = NULL;
	if (!cod_image_load(build->name, &manifest, err) && err->kind != COD_ERROR_NOT_FOUND)
		return false;
	*ret_recipe = json_deep_copy(json_object_get(manifest, "recipe") ?: build->recipe);
	json_object_set(*ret_recipe, "mirror", json_object_get(build->recipe, "mirror"));
	json_object_set(*ret_recipe, "epoch", json_object_get(build->recipe, "epoch"));
	return true;
}

bool cod_rebuild_image(const struct cod_build *build, json_t **ret_manifest, struct cod_error *err)
{
	for (int attempt = 1;; attempt++) {
		json_auto_t *recipe = NULL;
		if (!stored_recipe(build, &recipe, err))
			return false;
		struct cod_build again = { build->name, recipe, build->providers, .fresh = build->fresh };
		if (cod_build_image(&again, ret_manifest, err))
			return true;
		if (err->kind != COD_ERROR_TRY_AGAIN || attempt == ATTEMPTS)
			return false;
	}
}

bool cod_refresh_image(const struct cod_provider *provider, const char *asked, const json_t *features,
                       json_t **ret_manifest, struct cod_error *err)
{
	const struct cod_provider *providers[] = { provider, NULL };
	for (int attempt = 1;; attempt++) {
		cod_autofree char *name = NULL;
		json_auto_t *recipe = NULL;
		if (!cod_features_choose_image(asked, features, &name, &recipe, err))
			return false;
		if (cod_build_image(&(struct cod_build){ name, recipe, providers, .fresh = false }, ret_manifest, err))
			return true;
		if (err->kind != COD_ERROR_TRY_AGAIN || attempt == ATTEMPTS)
			return false;
	}
}

bool cod_delete_image(const char *name, struct cod_error *err)
{
	json_auto_t *manifest = NULL;
	cod_autoclose int lock = -1;
	/* A damaged manifest is a reason to delete an image, not an obstacle. */
	if ((!cod_image_load(name, &manifest, err) && err->kind != COD_ERROR_MALFORMED) || !lock_store(&lock, err))
		return false;
	cod_autofree char *folder = cod_image_folder(name), *path = cod_format("%s/" COD_MANIFEST_FILE, folder);
	cod_autofree char *work = cod_cache_path("work");
	return cod_tree_remove(path, err) && cod_tree_remove(folder, err) && cod_userns_remove(work, err) &&
	       sweep_cache(err);
}
