#include "cluster/spec.h"

#include "cluster/user_data.h"

#include <ctype.h>

#define NAME_PATTERN "[a-z][a-z0-9-]{0,19}"
#define NAME_RULE "a lower-case letter, then up to 19 lower-case letters, digits or hyphens"
#define DAY 86400

static const struct cod_option options[] = {
	{ .flag = { "nodes", "N", "how many nodes to start", "5", 'n' },
	  .type = COD_OPTION_COUNT,
	  .of_group = true,
	  .max = COD_NODES_MAX },
	{ .flag = { "name", "NAME", "the cluster's name", "mycluster" }, .pattern = NAME_PATTERN, .rule = NAME_RULE },
	{ .flag = { "provider", "PROVIDER", "where the machines run", "local" },
	  .pattern = NAME_PATTERN,
	  .rule = "the name of a provider, such as local" },
	{ .flag = { "image", "IMAGE", "what the machines boot; see cod-image", "default" },
	  .pattern = NAME_PATTERN,
	  .rule = NAME_RULE },
	{ .flag = { "discovery", "METHOD", "how nodes find the head: auto, static, metadata or mdns", "auto" },
	  .pattern = "auto|static|metadata|mdns",
	  .rule = "auto, static, metadata or mdns" },
	{ .flag = { "lease", "TIME", "how long a silent node keeps its place", "60s" },
	  .type = COD_OPTION_DURATION,
	  .min = 2,
	  .max = DAY },
	{ .flag = { "user-data", "FILE", "your own cloud-config or script, for cloud-init to run", .repeats = true },
	  .type = COD_OPTION_USER_DATA },
	{ .flag = { "on-error", "ACTION", "when the launch fails: cleanup, or abort to keep what was made", "cleanup" },
	  .pattern = "cleanup|abort",
	  .rule = "cleanup or abort" },
	{ .flag = { "timeout", "TIME", "how long to wait for nodes; the default depends on the provider" },
	  .type = COD_OPTION_DURATION,
	  .min = 1,
	  .max = DAY },
};

const struct cod_flag *cod_spec_flag(size_t index)
{
	return index < COD_COUNT(options) ? &options[index].flag : NULL;
}

bool cod_name_check(const char *what, const char *name, struct cod_error *err)
{
	return cod_matches(name, NAME_PATTERN) ||
	       cod_fail_usage(err, "'%.80s' cannot name %s: use " NAME_RULE, name, what);
}

bool cod_duration_parse(const char *text, int64_t *ret_seconds)
{
	static const char units[] = "smhd";
	static const int64_t seconds[] = { 1, 60, 3600, DAY };
	if (!cod_matches(text, "[0-9]{1,9} *[smhdSMHD]?"))
		return false;
	const char *unit = strchr(units, tolower(text[strlen(text) - 1]));
	*ret_seconds = strtoll(text, NULL, 10) * (unit ? seconds[unit - units] : 1);
	return true;
}

bool cod_option_parse(const struct cod_option *option, const char *text, json_t **ret, struct cod_error *err)
{
	long long min = option->min, max = option->max;
	int64_t number = 0;
	switch (option->type) {
	case COD_OPTION_TEXT:
		if (!cod_matches(text, option->pattern))
			return cod_fail_usage(err, "'%.80s' will not do: use %s", text, option->rule);
		*ret = json_string(text);
		return true;
	case COD_OPTION_USER_DATA:
		return cod_user_data_read_part(text, ret, err);
	case COD_OPTION_COUNT:
		if (!cod_parse_integer(text, min, max, &number))
			return cod_fail_usage(err, "'%.80s' will not do: use a whole number from %lld to %lld", text,
			                      min, max);
		break;
	case COD_OPTION_DURATION:
		if (!cod_duration_parse(text, &number) || number < min || number > max)
			return cod_fail_usage(
				err, "'%.80s' will not do: use a time such as 30s, 5m or 2h, from %llds to %lldh", text,
				min, max / 3600);
		break;
	}
	*ret = json_integer(number);
	return true;
}

