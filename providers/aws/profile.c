#include "providers/aws/profile.h"

#include "common/ini.h"
#include "common/text_file.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* The rows that have a key are all texts. */
static const struct cod_field fields[] = {
	COD_FIELD(struct cod_aws_profile, region, "region"),
	COD_FIELD(struct cod_aws_profile, ca_bundle, "ca_bundle"),
	COD_FIELD(struct cod_aws_profile, endpoint_url, "endpoint_url"),
	COD_FIELD(struct cod_aws_profile, ignore_endpoint_urls, "ignore_configured_endpoint_urls"),
	COD_FIELD(struct cod_aws_profile, services, "services"),
	COD_FIELD(struct cod_aws_profile, service_settings, NULL),
	COD_FIELD(struct cod_aws_profile, access_key_id, "aws_access_key_id"),
	COD_FIELD(struct cod_aws_profile, secret_key, "aws_secret_access_key"),
	COD_FIELD(struct cod_aws_profile, session_token, "aws_session_token"),
	COD_FIELD(struct cod_aws_profile, credential_process, "credential_process"),
	COD_FIELD(struct cod_aws_profile, role_arn, "role_arn"),
	COD_FIELD(struct cod_aws_profile, sso_account_id, "sso_account_id"),
	COD_FIELD(struct cod_aws_profile, login_session, "login_session"),
	{ 0 },
};
const struct cod_schema cod_aws_profile_schema = { .size = sizeof(struct cod_aws_profile), .fields = fields };

const char *cod_aws_profile_name(const struct cod_account *account)
{
	return account->location.profile ?: cod_environment("AWS_PROFILE") ?: "default";
}

/* The environment's @variable may name another file than the @usual one. */
static bool read_file(const char *variable, const char *usual, struct cod_ini *ret, struct cod_error *err)
{
	cod_autofree char *path = cod_path_expand_home(cod_environment(variable) ?: usual);
	cod_autofree char *text = NULL;
	if (!cod_text_file_read_optional(path, &text, err))
		return false;

	/* Text from a web page has no-break spaces, which AWS's tools take for spaces. */
	for (char *space = text ? strstr(text, NO_BREAK_SPACE) : NULL; space; space = strstr(space, NO_BREAK_SPACE))
		memset(space, ' ', strlen(NO_BREAK_SPACE));

	cod_ini_parse(text, COD_INI_WHOLE_LINE_COMMENTS, ret);
	return true;
}

/* A heading's words may have quotes and any blanks around them. */
static bool is_heading_of(const char *heading, const char *section)
{
	cod_autofree char *copy = cod_copy(heading);
	cod_autofree char *name = NULL;
	char *rest;
	for (char *word = strtok_r(copy, " \t\"", &rest); word; word = strtok_r(NULL, " \t\"", &rest))
		cod_append_item(&name, " ", word);

	return cod_equal(name, section);
}

/*
 * Sets the keys of @section in @keys, in lower case, and returns whether there is such a section. Keys that are
 * indented below one that has no value belong to that one, and are named PARENT.KEY.
 */
static bool read_section(const struct cod_ini *file, const char *section, struct cod_pairs *keys)
{
	const struct cod_ini_entry *parent = NULL;
	bool found = false;
	bool inside = false;

	cod_each (entry, *file) {
		if (!entry->key) {
			inside = is_heading_of(entry->section, section);
			found |= inside;
			parent = NULL;
		}
		if (!entry->key || !inside)
			continue;

		if (parent && entry->indent <= parent->indent)
			parent = NULL;
		cod_autofree char *key = parent ? cod_format("%s.%s", parent->key, entry->key) : cod_copy(entry->key);
		cod_pairs_set(keys, cod_lower(key), *entry->value ? entry->value : NULL);
		if (!parent && !*entry->value)
			parent = entry;
	}
	return found;
}

bool cod_aws_profile_load(const char *name, struct cod_aws_profile *ret, struct cod_error *err)
{
	cod_cleanup(cod_ini_free) struct cod_ini config = { 0 };
	if (!read_file("AWS_CONFIG_FILE", "~/.aws/config", &config, err))
		return false;

	cod_cleanup(cod_ini_free) struct cod_ini credentials = { 0 };
	if (!read_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", &credentials, err))
		return false;

	cod_autopairs struct cod_pairs keys = { 0 };
	cod_autofree char *section = cod_format("profile %s", name);
	bool in_config = read_section(&config, section, &keys);
	if (!in_config && cod_equal(name, "default"))
		in_config = read_section(&config, name, &keys);
	bool in_credentials = read_section(&credentials, name, &keys);

	ret->exists = in_config || in_credentials;
	for (const struct cod_field *field = fields; field->type != COD_FIELD_END; field++)
		if (field->key)
			cod_set_text(cod_field_member(field, ret), cod_pairs_get(&keys, field->key));

	if (in_config && ret->services) {
		cod_autofree char *services = cod_format("services %s", ret->services);
		read_section(&config, services, &ret->service_settings);
	}
	return true;
}
