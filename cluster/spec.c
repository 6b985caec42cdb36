#include "cluster/spec.h"

#include "cluster/admin.h"
#include "cluster/share.h"
#include "cluster/site.h"
#include "cluster/ssh_keys.h"
#include "cluster/user_data.h"

#define TIME_LIMIT_MAX_S (9999 * (int64_t)86400)

static bool is_for_access(const struct cod_option *option)
{
	return option->scope == COD_OF_LOCATION || option->scope == COD_OF_COMMAND;
}

const struct cod_flag *cod_spec_flag(size_t index)
{
	return cod_options[index].flag.name ? &cod_options[index].flag : NULL;
}

const struct cod_flag *cod_access_flag(size_t index)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++)
		if (is_for_access(option) && index-- == 0)
			return &option->flag;
	return NULL;
}

bool cod_name_check(const char *what, const char *name, struct cod_error *err)
{
	return cod_matches(name, COD_NAME_PATTERN) ||
	       cod_fail_usage(err, "'%.80s' cannot name %s: use " COD_NAME_RULE, name, what);
}

bool cod_new_group_name_check(const char *name, struct cod_error *err)
{
	/* In slurm.conf, PartitionName=DEFAULT sets the defaults of the others, and makes no partition. */
	if (cod_equal(name, "default"))
		return cod_fail_usage(err, "Slurm can have no partition named default; name the group otherwise, and "
		                           "make it the default one with 'default = yes'");
	return cod_name_check("a group", name, err);
}

static bool parse_text(const struct cod_option *option, const char *text, json_t **ret, struct cod_error *err)
{
	if (option->max && strlen(text) > (size_t)option->max)
		return cod_fail_usage(err, "'%.80s...' will not do: use at most %lld characters",
		                      option->flag.secret ? "***" : text, (long long)option->max);
	if (!cod_matches(text, option->pattern))
		return cod_fail_usage(err, "'%.80s' will not do: use %s", option->flag.secret ? "***" : text,
		                      option->rule);
	if (cod_equal(option->flag.name, "tag") && strncasecmp(text, "cod-", strlen("cod-")) == 0)
		return cod_fail_usage(err, "tags that start with cod- are cod's own");
	*ret = json_string(text);
	return true;
}

static bool parse_list(const struct cod_option *option, const char *text, json_t **ret, struct cod_error *err)
{
	cod_autofree char *copy = cod_copy(text);
	json_auto_t *items = json_array();
	json_t *item;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));)
		if (!parse_text(option, cod_trim(word), &item, err) || json_array_append_new(items, item) < 0)
			return false;
	*ret = cod_take(items);
	return true;
}

char *cod_option_text(const json_t *value)
{
	if (json_is_array(value))
		return cod_json_join(value, ", ");
	return json_is_string(value) ? cod_copy(json_string_value(value)) : cod_json_dump(value);
}

char *cod_option_format(const struct cod_option *option, const json_t *value)
{
	if (option->type == COD_OPTION_DURATION && json_is_integer(value))
		return cod_duration_text(json_integer_value(value));
	return cod_option_text(value);
}

static bool parse_duration(const struct cod_option *option, const char *text, json_t **ret, struct cod_error *err)
{
	int64_t seconds;
	if (cod_parse_integer(text, 1, option->unit_below - 1, &seconds))
		return cod_fail_usage(err, "'%.80s' needs a unit: write %lldh for hours, %lldm for minutes or %llds",
		                      text, (long long)seconds, (long long)seconds, (long long)seconds);
	if (!cod_duration_parse(text, &seconds) || seconds < option->min || seconds > option->max) {
		cod_autofree char *min = cod_duration_text(option->min), *max = cod_duration_text(option->max);
		return cod_fail_usage(err,
		                      "'%.80s' will not do: use a time such as 30s, 5m, 1h30m or 2 days, from %s to %s",
		                      text, min, max);
	}
	*ret = json_integer(seconds);
	return true;
}

/* Slurm's own forms, in which a bare number is minutes, are kept as they are. */
static bool parse_time_limit(const char *text, json_t **ret, struct cod_error *err)
{
	cod_autofree char *lower = cod_lower(cod_copy(text));
	if (cod_matches(lower, "([0-9]{1,4}-)?[0-9]{1,6}(:[0-9]{1,2}){0,2}|[0-9]{1,5} *[mhd]|infinite|unlimited")) {
		*ret = json_string(text);
		return true;
	}
	int64_t seconds;
	if (!cod_matches(lower, ".*[a-z]") || !cod_duration_parse(text, &seconds) || seconds == 0 ||
	    seconds > TIME_LIMIT_MAX_S)
		return cod_fail_usage(err, "'%.80s' will not do: use a time such as 4h, 1h30m, 1:00:00 or 2-00:00:00",
		                      text);
	/* Slurm counts whole minutes, and rounds up too. */
	cod_autofree char *rounded = cod_duration_text((seconds + 59) / 60 * 60);
	*ret = json_string(rounded);
	return true;
}

