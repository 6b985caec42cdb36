/* An option's value: from what was typed or stored to its member, and back to text. */
#include "cluster/embedded_file.h"
#include "cluster/options.h"
#include "cluster/password.h"
#include "cluster/share.h"
#include "cluster/ssh_keys.h"
#include "cluster/units.h"
#include "cluster/user_data.h"
#include "common/json.h"

#define TIME_LIMIT_MAX_S (9999 * (int64_t)86400)
#define SLURM_TIME_PATTERN "([0-9]{1,4}-)?[0-9]{1,6}(:[0-9]{1,2}){0,2}|[0-9]{1,5} *[mhd]|infinite|unlimited"

bool cod_name_check(const char *what, const char *name, struct cod_error *err)
{
	if (!cod_matches(name, COD_NAME_PATTERN))
		return cod_fail_usage(err, "'%.80s' is not a valid name for %s: use " COD_NAME_RULE, name ?: "", what);
	return true;
}

bool cod_option_gathers(const struct cod_option *option)
{
	return option->flag.repeats || option->type == COD_OPTION_SSH_KEYS;
}

bool cod_option_check_text(const struct cod_option *option, const char *text, struct cod_error *err)
{
	if (option->file_only && cod_equal(text, COD_HIDDEN))
		return true;

	const char *shown = option->flag.secret ? "***" : text;
	if (option->max && strlen(text) > (size_t)option->max)
		return cod_fail_usage(err, "'%.80s...' is not valid: use at most %lld characters", shown,
		                      (long long)option->max);
	if (!cod_matches(text, option->pattern))
		return cod_fail_usage(err, "'%.80s' is not valid: use %s", shown, option->rule);
	return !option->check || option->check(text, err);
}

static void put_text(const struct cod_option *option, const char *text, void *member)
{
	if (option->field.type == COD_FIELD_STRINGS)
		cod_strings_add(member, text);
	else
		cod_set_text(member, text);
}

static bool set_text(const struct cod_option *option, const char *text, void *member, struct cod_error *err)
{
	if (!cod_option_check_text(option, text, err))
		return false;
	put_text(option, text, member);
	return true;
}

static bool set_list(const struct cod_option *option, const char *text, struct cod_strings *list, struct cod_error *err)
{
	cod_autofree char *copy = cod_copy(text);
	cod_strings_free(list);
	for (char *rest = copy; rest;)
		if (!set_text(option, cod_trim(strsep(&rest, ",")), list, err))
			return false;
	return true;
}

static bool set_choice(const struct cod_option *option, const char *text, int *member, struct cod_error *err)
{
	for (int i = 0; option->field.names[i]; i++) {
		if (cod_equal(option->field.names[i], text)) {
			*member = i;
			return true;
		}
	}
	return cod_fail_usage(err, "'%.80s' is not valid: use %s", text, option->rule);
}

static bool set_switch(const char *text, bool *member, struct cod_error *err)
{
	if (!cod_equal(text, "true") && !cod_equal(text, "false"))
		return cod_fail_usage(err, "'%.80s' is not valid: use true or false", text);
	*member = cod_equal(text, "true");
	return true;
}

static bool set_count(const struct cod_option *option, const char *text, void *member, struct cod_error *err)
{
	int64_t number;
	if (!cod_parse_integer(text, option->min, option->max, &number))
		return cod_fail_usage(err, "'%.80s' is not valid: use a whole number from %lld to %lld", text,
		                      (long long)option->min, (long long)option->max);

	if (option->field.type == COD_FIELD_OPTIONAL)
		*(struct cod_optional *)member = (struct cod_optional){ .is_set = true, .value = number };
	else
		*(int64_t *)member = number;
	return true;
}

static bool set_size(const struct cod_option *option, const char *text, int64_t *member, struct cod_error *err)
{
	int64_t gb;
	if (!cod_size_parse(text, &gb) || gb < option->min || gb > option->max)
		return cod_fail_usage(err,
		                      "'%.80s' is not valid: use a size such as 100 GB or 2 TB, from %lld to %lld GB",
		                      text, (long long)option->min, (long long)option->max);
	*member = gb;
	return true;
}

