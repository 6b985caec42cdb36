#include "builder/features.h"

#include "builder/recipe.h"
#include "builder/source.h"
#include "cluster/image.h"
#include "cluster/options.h"

#define DERIVED_PREFIX "with-"

static int by_text(const json_t *a, const json_t *b)
{
	return strcmp(json_string_value(a), json_string_value(b));
}

bool cod_features_add(json_t *recipe, const char *list, struct cod_error *err)
{
	cod_autofree char *copy = cod_lower(cod_copy(list)), *folder = cod_source_path("features");
	cod_cleanup(cod_strings_free) struct cod_strings known = { 0 };
	cod_folder_list(folder, &known);
	/* A recipe with none has no such key, and so stays equal to one from before there were any. */
	json_auto_t *features = json_incref(json_object_get(recipe, "features")) ?: json_array();
	for (char *rest = copy, *name; (name = strsep(&rest, ", "));) {
		if (!*name || cod_json_contains(features, name))
			continue;
		size_t i = 0;
		while (i < known.count && !cod_equal(known.items[i], name))
			i++;
		cod_autofree char *choices = cod_strings_join(cod_strings_argv(&known), ", ");
		if (i == known.count)
			return cod_fail_usage(err, "--with: there is no feature '%.80s'; there are: %s", name, choices);
		json_array_append_new(features, json_string(name));
		json_object_set(recipe, "features", features);
	}
	cod_json_sort(features, by_text);
	return true;
}

char *cod_feature_file(const json_t *feature, const char *name)
{
	cod_autofree char *relative = cod_format("features/%s/%s", json_string_value(feature), name),
			  *path = cod_source_path(relative);
	return cod_file_exists(path) ? cod_take(path) : NULL;
}

static void drop(struct cod_strings *list, const char *item)
{
	cod_cleanup(cod_strings_free) struct cod_strings old = *list;
	*list = (struct cod_strings){ 0 };
	for (size_t i = 0; i < old.count; i++)
		if (!cod_equal(old.items[i], item))
			cod_strings_add(list, old.items[i]);
}

bool cod_features_amend(const json_t *recipe, const char *name, struct cod_strings *list, struct cod_error *err)
{
	cod_json_each (feature, json_object_get(recipe, "features")) {
		cod_autofree char *path = cod_feature_file(feature, name);
		cod_cleanup(cod_strings_free) struct cod_strings lines = { 0 };
		if (path && !cod_source_read_list(path, &lines, err))
			return false;
		for (size_t i = 0; i < lines.count; i++)
			if (*lines.items[i] == '-')
				drop(list, lines.items[i] + 1);
			else
				cod_strings_add(list, lines.items[i]);
	}
	return true;
}

static const char *first_missing(const json_t *recipe, const json_t *features)
{
	cod_json_each (feature, features)
		if (!cod_json_contains(json_object_get(recipe, "features"), json_string_value(feature)))
			return json_string_value(feature);
	return NULL;
}

static bool differ_in_features_only(const json_t *a, const json_t *b)
{
	json_auto_t *first = json_deep_copy(a), *second = json_deep_copy(b);
	json_object_del(first, "features");
	json_object_del(second, "features");
	return json_equal(first, second);
}

/* An image that has the usual name has another recipe, and may be the user's own, so it is not built over. */
static char *derived_name(const json_t *recipe, const json_t *manifests)
{
	cod_autofree char *features = cod_json_join(json_object_get(recipe, "features"), "-");
	cod_autofree char *seed = cod_copy(features);
	char *name = cod_format(DERIVED_PREFIX "%s", features);
	while (!cod_matches(name, COD_NAME_PATTERN) || cod_json_find(manifests, "name", name)) {
		char hash[COD_SHA256_HEX];
		cod_sha256(seed, strlen(seed), hash);
		cod_append(&seed, "+");
		free(name);
		name = cod_format(DERIVED_PREFIX "%.8s", hash);
	}
	return name;
}

static bool derive(json_t *recipe, const json_t *features, char **ret_name, json_t **ret_recipe, struct cod_error *err)
{
	json_auto_t *manifests = NULL;
	if (!cod_image_load_all(&manifests, err))
		return false;
	cod_json_each (manifest, manifests) {
		json_t *other = json_object_get(manifest, "recipe");
		if (cod_after(cod_json_text(manifest, "name"), DERIVED_PREFIX) &&
		    differ_in_features_only(recipe, other) && !first_missing(other, features) &&
		    !first_missing(other, json_object_get(recipe, "features"))) {
			*ret_name = cod_copy(cod_json_text(manifest, "name"));
			*ret_recipe = json_incref(other);
			return true;
		}
	}
	cod_autofree char *list = cod_json_join(features, ",");
	if (!cod_features_add(recipe, list, err))
		return false;
	*ret_name = derived_name(recipe, manifests);
	*ret_recipe = json_incref(recipe);
	return true;
}

/* Only the default image is made from nothing: any other name that is missing is more likely a slip. */
bool cod_features_choose_image(const char *asked, const json_t *features, char **ret_name, json_t **ret_recipe,
                               struct cod_error *err)
{
	bool is_default = cod_equal(asked, COD_DEFAULT_IMAGE);
	json_auto_t *existing = NULL, *recipe = NULL;
	if (cod_image_load(asked, &existing, err))
		recipe = json_incref(json_object_get(existing, "recipe"));
	else if (err->kind != COD_ERROR_NOT_FOUND || !is_default || !cod_recipe_from_flags(NULL, &recipe, err))
		return false;

	const char *missing = first_missing(recipe, features);
	if (missing && is_default)
		return derive(recipe, features, ret_name, ret_recipe, err);
	if (missing)
		return cod_fail_usage(err,
		                      "image %s lacks the feature %s; build it again, adding --with %s to the flags "
		                      "that it was built with",
		                      asked, missing, missing);
	*ret_name = cod_copy(asked);
	*ret_recipe = cod_take(recipe);
	return true;
}
