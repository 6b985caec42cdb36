#include "cluster/diff.h"

#include "cluster/layers.h"
#include "cluster/site.h"
#include "cluster/file_users.h"
#include "launcher/user_keys.h"

#define SHOWN_MAX 60

static bool is_unsaid(const json_t *origins, const char *key)
{
	return !*cod_origin(origins, key) || cod_equal(cod_origin(origins, key), "default");
}

static void carry(const json_t *current, json_t *wanted, const char *key)
{
	json_object_del(wanted, key);
	json_object_set_new(wanted, key, json_deep_copy(json_object_get(current, key)));
}

static void carry_section(const json_t *current, json_t *wanted, const json_t *origins, bool is_group)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		const char *key = option->flag.name;
		/* A password's hash never equals a new one, and the place is checked when the cluster is opened. */
		bool always = option->type == COD_OPTION_PASSWORD || option->scope == COD_OF_LOCATION;
		if ((option->scope == COD_OF_GROUP) == is_group &&
		    (always ||
		     (is_unsaid(origins, key) && (option->change == COD_FIXED || cod_matches(key, "nodes|image")))))
			carry(current, wanted, key);
	}
}

bool cod_spec_carry_over(const json_t *current, json_t *wanted, const json_t *origins, struct cod_error *err)
{
	carry_section(current, wanted, origins, false);
	carry(current, wanted, "home-id");
	cod_json_each (group, cod_spec_groups(wanted)) {
		const char *name = cod_json_text(group, "name");
		const json_t *old = cod_spec_group(current, name);
		if (old)
			carry_section(old, group, json_object_get(json_object_get(origins, "groups"), name), true);
		if (old && cod_group_autoscales(group))
			json_object_set(group, "nodes", json_object_get(group, "min-nodes"));
	}
	cod_file_users_merge(current, wanted);
	return cod_spec_complete(wanted, err);
}

static bool differs(const json_t *a, const json_t *b, const char *key)
{
	const json_t *first = json_object_get(a, key), *second = json_object_get(b, key);
	if ((!first || json_is_false(first)) && (!second || json_is_false(second)))
		return false;
	return !json_equal(first, second);
}

/* A file, or a list of files, is shown by name. */
static json_t *without_contents(const json_t *value)
{
	if (!json_is_array(value))
		return json_deep_copy(json_object_get(value, "name") ?: value);
	json_t *names = json_array();
	cod_json_each (item, value)
		json_array_append(names, json_object_get(item, "name") ?: item);
	return names;
}

/* @option is NULL for a setting of Slurm's. */
static char *shown(const struct cod_option *option, const json_t *value)
{
	if (!value)
		return cod_copy("none");
	json_auto_t *brief = without_contents(value);
	cod_autofree char *text = option ? cod_option_format(option, brief) : cod_option_text(brief);
	return cod_printable(cod_format("%.*s%s", SHOWN_MAX, text, strlen(text) > SHOWN_MAX ? "..." : ""));
}

static void note(json_t *difference, const char *list, const char *format, ...) COD_PRINTF(3);
static void note(json_t *difference, const char *list, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = cod_vformat(format, arguments);
	va_end(arguments);
	if (!cod_json_contains(json_object_get(difference, list), text))
		json_array_append_new(json_object_get(difference, list), json_string(text));
}

static void note_value(json_t *difference, const char *list, const char *section, const struct cod_option *option,
                       const char *key, const json_t *old, const json_t *new)
{
	cod_autofree char *before = shown(option, json_object_get(old, key)),
			  *after = shown(option, json_object_get(new, key));
	if (cod_equal(before, after))
		note(difference, list, "%s: %s is edited", section, key);
	else
		note(difference, list, "%s: %s from %s to %s", section, key, before, after);
}

/* Only the count of GPUs may change, as it does with the type; the records of the new nodes get it. */
static bool resources_differ(const json_t *old, const json_t *new)
{
	cod_autofree char *before = cod_group_gres(old, 1), *after = cod_group_gres(new, 1);
	return !cod_equal(before, after);
}

static void compare_section(json_t *difference, const struct cod_provider *provider, const json_t *old,
                            const json_t *new, bool is_group)
{
	const char *name = cod_json_text(new, "name");
	cod_autofree char *section = is_group ? cod_format("group %s", name) : cod_copy("cluster");
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		const char *key = option->flag.name;
		if ((option->scope == COD_OF_GROUP) != is_group || !differs(old, new, key) ||
		    (cod_equal(key, "nodes") && cod_group_autoscales(new)))
			continue;
		bool ignored = option->cloud_only && !provider->service;
		/* A host's machines all run on the one image that their supervisor holds. */
		bool fixed = option->change == COD_FIXED || (cod_equal(key, "image") && !provider->service) ||
		             (cod_equal(key, "gres") && resources_differ(old, new));
		note_value(difference, fixed && !ignored ? "obstacles" : "changes", section, option, key, old, new);
		if (cod_equal(key, "nodes"))
			note(difference, "resized", "%s", name);
		/* A stock machine installs its features as it first boots. */
		bool replaces = option->change == COD_REPLACES_NODES ||
		                (cod_equal(key, "with") && json_object_get(new, "stock"));
		if (!replaces || ignored || cod_group_is_external(new))
			continue;
		json_auto_t *groups = is_group ? NULL : cod_spec_own_groups(old);
		cod_json_each (group, groups)
			note(difference, "replaced", "%s", cod_json_text(group, "name"));
		if (is_group)
			note(difference, "replaced", "%s", name);
	}
}