bool cod_option_parse(const struct cod_option *option, const char *text, json_t **ret, struct cod_error *err)
{
	long long min = option->min, max = option->max;
	int64_t number = 0;
	switch (option->type) {
	case COD_OPTION_TEXT:
		return parse_text(option, text, ret, err);
	case COD_OPTION_LIST:
		return parse_list(option, text, ret, err);
	case COD_OPTION_SWITCH:
		*ret = json_boolean(cod_equal(text, "true"));
		return cod_matches(text, "true|false") ||
		       cod_fail_usage(err, "'%.80s' will not do: use true or false", text);
	case COD_OPTION_SHARE:
		return cod_share_parse(text, ret, err);
	case COD_OPTION_SSH_KEYS:
		return cod_ssh_keys_read(text, ret, err);
	case COD_OPTION_PASSWORD:
		return cod_admin_hash_password(text, ret, err);
	case COD_OPTION_USER_DATA:
		return cod_user_data_read_part(text, ret, err);
	case COD_OPTION_FILE:
		return cod_site_file_read(text, ret, err);
	case COD_OPTION_DURATION:
		return parse_duration(option, text, ret, err);
	case COD_OPTION_TIME_LIMIT:
		return parse_time_limit(text, ret, err);
	case COD_OPTION_COUNT:
		if (!cod_parse_integer(text, min, max, &number))
			return cod_fail_usage(err, "'%.80s' will not do: use a whole number from %lld to %lld", text,
			                      min, max);
		break;
	case COD_OPTION_SIZE:
		if (!cod_size_parse(text, &number) || number < min || number > max)
			return cod_fail_usage(
				err, "'%.80s' will not do: use a size such as 100 GB or 2 TB, from %lld to %lld GB",
				text, min, max);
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

/* @given is a value, or for an option that repeats an array of them, or NULL. */
static bool set_values(json_t *section, const struct cod_option *option, const json_t *given, struct cod_error *err)
{
	json_auto_t *values = !given                                         ? NULL
	                      : option->flag.repeats && json_is_array(given) ? json_deep_copy(given)
	                                                                     : json_pack("[o]", json_deep_copy(given));
	if (given)
		json_object_del(section, option->flag.name);
	cod_json_each (value, values) {
		cod_autofree char *text = cod_option_format(option, value);
		if (!set_option(section, option, text, err))
			return false;
	}
	return true;
}

/* A stored value is read again as if it had been typed, so that one set of rules covers every source. */
static bool complete_option(json_t *section, const struct cod_option *option, struct cod_error *err)
{
	const json_t *stored = json_object_get(section, option->flag.name);
	if (!stored)
		return set_option(section, option, option->flag.fallback, err);
	switch (option->type) {
	case COD_OPTION_USER_DATA:
		return cod_user_data_check_parts(stored, err);
	case COD_OPTION_SSH_KEYS:
		return cod_ssh_keys_check(stored, err);
	case COD_OPTION_PASSWORD:
		return cod_admin_hash_is_valid(json_string_value(stored)) || cod_fail(err, COD_ERROR_INVALID, "not a crypt hash");
	case COD_OPTION_FILE:
		cod_json_each (file, stored)
			if (!cod_site_file_check(file, err))
				return false;
		return option->flag.repeats || cod_site_file_check(stored, err);
	default:
		return set_values(section, option, stored, err);
	}
}

static bool complete_section(json_t *section, bool is_group, struct cod_error *err)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++)
		if ((option->scope == COD_OF_GROUP) == is_group && !complete_option(section, option, err))
			return cod_fail_within(err, "%s", option->flag.name);
	return true;
}

bool cod_options_complete(json_t *section, const struct cod_option *options, struct cod_error *err)
{
	for (const struct cod_option *option = options; option->flag.name; option++)
		if (!complete_option(section, option, err))
			return cod_fail_within(err, "%s", option->flag.name);
	return true;
}

json_t *cod_access_options(void)
{
	static json_t *access;
	return access = access ?: json_object();
}

bool cod_access_from_flags(const json_t *flags, struct cod_error *err)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++)
		if (is_for_access(option) &&
		    !set_values(cod_access_options(), option, json_object_get(flags, option->flag.name), err))
			return cod_fail_within(err, "--%s", option->flag.name);
	return true;
}

void cod_spec_keep_location(json_t *spec, const json_t *settings)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++)
		if (option->scope == COD_OF_LOCATION)
			json_object_set(spec, option->flag.name, json_object_get(settings, option->flag.name));
}

