#include "cluster/image.h"

#include "cluster/folders.h"
#include "cluster/spec.h"
#include "common/file.h"

#define MENDING "; build the image again with all its flags, or with --bare if it had none"

char *cod_image_folder(const char *name)
{
	cod_autofree char *images = cod_cache_path("images");
	return cod_format("%s/%s", images, name);
}

bool cod_image_load(const char *name, json_t **ret_manifest, struct cod_error *err)
{
	if (!cod_name_check("an image", name, err))
		return false;
	cod_autofree char *folder = cod_image_folder(name), *path = cod_format("%s/" COD_MANIFEST_FILE, folder);
	if (!cod_json_load(path, COD_MANIFEST_VERSION, ret_manifest, err)) {
		if (err->kind == COD_ERROR_NOT_FOUND)
			cod_fail(err, COD_ERROR_NOT_FOUND,
			         "there is no image named %s; see 'cod-image list', or make it with 'cod-image build "
			         "--name %s'",
			         name, name);
		if (err->kind == COD_ERROR_MALFORMED)
			cod_error_append(err, MENDING);
		return false;
	}
	for (const char *const *key = COD_ARGV("recipe", "packages", "files"); *key; key++) {
		if (json_typeof(json_object_get(*ret_manifest, *key) ?: json_null()) !=
		    (cod_equal(*key, "files") ? JSON_ARRAY : JSON_OBJECT)) {
			json_decref(cod_take(*ret_manifest));
			return cod_fail(err, COD_ERROR_MALFORMED, "%s is damaged, as it has no \"%s\"" MENDING, path, *key);
		}
	}
	cod_json_each (file, json_object_get(*ret_manifest, "files")) {
		cod_autofree char *file_path = cod_format("%s/%s", folder, cod_json_text(file, "file"));
		cod_json_set_text(file, "path", file_path);
	}
	return true;
}

bool cod_image_store(const json_t *manifest, struct cod_error *err)
{
	cod_autofree char *folder = cod_image_folder(cod_json_text(manifest, "name"));
	cod_autofree char *path = cod_format("%s/" COD_MANIFEST_FILE, folder);
	/* With no paths in it, the store can be moved. */
	json_auto_t *stored = json_deep_copy(manifest);
	cod_json_each (file, json_object_get(stored, "files"))
		json_object_del(file, "path");
	return cod_json_store(path, stored, 0644, err);
}

bool cod_image_load_all(json_t **ret_manifests, struct cod_error *err)
{
	cod_autofree char *images = cod_cache_path("images");
	cod_cleanup(cod_strings_free) struct cod_strings names = { 0 };
	cod_folder_list(images, &names);
	json_auto_t *manifests = json_array();
	for (size_t i = 0; i < names.count; i++) {
		json_t *manifest;
		if (cod_image_load(names.items[i], &manifest, err))
			json_array_append_new(manifests, manifest);
		else if (err->kind != COD_ERROR_NOT_FOUND && err->system_errno != ENOTDIR && err->kind != COD_ERROR_USAGE) /* else it is no image at all */
			return false;
	}
	*ret_manifests = cod_take(manifests);
	return true;
}

json_t *cod_image_file(const json_t *manifest, const char *provider)
{
	return cod_json_find(json_object_get(manifest, "files"), "provider", provider);
}

bool cod_image_any_file(const json_t *manifests, const char *key, const char *text)
{
	cod_json_each (manifest, manifests)
		if (cod_json_find(json_object_get(manifest, "files"), key, text))
			return true;
	return false;
}