static bool set_option(json_t *section, const struct cod_option *option, const char *text, struct cod_error *err)
{
	json_t *value = NULL;
	const char *name = option->flag.name;
	if (!text)
		return true;
	if (!cod_option_parse(option, text, &value, err))
		return false;
	if (!option->flag.repeats)
		return json_object_set_new(section, name, value) == 0;
	if (!json_object_get(section, name))
		json_object_set_new(section, name, json_array());
	return json_array_append_new(json_object_get(section, name), value) == 0;
}

/* @given is a flag's text, an array of them, or NULL. */
static bool set_flag(json_t *section, const struct cod_option *option, const json_t *given, struct cod_error *err)
{
	cod_json_each (each, given)
		if (!set_option(section, option, json_string_value(each), err))
			return false;
	return set_option(section, option, json_string_value(given), err);
}

/* Reads each stored value again as if it had been typed, so that one set of rules covers every source. */
static bool complete_section(json_t *section, bool is_group, struct cod_error *err)
{
	for (const struct cod_option *option = options; option < options + COD_COUNT(options); option++) {
		if (option->of_group != is_group)
			continue;
		const json_t *stored = json_object_get(section, option->flag.name);
		/* What is stored is no path: a spec from elsewhere never makes cod read a file. */
		if (option->type == COD_OPTION_USER_DATA) {
			if (!cod_user_data_check_parts(stored, err))
				return cod_fail_within(err, "%s", option->flag.name);
			continue;
		}
		cod_autofree char *text = !stored                  ? NULL
		                          : json_is_string(stored) ? cod_copy(json_string_value(stored))
		                                                   : cod_json_dump(stored);
		if (!set_option(section, option, text ?: option->flag.fallback, err))
			return cod_fail_within(err, "%s", option->flag.name);
	}
	return true;
}

bool cod_spec_complete(json_t *spec, struct cod_error *err)
{
	if (json_array_size(cod_spec_groups(spec)) == 0)
		return cod_fail_usage(err, "the cluster has no node group");
	cod_json_each (group, cod_spec_groups(spec))
		if (!cod_name_check("a group", cod_json_text(group, "name"), err) ||
		    !complete_section(group, true, err))
			return false;
	return complete_section(spec, false, err);
}

bool cod_spec_from_flags(const json_t *flags, json_t **ret_spec, struct cod_error *err)
{
	json_auto_t *spec = json_pack("{s:[{s:s}]}", "groups", "name", COD_DEFAULT_GROUP);
	for (const struct cod_option *option = options; option < options + COD_COUNT(options); option++) {
		const json_t *given = json_object_get(flags, option->flag.name);
		if (!set_flag(option->of_group ? cod_spec_group(spec, NULL) : spec, option, given, err))
			return cod_fail_within(err, "--%s", option->flag.name);
	}
	if (!cod_spec_complete(spec, err))
		return false;
	*ret_spec = cod_take(spec);
	return true;
}

json_t *cod_spec_groups(const json_t *spec)
{
	return json_object_get(spec, "groups");
}

json_t *cod_spec_group(const json_t *spec, const char *name)
{
	return name ? cod_json_find(cod_spec_groups(spec), "name", name) : json_array_get(cod_spec_groups(spec), 0);
}

bool cod_spec_need_group(const json_t *spec, const char *name, json_t **ret_group, struct cod_error *err)
{
	if ((*ret_group = cod_spec_group(spec, name)))
		return true;
	cod_autofree char *known = NULL;
	cod_json_each (group, cod_spec_groups(spec))
		cod_append_item(&known, ", ", cod_json_text(group, "name"));
	return cod_fail_usage(err, "cluster %s has no group '%.80s'; it has: %s", cod_json_text(spec, "name"), name,
	                      known);
}