static bool set_duration(const struct cod_option *option, const char *text, int64_t *member, struct cod_error *err)
{
	int64_t seconds;
	if (cod_parse_integer(text, 1, option->unit_below - 1, &seconds))
		return cod_fail_usage(err, "'%.80s' needs a unit: write %lldh for hours, %lldm for minutes or %llds",
		                      text, (long long)seconds, (long long)seconds, (long long)seconds);

	if (!cod_duration_parse(text, &seconds) || seconds < option->min || seconds > option->max) {
		cod_autofree char *min = cod_duration_text(option->min);
		cod_autofree char *max = cod_duration_text(option->max);
		return cod_fail_usage(
			err, "'%.80s' is not valid: use a time such as 30s, 5m, 1h30m or 2 days, from %s to %s", text,
			min, max);
	}
	*member = seconds;
	return true;
}

/* Slurm's own forms, in which a bare number is minutes, are kept as they are. */
static bool set_time_limit(const char *text, char **member, struct cod_error *err)
{
	cod_autofree char *lower = cod_lower(cod_copy(text));
	if (cod_matches(lower, SLURM_TIME_PATTERN)) {
		cod_set_text(member, text);
		return true;
	}

	int64_t seconds = 0;
	bool has_unit = cod_matches(lower, ".*[a-z]") && cod_duration_parse(text, &seconds);
	if (!has_unit || seconds == 0 || seconds > TIME_LIMIT_MAX_S)
		return cod_fail_usage(err, "'%.80s' is not valid: use a time such as 4h, 1h30m, 1:00:00 or 2-00:00:00",
		                      text);

	/* Slurm counts whole minutes, and rounds up too. */
	cod_autofree char *rounded = cod_duration_text((seconds + 59) / 60 * 60);
	cod_set_text(member, rounded);
	return true;
}

/* For a type whose kept text is made by @convert. */
static bool set_converted(const struct cod_option *option, bool (*convert)(const char *, char **, struct cod_error *),
                          const char *text, void *member, struct cod_error *err)
{
	cod_autofree char *kept = NULL;
	if (!convert(text, &kept, err))
		return false;
	put_text(option, kept, member);
	return true;
}

static bool set_file(const struct cod_option *option, const char *path, void *member, struct cod_error *err)
{
	struct cod_embedded_file file;
	bool was_read = option->type == COD_OPTION_USER_DATA ? cod_user_data_read_part(path, &file, err)
	                                                     : cod_embedded_file_read(path, &file, err);
	if (!was_read)
		return false;

	if (option->flag.repeats) {
		*cod_list_add((struct cod_embedded_files *)member) = file;
		return true;
	}
	struct cod_embedded_file **only = member;
	cod_schema_free(&cod_embedded_file_schema, *only);
	*only = cod_new(1, sizeof(file));
	**only = file;
	return true;
}

bool cod_option_set(const struct cod_option *option, const char *text, void *section, struct cod_error *err)
{
	void *member = cod_field_member(&option->field, section);
	switch (option->type) {
	case COD_OPTION_TEXT:
		return set_text(option, text, member, err);
	case COD_OPTION_LIST:
		return set_list(option, text, member, err);
	case COD_OPTION_CHOICE:
		return set_choice(option, text, member, err);
	case COD_OPTION_SWITCH:
		return set_switch(text, member, err);
	case COD_OPTION_COUNT:
		return set_count(option, text, member, err);
	case COD_OPTION_SIZE:
		return set_size(option, text, member, err);
	case COD_OPTION_DURATION:
		return set_duration(option, text, member, err);
	case COD_OPTION_TIME_LIMIT:
		return set_time_limit(text, member, err);
	case COD_OPTION_SHARE:
		return set_converted(option, cod_share_parse, text, member, err);
	case COD_OPTION_PASSWORD:
		return set_converted(option, cod_password_hash, text, member, err);
	case COD_OPTION_SSH_KEYS:
		return cod_ssh_keys_read(text, member, err);
	case COD_OPTION_USER_DATA:
	case COD_OPTION_FILE:
		return set_file(option, text, member, err);
	}
	abort();
}

/* A JSON value as it would be typed. A file gives its name. */
static char *typed_text(const struct cod_option *option, const json_t *value)
{
	if (json_is_array(value))
		return cod_json_join(value, ", ");
	if (json_is_string(value))
		return cod_copy(json_string_value(value));
	if (option->type == COD_OPTION_DURATION && json_is_integer(value))
		return cod_duration_text(json_integer_value(value));
	if (option->type == COD_OPTION_SIZE && json_is_integer(value))
		return cod_format("%lld GB", (long long)json_integer_value(value));
	return cod_json_dump(value);
}

