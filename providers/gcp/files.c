/* gcloud's configurations, and Google's credentials files. */
#include "providers/gcp/access.h"

#include <ini.h>

#define LINE_MAX_BYTES 190 /* inih splits longer lines, and none that cod reads is as long */

static char *gcloud_path(const char *name)
{
	const char *folder = cod_gcp_variable("CLOUDSDK_CONFIG");
	return folder ? cod_format("%s/%s", folder, name)
	              : cod_format("%s/.config/gcloud/%s", cod_gcp_variable("HOME") ?: "", name);
}

static char *without_bom(char *text)
{
	return (char *)cod_after(text, "\xef\xbb\xbf") ?: text;
}

static int on_property(void *properties, const char *section, const char *name, const char *value)
{
	/* As for gcloud, case matters in a section's name and not in a property's. */
	cod_autofree char *lower = cod_lower(cod_copy(name)), *key = cod_format("%s/%s", section, lower);
	cod_json_set_text(properties, key, value);
	return 1;
}

bool cod_gcp_read_properties(const char *profile, json_t **ret, struct cod_error *err)
{
	cod_autofree char *pointer = gcloud_path("active_config"), *active = NULL;
	if (!cod_file_optional_text(pointer, &active, err))
		return false;
	const char *asked = profile ?: cod_gcp_variable("CLOUDSDK_ACTIVE_CONFIG_NAME");
	const char *name = asked ?: (active && *cod_trim(active) ? without_bom(active) : "default");
	if (!cod_matches(name, "[A-Za-z][A-Za-z0-9_-]*"))
		return cod_fail_usage(err, "%s cannot name a configuration of gcloud; choose one with --profile", name);
	cod_autofree char *file = cod_format("configurations/config_%s", name), *path = gcloud_path(file);
	cod_autofree char *text = NULL, *plain = cod_copy("");
	if (!cod_file_optional_text(path, &text, err))
		return false;
	if (!text && profile)
		return cod_fail_usage(err, "--profile: cannot read %s; see 'gcloud config configurations list'", path);
	/* Trimmed, since inih would join an indented line to the one before. */
	for (char *rest = text ? cod_unix_lines(without_bom(text)) : NULL, *line; (line = strsep(&rest, "\r\n"));)
		cod_append(&plain, "%s\n", strlen(line) < LINE_MAX_BYTES ? cod_trim(line) : "");
	json_auto_t *properties = json_object();
	int bad_line = ini_parse_string(plain, on_property, properties);
	if (bad_line != 0)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s, line %d: expected [section] or name = value", path, bad_line);
	*ret = cod_take(properties);
	return true;
}

char *cod_gcp_key_path(const struct cod_account *account)
{
	const char *named = cod_account_setting(account, "gcp-key-file");
	if (named)
		return cod_copy(named);
	/* A configuration names an account of its own, whose token only gcloud has. */
	if (cod_account_setting(account, "profile") || cod_gcp_variable("CLOUDSDK_AUTH_ACCESS_TOKEN"))
		return NULL;
	if ((named = cod_gcp_variable("GOOGLE_APPLICATION_CREDENTIALS")))
		return cod_copy(named);
	cod_autofree char *path = gcloud_path("application_default_credentials.json");
	return cod_file_exists(path) ? cod_take(path) : NULL;
}

bool cod_gcp_read_key(const char *path, json_t **ret, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes text = { 0 };
	if (!cod_file_read(path, COD_MIB, &text, err))
		return cod_fail_within(err, "GCP's credentials");
	/* The parser's own message would quote the file. */
	json_error_t problem;
	json_auto_t *key = json_loads(without_bom(text.data), 0, &problem);
	if (text.size == 0)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s is empty; give a service account's key in JSON", path);
	if (!key)
		return cod_fail(
			err, COD_ERROR_MALFORMED,
			"%s holds no credentials for GCP: line %d is not valid JSON in UTF-8; give the key as it "
			"was downloaded",
			path, problem.line);
	if (!*cod_json_text(key, "type"))
		return cod_fail(err, COD_ERROR_MALFORMED, "%s holds no credentials for GCP; give a service account's key in JSON",
		                path);
	*ret = cod_take(key);
	return true;
}