json_t *cod_spec_for_head(const json_t *spec)
{
	json_t *lean = json_deep_copy(spec);
	for (const struct cod_option *option = cod_options; option->flag.name; option++)
		if (option->type == COD_OPTION_USER_DATA || option->type == COD_OPTION_SSH_KEYS ||
		    option->type == COD_OPTION_SHARE || option->scope == COD_OF_COMMAND ||
		    (option->scope == COD_OF_LOCATION && !cod_spec_empowers_head(spec)))
			json_object_del(lean, option->flag.name);
	json_object_del(lean, "profile");
	json_object_del(lean, "tag");
	json_object_del(lean, "package-url");
	cod_json_each (group, cod_spec_groups(lean))
		json_object_del(group, "nodes");
	return lean;
}

json_t *cod_spec_with_head_setup(const json_t *spec, const json_t *other)
{
	json_t *result = json_deep_copy(spec);
	for (const char *const *key = COD_ARGV("mounts", "head-hook", "hook-timeout", "slurm", "slurm-file"); *key;
	     key++) {
		json_object_del(result, *key);
		json_object_set_new(result, *key, json_deep_copy(json_object_get(other, *key)));
	}
	return result;
}

bool cod_spec_read_input(json_t **ret_spec, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes text = { 0 };
	return cod_file_read("/dev/stdin", 16 * COD_MIB, &text, err) &&
	       cod_json_parse(text.data, text.size, ret_spec, err);
}

bool cod_spec_complete(json_t *spec, struct cod_error *err)
{
	if (json_array_size(cod_spec_groups(spec)) == 0)
		return cod_fail_usage(err, "the cluster has no node group");
	cod_json_each (group, cod_spec_groups(spec)) {
		if ((cod_group_autoscales(group) || cod_group_is_external(group)) && !json_object_get(group, "nodes"))
			cod_json_set_integer(group, "nodes", 0);
		if (!cod_name_check("a group", cod_json_text(group, "name"), err) ||
		    !complete_section(group, true, err))
			return false;
		if (cod_spec_group(spec, cod_json_text(group, "name")) != group)
			return cod_fail_usage(err, "two groups are named %s; keep one", cod_json_text(group, "name"));
	}
	return complete_section(spec, false, err) && cod_site_complete(spec, err);
}

json_t *cod_spec_groups(const json_t *spec)
{
	return json_object_get(spec, "groups");
}

json_t *cod_spec_group(const json_t *spec, const char *name)
{
	if (name)
		return cod_json_find(cod_spec_groups(spec), "name", name);
	cod_json_each (group, cod_spec_groups(spec))
		if (cod_json_flag(group, "default"))
			return group;
	return json_array_get(cod_spec_groups(spec), 0);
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

bool cod_group_autoscales(const json_t *group)
{
	return json_object_get(group, "max-nodes") || json_object_get(group, "max-cores");
}

bool cod_group_is_external(const json_t *group)
{
	return cod_json_flag(group, "external");
}

json_t *cod_spec_own_groups(const json_t *spec)
{
	json_t *groups = json_array();
	cod_json_each (group, cod_spec_groups(spec))
		if (!cod_group_is_external(group))
			json_array_append(groups, group);
	return groups;
}

bool cod_spec_autoscales(const json_t *spec)
{
	cod_json_each (group, cod_spec_groups(spec))
		if (cod_group_autoscales(group))
			return true;
	return false;
}

bool cod_group_limit_cores(json_t *group, int64_t cpus, struct cod_error *err)
{
	long long cores = cod_json_integer(group, "max-cores");
	if (cores == 0)
		return true;
	if (cores < cpus)
		return cod_fail_usage(err, "group %s: max-cores is %lld, and one machine has %lld; raise it",
		                      cod_json_text(group, "name"), cores, (long long)cpus);
	cod_json_set_integer(group, "max-nodes",
	                     cod_min(cores / cpus, cod_json_integer(group, "max-nodes") ?: COD_AUTOSCALED_MAX));
	return true;
}

bool cod_group_check_sizes(const json_t *group, struct cod_error *err)
{
	const char *name = cod_json_text(group, "name");
	long long max = cod_json_integer(group, "max-nodes");
	if (cod_group_is_external(group) && (cod_group_autoscales(group) || cod_json_integer(group, "nodes") > 0))
		return cod_fail_usage(err,
		                      "group %s: external means that cod starts none of its machines; leave out %s",
		                      name, cod_group_autoscales(group) ? "its maximum" : "nodes");
	if (cod_json_integer(group, "min-nodes") > 0 && !cod_group_autoscales(group))
		return cod_fail_usage(err, "group %s: min-nodes needs max-nodes; for a fixed size, use nodes", name);
	for (const char *const *size = COD_ARGV("min-nodes", "nodes"); max > 0 && *size; size++)
		if (cod_json_integer(group, *size) > max)
			return cod_fail_usage(
				err, "group %s: %s is above the maximum of %lld node%s; lower it, or raise that", name,
				*size, max, cod_plural(max));
	return true;
}

bool cod_spec_empowers_head(const json_t *spec)
{
	return cod_spec_autoscales(spec) || json_object_get(spec, "stop-after");
}
