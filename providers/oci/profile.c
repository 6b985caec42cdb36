#include "providers/oci/profile.h"

#include "common/ini.h"
#include "common/text_file.h"

/* Each key is that of the config file. The compartment comes from another file, and has none here. */
static const struct cod_field fields[] = {
	COD_FIELD(struct cod_oci_profile, region, "region"),
	COD_FIELD(struct cod_oci_profile, tenancy, "tenancy"),
	COD_FIELD(struct cod_oci_profile, compartment, NULL),
	COD_FIELD(struct cod_oci_profile, auth, "auth"),
	COD_FIELD(struct cod_oci_profile, user, "user"),
	COD_FIELD(struct cod_oci_profile, fingerprint, "fingerprint"),
	COD_FIELD(struct cod_oci_profile, security_token_file, "security_token_file"),
	COD_FIELD(struct cod_oci_profile, key_file, "key_file"),
	COD_FIELD(struct cod_oci_profile, key_content, "key_content"),
	COD_FIELD(struct cod_oci_profile, pass_phrase, "pass_phrase"),
	{ 0 },
};

const struct cod_schema cod_oci_profile_schema = { .size = sizeof(struct cod_oci_profile), .fields = fields };

char *cod_oci_config_path(void)
{
	const char *named = cod_environment("OCI_CLI_CONFIG_FILE") ?: cod_environment("OCI_CONFIG_FILE");
	return cod_path_expand_home(named ?: "~/.oci/config");
}

bool cod_oci_read_text(const char *path, char **ret_text, struct cod_error *err)
{
	if (!cod_text_file_read(path, COD_MIB, ret_text, err)) {
		/* The file is Oracle's, so a fault in it is no mistake in the use of cod. */
		if (err->kind == COD_ERROR_USAGE)
			err->kind = COD_ERROR_MALFORMED;
		return false;
	}

	/* OpenSSL does not take a lone CR for the end of a line. */
	for (char *at = strchr(*ret_text, '\r'); at; at = strchr(at, '\r'))
		*at = '\n';
	return true;
}

/* Quotes and comments are dropped only where they cannot be meant: a pass phrase is taken as it stands. */
static char *bare_value(const struct cod_pairs *keys, const char *name)
{
	const char *value = cod_pairs_get(keys, name);
	if (!value)
		return NULL;

	bool is_word = cod_matches(name, "user|fingerprint|tenancy|region|compartment-id");
	bool is_path = cod_matches(name, ".*_file");
	if ((is_word || is_path) && cod_matches(value, "(\"[^\"]*\"|'[^']*')[ \t]*([#;].*)?"))
		return cod_format("%.*s", (int)(strchr(value + 1, *value) - value - 1), value + 1);
	if (is_word && cod_matches(value, "[^ \t]+[ \t]+[#;].*"))
		return cod_format("%.*s", (int)strcspn(value, " \t"), value);
	return cod_copy(value);
}

/* Adds the keys of [DEFAULT], then those of @profile. A file that is not there has none. */
static bool read_file(const char *path, const char *profile, struct cod_pairs *keys, bool *ret_has_profile,
                      struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (cod_file_exists(path) && !cod_oci_read_text(path, &text, err))
		return false;

	cod_cleanup(cod_ini_free) struct cod_ini ini = { 0 };
	cod_ini_parse(text, COD_INI_WHOLE_LINE_COMMENTS, &ini);
	if (ini.first_bad_line)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s:%d: expected [PROFILE] or key=value", path,
		                ini.first_bad_line);

	cod_autopairs struct cod_pairs own = { 0 };
	cod_ini_get_section(&ini, profile, &own);
	*ret_has_profile = own.count > 0;

	cod_ini_get_section(&ini, "DEFAULT", keys);
	cod_pairs_update(keys, &own);
	return true;
}

static void apply_variables(struct cod_oci_profile *profile)
{
	const struct {
		char **member;
		const char *name;
	} variables[] = {
		{ &profile->region, "OCI_CLI_REGION" },
		{ &profile->tenancy, "OCI_CLI_TENANCY" },
		{ &profile->auth, "OCI_CLI_AUTH" },
		{ &profile->user, "OCI_CLI_USER" },
		{ &profile->fingerprint, "OCI_CLI_FINGERPRINT" },
		{ &profile->security_token_file, "OCI_CLI_SECURITY_TOKEN_FILE" },
		{ &profile->key_file, "OCI_CLI_KEY_FILE" },
		{ &profile->key_content, "OCI_CLI_KEY_CONTENT" },
		{ &profile->pass_phrase, "OCI_CLI_PASSPHRASE" },
	};

	for (size_t i = 0; i < COD_COUNT(variables); i++) {
		const char *value = cod_environment(variables[i].name);
		if (value)
			cod_set_text(variables[i].member, value);
	}
}

bool cod_oci_read_profile(const struct cod_account *account, struct cod_oci_profile *ret, struct cod_error *err)
{
	const char *name = account->location.profile ?: "DEFAULT";
	bool found;

	cod_autofree char *flags_path = cod_path_expand_home(cod_environment("OCI_CLI_RC_FILE") ?: "~/.oci/oci_cli_rc");
	cod_autopairs struct cod_pairs flags = { 0 };
	if (!read_file(flags_path, name, &flags, &found, err))
		return false;

	cod_autofree char *path = cod_oci_config_path();
	cod_autopairs struct cod_pairs keys = { 0 };
	if (!read_file(path, name, &keys, &found, err))
		return false;
	if (!found && !cod_equal(name, "DEFAULT"))
		return cod_fail_usage(err, "%s has no profile %s; choose another with --profile", path, name);

	cod_each_field (field, &cod_oci_profile_schema)
		if (field->key)
			*(char **)cod_field_member(field, ret) = bare_value(&keys, field->key);
	ret->compartment = bare_value(&flags, "compartment-id");
	if (!ret->pass_phrase)
		ret->pass_phrase = bare_value(&keys, "passphrase");

	apply_variables(ret);
	return true;
}