void cod_option_format(const struct cod_option *option, const void *section, struct cod_strings *ret)
{
	const void *member = cod_field_member(&option->field, section);
	if (option->field.type == COD_FIELD_LIST) {
		cod_each (file, *(const struct cod_embedded_files *)member)
			cod_strings_add(ret, file->name);
	} else if (option->field.type == COD_FIELD_POINTER) {
		const struct cod_embedded_file *file = *(struct cod_embedded_file *const *)member;
		cod_strings_add(ret, file ? file->name : NULL);
	} else if (cod_option_gathers(option)) {
		cod_strings_extend(ret, cod_strings_argv(member));
	} else {
		json_auto_t *value = cod_field_to_json(&option->field, section);
		cod_autofree char *text = typed_text(option, value);
		cod_strings_add(ret, text);
	}
}

static const struct cod_option *option_of(const struct cod_field *field)
{
	return (const struct cod_option *)((const char *)field - offsetof(struct cod_option, field));
}

static void set_default(const struct cod_option *option, void *section)
{
	/* Defaults are constants, so one that fails its own check is a mistake in the table. */
	if (option->flag.fallback && !cod_option_set(option, option->flag.fallback, section, &(struct cod_error){ 0 }))
		abort();
}

void cod_options_set_defaults(const struct cod_option *table, enum cod_option_scope scope, void *section)
{
	cod_each_option (option, table)
		if (option->scope == scope)
			set_default(option, section);
}

const struct cod_field *cod_options_next_field(const struct cod_option *table, enum cod_option_scope scope,
                                               const struct cod_field *previous)
{
	cod_each_option (option, previous ? option_of(previous) + 1 : table)
		if (option->scope == scope)
			return &option->field;
	return NULL;
}

static bool check_files(const struct cod_option *option, const void *member, struct cod_error *err)
{
	if (!option->flag.repeats)
		return cod_embedded_file_check(*(struct cod_embedded_file *const *)member, err);

	cod_each (file, *(const struct cod_embedded_files *)member)
		if (!cod_embedded_file_check(file, err))
			return false;
	return true;
}

/* For the types of which what is kept is not what was typed. */
static bool read_kept(const struct cod_option *option, const json_t *value, void *section, struct cod_error *err)
{
	const void *member = cod_field_member(&option->field, section);
	if (!cod_field_from_json(&option->field, value, section, err))
		return false;

	switch (option->type) {
	case COD_OPTION_USER_DATA:
		return cod_user_data_check_parts(member, err);
	case COD_OPTION_SSH_KEYS:
		return cod_ssh_keys_check(member, err);
	case COD_OPTION_FILE:
		return check_files(option, member, err);
	default:
		return cod_password_hash_is_valid(*(char *const *)member) ||
		       cod_fail(err, COD_ERROR_INVALID, "not a crypt hash");
	}
}

static bool read_typed(const struct cod_option *option, const json_t *value, void *section, struct cod_error *err)
{
	cod_autofree char *text = typed_text(option, value);
	return cod_option_set(option, text, section, err);
}

static bool read_value(const struct cod_option *option, const json_t *value, void *section, struct cod_error *err)
{
	switch (option->type) {
	case COD_OPTION_USER_DATA:
	case COD_OPTION_SSH_KEYS:
	case COD_OPTION_FILE:
	case COD_OPTION_PASSWORD:
		return read_kept(option, value, section, err);
	default:
		break;
	}
	if (!option->flag.repeats || !json_is_array(value))
		return read_typed(option, value, section, err);

	cod_json_each (item, value)
		if (!read_typed(option, item, section, err))
			return false;
	return true;
}

bool cod_option_read(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	const struct cod_option *option = option_of(field);
	if (!value) {
		set_default(option, object);
		return true;
	}
	return read_value(option, value, object, err) || cod_fail_within(err, "%s", option->flag.name);
}

bool cod_option_read_nodes(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	if (value)
		return cod_option_read(field, value, object, err);
	*(int64_t *)cod_field_member(field, object) = COD_NODES_UNSET;
	return true;
}

json_t *cod_option_write_nodes(const struct cod_field *field, const void *object)
{
	int64_t nodes = *(const int64_t *)cod_field_member(field, object);
	return nodes == COD_NODES_UNSET ? NULL : json_integer(nodes);
}