static void compare_groups(json_t *difference, const struct cod_provider *provider, const json_t *current,
                           const json_t *wanted)
{
	cod_json_each (group, cod_spec_groups(wanted)) {
		const char *name = cod_json_text(group, "name");
		const json_t *old = cod_spec_group(current, name);
		if (!old) {
			note(difference, "changes", "group %s is added", name);
			note(difference, "resized", "%s", name);
			continue;
		}
		if (provider->service && cod_group_autoscales(old) != cod_group_autoscales(group))
			note(difference, "obstacles", "group %s: from %s", name,
			     cod_group_autoscales(old) ? "autoscaled to fixed" : "fixed to autoscaled");
		compare_section(difference, provider, old, group, true);
	}
	cod_json_each (group, cod_spec_groups(current)) {
		if (!cod_spec_group(wanted, cod_json_text(group, "name"))) {
			note(difference, "changes", "group %s is removed, with its nodes",
			     cod_json_text(group, "name"));
			json_array_append(json_object_get(difference, "leaving"), group);
		}
	}
}

static bool cannot_change(const char *word, const char *name, const char *key)
{
	return cod_equal(key, "uid") || (cod_equal(word, "mount") && cod_matches(name, "/home|/apps"));
}

static void note_keys(json_t *difference, const char *section, const json_t *old, const json_t *new)
{
	cod_autofree char *dropped = cod_keys_fingerprints(old, new), *added = cod_keys_fingerprints(new, old);
	if (dropped)
		note(difference, "changes", "%s: ssh-key drops %s", section, dropped);
	if (added)
		note(difference, "changes", "%s: ssh-key adds %s", section, added);
	if (!dropped && !added)
		note(difference, "changes", "%s: ssh-key is edited", section);
}

/* Users, or mounts. */
static void compare_items(json_t *difference, const json_t *current, const json_t *wanted, const char *word,
                          const char *named_by, const struct cod_option *options)
{
	cod_autofree char *member = cod_format("%ss", word);
	const json_t *before = json_object_get(current, member), *after = json_object_get(wanted, member);
	cod_json_each (item, after) {
		const char *name = cod_json_text(item, named_by);
		const json_t *old = cod_json_find(before, named_by, name);
		cod_autofree char *section = cod_format("%s %s", word, name);
		if (!old)
			note(difference, cannot_change(word, name, "") ? "obstacles" : "changes", "%s is added",
			     section);
		for (const struct cod_option *option = options; old && option->flag.name; option++) {
			const char *key = option->flag.name;
			if (!differs(old, item, key))
				continue;
			if (option->type == COD_OPTION_SSH_KEYS)
				note_keys(difference, section, json_object_get(old, key), json_object_get(item, key));
			else
				note_value(difference, cannot_change(word, name, key) ? "obstacles" : "changes",
				           section, option, key, old, item);
		}
	}
	cod_json_each (item, before) {
		const char *name = cod_json_text(item, named_by);
		if (!cod_json_find(after, named_by, name))
			note(difference, cannot_change(word, name, "") ? "obstacles" : "changes", "%s %s is removed",
			     word, name);
	}
}

static void compare_slurm(json_t *difference, const json_t *old, const json_t *new)
{
	json_auto_t *all = json_object();
	const char *key;
	json_t *value;
	json_object_update(all, (json_t *)old);
	json_object_update(all, (json_t *)new);
	json_object_foreach (all, key, value)
		if (differs(old, new, key))
			note_value(difference, "changes", "slurm", NULL, key, old, new);
}

json_t *cod_spec_difference(const struct cod_provider *provider, const json_t *current, const json_t *wanted)
{
	json_t *difference =
		json_pack("{s:[], s:[], s:[], s:[], s:[]}", "changes", "obstacles", "leaving", "resized", "replaced");
	compare_section(difference, provider, current, wanted, false);
	compare_groups(difference, provider, current, wanted);
	compare_items(difference, current, wanted, "user", "name", cod_user_options);
	compare_items(difference, current, wanted, "mount", "path", cod_mount_options);
	compare_slurm(difference, json_object_get(current, "slurm"), json_object_get(wanted, "slurm"));
	if (provider->service && !cod_spec_empowers_head(current) && cod_spec_empowers_head(wanted))
		note(difference, "obstacles",
		     "the head was launched with no rights on the cloud, which max-nodes and stop-after need");
	return difference;
}
