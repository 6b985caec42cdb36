#include "builder/recipe.h"

#include "builder/features.h"
#include "common/crypto.h"
#include "common/text_file.h"

#define SCRIPT_MAX COD_MIB
#define SCRIPTS_MAX 8

/* A byte order mark or a carriage return would hide the script's interpreter from the kernel. */
static char *plain_script(const char *script)
{
	char *text = cod_copy(cod_text_skip_bom(script));

	/* Where there are line feeds, a lone carriage return is data. */
	if (strchr(text, '\n'))
		return cod_unix_lines(text);

	for (char *at = strchr(text, '\r'); at; at = strchr(at, '\r'))
		*at = '\n';
	return text;
}

/* A program, or a script with a binary payload, is taken as it is. */
static char *encode_script(const struct cod_bytes *script)
{
	if (strlen(script->data) != script->size)
		return cod_base64(script->data, script->size);

	cod_autofree char *text = plain_script(script->data);
	return cod_base64(text, strlen(text));
}

static bool add_script(struct cod_recipe *recipe, const char *path, struct cod_error *err)
{
	if (recipe->scripts.count == SCRIPTS_MAX)
		return cod_fail_usage(err, "an image takes up to %d scripts", SCRIPTS_MAX);

	cod_cleanup(cod_bytes_free) struct cod_bytes content = { 0 };
	if (!cod_file_read(path, SCRIPT_MAX, &content, err)) {
		cod_error_prefix(err, "--script");
		return cod_fail_as(err, COD_ERROR_USAGE);
	}
	if (cod_bytes_are_utf16(&content))
		return cod_fail_usage(err, "--script: %s is in UTF-16; save it as UTF-8", path);

	struct cod_recipe_script *script = cod_list_add(&recipe->scripts);
	script->name = cod_copy(basename(path));
	script->base64 = encode_script(&content);
	return true;
}

static bool add_packages(struct cod_recipe *recipe, const char *list, struct cod_error *err)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_strings_split(&names, list, ", ");

	cod_each (name, names) {
		if (!cod_matches(*name, "[a-z0-9][a-z0-9+.-]{1,100}(=[A-Za-z0-9+.:~-]{1,100})?"))
			return cod_fail_usage(err, "--package: '%.80s' is not the name of a Debian package", *name);
		cod_strings_add_once(&recipe->packages, *name);
	}
	return true;
}

/* The flags that say what to install. */
static const struct content_flag {
	const char *name;
	bool (*add)(struct cod_recipe *recipe, const char *value, struct cod_error *err);
} content_flags[] = {
	{ "package", add_packages },
	{ "with", cod_features_add },
	{ "script", add_script },
	{ 0 },
};

bool cod_recipe_read_epoch(struct cod_recipe *recipe, struct cod_error *err)
{
	const char *epoch = cod_environment("SOURCE_DATE_EPOCH");
	if (epoch && !cod_parse_integer(epoch, 1, UINT32_MAX, &recipe->epoch))
		return cod_fail_usage(err, "SOURCE_DATE_EPOCH should be a number of seconds since 1970");
	return true;
}

bool cod_recipe_from_flags(const struct cod_arguments *arguments, struct cod_recipe *recipe, struct cod_error *err)
{
	for (const struct content_flag *flag = content_flags; flag->name; flag++) {
		cod_autostrings struct cod_strings values = { 0 };
		cod_flag_texts(arguments, flag->name, &values);
		cod_each (value, values)
			if (!flag->add(recipe, *value, err))
				return false;
	}

	const char *mirror = cod_flag_text(arguments, "mirror");
	if (mirror && !cod_matches(mirror, "(https?|file|copy)://[A-Za-z0-9._~:/%+=-]+"))
		return cod_fail_usage(err, "--mirror takes the URL of a Debian archive, with no password in it");
	cod_set_text(&recipe->mirror, mirror);

	return cod_recipe_read_epoch(recipe, err);
}

bool cod_recipe_is_given(const struct cod_arguments *arguments)
{
	for (const struct content_flag *flag = content_flags; flag->name; flag++)
		if (cod_flag_given(arguments, flag->name))
			return true;
	return false;
}

bool cod_recipes_install_the_same(const struct cod_recipe *a, const struct cod_recipe *b)
{
	struct cod_recipe a_as_b = *a;
	a_as_b.mirror = b->mirror;
	a_as_b.epoch = b->epoch;
	return cod_schema_equal(&cod_recipe_schema, &a_as_b, b);
}

static void add_loss(char **losses, const char *kind, const char *name)
{
	cod_autofree char *item = cod_format("the %s %s", kind, name);
	cod_append_item(losses, ", ", item);
}

static void add_script_loss(char **losses, const struct cod_recipe_script *old, const struct cod_recipe *new)
{
	bool has_its_name = false;
	cod_each (script, new->scripts) {
		if (cod_equal(script->base64 ?: "", old->base64 ?: ""))
			return;
		has_its_name |= cod_equal(script->name, old->name);
	}
	add_loss(losses, has_its_name ? "earlier text of the script" : "script", old->name);
}

char *cod_recipe_losses(const struct cod_recipe *old, const struct cod_recipe *new)
{
	char *losses = NULL;
	cod_each (feature, old->features)
		if (!cod_strings_contain(&new->features, *feature))
			add_loss(&losses, "feature", *feature);
	cod_each (package, old->packages)
		if (!cod_strings_contain(&new->packages, *package))
			add_loss(&losses, "package", *package);
	cod_each (script, old->scripts)
		add_script_loss(&losses, script, new);
	if (old->mirror && !new->mirror)
		add_loss(&losses, "mirror", old->mirror);
	return losses;
}
