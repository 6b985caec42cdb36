#include "builder/recipe.h"

#include "builder/features.h"
#include "common/crypto.h"

#define SCRIPT_MAX COD_MIB
#define SCRIPTS_MAX 8

/* A BOM or a carriage return would hide the script's interpreter from the kernel. */
static void make_plain(struct cod_bytes *script)
{
	const char *from = cod_after(script->data, "\xef\xbb\xbf") ?: script->data, *end = script->data + script->size;
	if (strlen(script->data) != script->size)
		return; /* a program, or a script with a binary payload */
	/* Where there are line feeds, a lone carriage return is data. */
	bool has_line_feeds = strchr(from, '\n');
	char *to = script->data;
	for (; from < end; from++)
		if (from[0] == '\r' && !has_line_feeds)
			*to++ = '\n';
		else if (from[0] != '\r' || from[1] != '\n')
			*to++ = *from;
	*to = '\0';
	script->size = (size_t)(to - script->data);
}

static bool add_script(json_t *scripts, const char *path, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes script = { 0 };
	if (json_array_size(scripts) == SCRIPTS_MAX)
		return cod_fail_usage(err, "an image takes up to %d scripts", SCRIPTS_MAX);
	if (!cod_file_read(path, SCRIPT_MAX, &script, err))
		return cod_fail_usage(err, "--script: %s", err->message);
	/* With no mark, one of the first two bytes is a NUL, as in no program or script. */
	if (cod_after(script.data, "\xff\xfe") || cod_after(script.data, "\xfe\xff") ||
	    (script.size >= 2 && strlen(script.data) < 2))
		return cod_fail_usage(err, "--script: %s is in UTF-16; save it as UTF-8", path);
	make_plain(&script);
	cod_autofree char *encoded = cod_base64(script.data, script.size);
	json_array_append_new(scripts, json_pack("{s:s, s:s}", "name", basename(path), "base64", encoded));
	return true;
}

static bool add_packages(json_t *packages, const char *list, struct cod_error *err)
{
	cod_autofree char *copy = cod_copy(list);
	for (char *rest = copy, *name; (name = strsep(&rest, ", "));) {
		if (*name && !cod_matches(name, "[a-z0-9][a-z0-9+.-]{1,100}(=[A-Za-z0-9+.:~-]{1,100})?"))
			return cod_fail_usage(err, "--package: '%.80s' is not the name of a Debian package", name);
		if (*name && !cod_json_contains(packages, name))
			json_array_append_new(packages, json_string(name));
	}
	return true;
}

bool cod_recipe_from_flags(const json_t *flags, json_t **ret, struct cod_error *err)
{
	json_auto_t *recipe = json_pack("{s:[], s:[]}", "packages", "scripts");
	cod_json_each (list, json_object_get(flags, "package"))
		if (!add_packages(json_object_get(recipe, "packages"), json_string_value(list), err))
			return false;
	cod_json_each (list, json_object_get(flags, "with"))
		if (!cod_features_add(recipe, json_string_value(list), err))
			return false;
	cod_json_each (path, json_object_get(flags, "script"))
		if (!add_script(json_object_get(recipe, "scripts"), json_string_value(path), err))
			return false;

	const char *mirror = json_string_value(json_object_get(flags, "mirror")), *epoch = getenv("SOURCE_DATE_EPOCH");
	if (mirror && !cod_matches(mirror, "(https?|file|copy)://[A-Za-z0-9._~:/%+=-]+"))
		return cod_fail_usage(err, "--mirror takes the URL of a Debian archive, with no password in it");
	cod_json_set_text(recipe, "mirror", mirror);
	if (epoch && *epoch) {
		int64_t seconds;
		if (!cod_parse_integer(epoch, 1, UINT32_MAX, &seconds))
			return cod_fail_usage(err, "SOURCE_DATE_EPOCH should be a number of seconds since 1970");
		cod_json_set_integer(recipe, "epoch", seconds);
	}
	*ret = cod_take(recipe);
	return true;
}

bool cod_recipe_is_given(const json_t *flags)
{
	return json_object_get(flags, "with") || json_object_get(flags, "package") || json_object_get(flags, "script");
}

bool cod_recipes_install_the_same(const json_t *a, const json_t *b)
{
	for (const char *const *key = COD_ARGV("features", "packages", "scripts"); *key; key++)
		if (!json_equal(json_object_get(a, *key) ?: json_null(), json_object_get(b, *key) ?: json_null()))
			return false;
	return true;
}

static void add_loss(char **losses, const char *kind, const char *name)
{
	cod_autofree char *item = cod_format("the %s %s", kind, name);
	cod_append_item(losses, ", ", item);
}

char *cod_recipe_losses(const json_t *old, const json_t *new)
{
	char *losses = NULL;
	cod_json_each (feature, json_object_get(old, "features"))
		if (!cod_json_contains(json_object_get(new, "features"), json_string_value(feature)))
			add_loss(&losses, "feature", json_string_value(feature));
	cod_json_each (package, json_object_get(old, "packages"))
		if (!cod_json_contains(json_object_get(new, "packages"), json_string_value(package)))
			add_loss(&losses, "package", json_string_value(package));
	const json_t *scripts = json_object_get(new, "scripts");
	cod_json_each (script, json_object_get(old, "scripts")) {
		const char *name = cod_json_text(script, "name");
		if (!cod_json_find(scripts, "base64", cod_json_text(script, "base64")))
			add_loss(&losses,
			         cod_json_find(scripts, "name", name) ? "earlier text of the script" : "script", name);
	}
	if (json_object_get(old, "mirror") && !json_object_get(new, "mirror"))
		add_loss(&losses, "mirror", cod_json_text(old, "mirror"));
	return losses;
}
