#include "providers/gcp/profile.h"

#include "common/ini.h"
#include "common/json.h"
#include "common/text_file.h"

static char *gcloud_path(const char *name)
{
	const char *folder = cod_environment("CLOUDSDK_CONFIG");
	if (folder)
		return cod_format("%s/%s", folder, name);
	return cod_format("%s/.config/gcloud/%s", cod_environment("HOME") ?: "", name);
}

void cod_gcp_profile_clear(struct cod_gcp_profile *profile)
{
	free(profile->project);
	free(profile->region);
	free(profile->zone);
}

/* As for gcloud, case matters in a section's name and not in a property's, and the last value counts. */
static void read_property(const struct cod_ini *ini, const char *section, const char *key, char **value)
{
	cod_each (entry, *ini)
		if (entry->key && cod_equal(entry->section, section) && strcasecmp(entry->key, key) == 0)
			cod_set_text(value, entry->value);
}

static bool find_configuration(const struct cod_account *account, char **ret_path, struct cod_error *err)
{
	cod_autofree char *pointer = gcloud_path("active_config");
	cod_autofree char *active = NULL;
	if (!cod_text_file_read_optional(pointer, &active, err))
		return false;

	const char *name = account->location.profile ?: cod_environment("CLOUDSDK_ACTIVE_CONFIG_NAME");
	if (!name && active)
		name = cod_trim(active);
	if (cod_is_empty(name))
		name = "default";
	if (!cod_matches(name, "[A-Za-z][A-Za-z0-9_-]*"))
		return cod_fail_usage(err, "%s cannot name a configuration of gcloud; choose one with --profile", name);

	cod_autofree char *file = cod_format("configurations/config_%s", name);
	*ret_path = gcloud_path(file);
	return true;
}

bool cod_gcp_read_profile(const struct cod_account *account, struct cod_gcp_profile *ret, struct cod_error *err)
{
	cod_autofree char *path = NULL;
	if (!find_configuration(account, &path, err))
		return false;

	cod_autofree char *text = NULL;
	if (!cod_text_file_read_optional(path, &text, err))
		return false;
	if (!text && account->location.profile)
		return cod_fail_usage(err, "--profile: cannot read %s; see 'gcloud config configurations list'", path);

	cod_cleanup(cod_ini_free) struct cod_ini ini = { 0 };
	cod_ini_parse(text, COD_INI_TRAILING_COMMENTS, &ini);
	if (ini.first_bad_line)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s, line %d: expected [section] or name = value", path,
		                ini.first_bad_line);

	read_property(&ini, "core", "project", &ret->project);
	read_property(&ini, "compute", "region", &ret->region);
	read_property(&ini, "compute", "zone", &ret->zone);
	return true;
}

char *cod_gcp_key_path(const struct cod_account *account)
{
	const char *flag = cod_gcp_state(account)->key_file;
	if (flag)
		return cod_copy(flag);

	/* A configuration names an account of its own, whose token only gcloud has. */
	if (account->location.profile || cod_environment("CLOUDSDK_AUTH_ACCESS_TOKEN"))
		return NULL;

	const char *variable = cod_environment("GOOGLE_APPLICATION_CREDENTIALS");
	if (variable)
		return cod_copy(variable);

	cod_autofree char *path = gcloud_path("application_default_credentials.json");
	return cod_file_exists(path) ? cod_take(path) : NULL;
}

bool cod_gcp_read_key(const char *path, json_t **ret, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!cod_text_file_read(path, COD_MIB, &text, err)) {
		if (err->kind == COD_ERROR_USAGE)
			err->kind = COD_ERROR_MALFORMED;
		return cod_fail_within(err, "GCP's credentials");
	}
	if (!*text)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s is empty; give a service account's key in JSON", path);

	/* The parser's own message would quote the file. */
	json_error_t problem;
	json_auto_t *key = json_loads(text, 0, &problem);
	if (!key)
		return cod_fail(
			err, COD_ERROR_MALFORMED,
			"%s holds no credentials for GCP: line %d is not valid JSON in UTF-8; give the key as it "
			"was downloaded",
			path, problem.line);
	if (!*cod_json_text(key, "type"))
		return cod_fail(err, COD_ERROR_MALFORMED,
		                "%s holds no credentials for GCP; give a service account's key in JSON", path);

	*ret = cod_take(key);
	return true;
}
