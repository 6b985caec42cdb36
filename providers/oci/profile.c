#include "providers/oci/profile.h"

#include "cluster/spec.h"
#include "providers/oci/api.h"
#include "providers/oci/job_identity.h"

#include <ini.h>

#define DEFAULT_REGION "us-ashburn-1"
#define USER_TAGS_MAX 6 /* of OCI's ten */
#define OCID_PATTERN "ocid1\\.[A-Za-z0-9_.:-]{1,249}"

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

char *cod_oci_expand_path(const char *path)
{
	return cod_after(path, "~/") ? cod_format("%s%s", variable("HOME") ?: "", path + 1) : cod_copy(path);
}

char *cod_oci_config_path(void)
{
	return cod_oci_expand_path(variable("OCI_CLI_CONFIG_FILE") ?: variable("OCI_CONFIG_FILE") ?: "~/.oci/config");
}

bool cod_oci_read_text(const char *path, struct cod_bytes *ret, struct cod_error *err)
{
	if (!cod_file_read(path, COD_MIB, ret, err))
		return false;
	if (strlen(ret->data) != ret->size)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s is in UTF-16, or is not text; save it as UTF-8", path);
	for (char *at = cod_unix_lines(ret->data); (at = strchr(at, '\r'));)
		*at = '\n';
	ret->size = strlen(ret->data);
	return true;
}

/* Quotes and comments are dropped only where they cannot be meant: a pass phrase is taken as it stands. */
static char *bare_value(const char *name, const char *value)
{
	bool is_word = cod_matches(name, "user|fingerprint|tenancy|region|compartment-id");
	if ((is_word || cod_matches(name, ".*_file")) && cod_matches(value, "(\"[^\"]*\"|'[^']*')[ \t]*([#;].*)?"))
		return cod_format("%.*s", (int)(strchr(value + 1, *value) - value - 1), value + 1);
	if (is_word && cod_matches(value, "[^ \t]+[ \t]+[#;].*"))
		return cod_format("%.*s", (int)strcspn(value, " \t"), value);
	return cod_copy(value);
}

static int keep_key(void *sections, const char *section, const char *name, const char *value)
{
	if (!json_object_get(sections, section))
		json_object_set_new(sections, section, json_object());
	cod_autofree char *bare = bare_value(name, value);
	cod_json_set_text(json_object_get(sections, section), name, bare);
	return 1;
}

/* Adds the keys of [DEFAULT], then of @profile. A file that is not there has none. */
static bool read_file(const char *path, const char *profile, json_t *keys, bool *ret_has_profile, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes text = { 0 };
	*ret_has_profile = false;
	if (!cod_file_exists(path))
		return true;
	if (!cod_oci_read_text(path, &text, err))
		return false;
	/* By default inih splits long lines, joins indented ones, and cuts a pass phrase at " ;". */
	ini_max_line = 16 * COD_KIB;
	ini_allow_multiline = ini_allow_inline_comments = false;
	json_auto_t *sections = json_object();
	int line = ini_parse_string(text.data, keep_key, sections);
	if (line != 0)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s:%d: expected [PROFILE] or key=value", path, line);
	json_object_update(keys, json_object_get(sections, "DEFAULT"));
	*ret_has_profile = json_object_update(keys, json_object_get(sections, profile)) == 0;
	return true;
}

bool cod_oci_profile(const struct cod_account *account, json_t **ret, struct cod_error *err)
{
	static const struct {
		const char *key, *variable;
	} variables[] = {
		{ "region", "OCI_CLI_REGION" },
		{ "tenancy", "OCI_CLI_TENANCY" },
		{ "user", "OCI_CLI_USER" },
		{ "fingerprint", "OCI_CLI_FINGERPRINT" },
		{ "key_file", "OCI_CLI_KEY_FILE" },
		{ "key_content", "OCI_CLI_KEY_CONTENT" },
		{ "pass_phrase", "OCI_CLI_PASSPHRASE" },
		{ "security_token_file", "OCI_CLI_SECURITY_TOKEN_FILE" },
		{ "auth", "OCI_CLI_AUTH" },
	};
	const char *profile = cod_account_setting(account, "profile") ?: "DEFAULT";
	cod_autofree char *config = cod_oci_config_path();
	cod_autofree char *defaults = cod_oci_expand_path(variable("OCI_CLI_RC_FILE") ?: "~/.oci/oci_cli_rc");
	json_auto_t *keys = json_object(), *flags = json_object();
	bool found;
	if (!read_file(defaults, profile, flags, &found, err) || !read_file(config, profile, keys, &found, err))
		return false;
	if (!found && !cod_equal(profile, "DEFAULT"))
		return cod_fail_usage(err, "%s has no profile %s; choose another with --profile", config, profile);
	json_object_set(keys, "compartment-id", json_object_get(flags, "compartment-id"));
	for (size_t i = 0; i < COD_COUNT(variables); i++)
		if (variable(variables[i].variable))
			cod_json_set_text(keys, variables[i].key, variable(variables[i].variable));
	*ret = cod_take(keys);
	return true;
}

bool cod_oci_check_location(const struct cod_account *account, struct cod_error *err)
{
	static const struct {
		const char *setting, *pattern, *rule;
	} rules[] = {
		{ "region", COD_OCI_REGION_PATTERN, "a region's full name, such as " DEFAULT_REGION },
		{ "oci-tenancy", OCID_PATTERN, "an OCID" },
		{ "oci-compartment", OCID_PATTERN, "an OCID" },
		{ "subnet", OCID_PATTERN, "an OCID" },
		{ "endpoint", "https?://[][A-Za-z0-9.:-]+(/[A-Za-z0-9._/-]*)?", "a URL such as https://host:port" },
	};
	for (size_t i = 0; i < COD_COUNT(rules); i++) {
		const char *value = cod_account_setting(account, rules[i].setting);
		if (value && !cod_matches(value, rules[i].pattern))
			return cod_fail_usage(err, "--%s, or your configured value for it, must be %s",
			                      rules[i].setting, rules[i].rule);
	}
	return true;
}

bool cod_oci_locate(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *profile = NULL;
	cod_account_default(account, "profile", variable("OCI_CLI_PROFILE"));
	if (!cod_oci_profile(account, &profile, err))
		return false;
	cod_account_default(account, "endpoint", variable("OCI_CLI_ENDPOINT"));
	cod_account_default(account, "oci-tenancy", cod_json_text(profile, "tenancy"));
	cod_account_default(account, "oci-compartment", cod_json_text(profile, "compartment-id"));
	cod_account_default(account, "region", cod_json_text(profile, "region"));
	cod_account_default(account, "region", variable("OCI_REGION"));
	json_object_set_new(account->facts, "region_is_open", json_boolean(!cod_account_setting(account, "region")));
	cod_account_default(account, "region", DEFAULT_REGION);
	if (json_array_size(json_object_get(account->settings, "tag")) > USER_TAGS_MAX)
		return cod_fail_usage(err, "--tag: OCI has room for only %d tags besides cod's own", USER_TAGS_MAX);
	cod_json_each (group, cod_spec_groups(account->settings)) {
		json_auto_t *tags = NULL;
		if (!cod_oci_job_tags(group, &tags, err))
			return false;
	}
	return cod_oci_check_location(account, err);
}
