/* Turns whatever credentials the user has into an access token. */
#include "common/clock.h"
#include "common/crypto.h"
#include "common/process.h"
#include "discovery/metadata.h"
#include "providers/cloud/oauth.h"
#include "providers/gcp/access.h"

#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define SCOPE "https://www.googleapis.com/auth/cloud-platform"
#define ASSERTION_LIFE_S 3600
#define METADATA_PATIENCE_MS (10 * COD_SECOND)

static bool keep_token(struct cod_account *account, const char *token, const char *source, struct cod_error *err)
{
	if (!cod_matches(token, "[A-Za-z0-9._~+/=-]+"))
		return cod_fail(err, COD_ERROR_MALFORMED, "%s gave no usable access token for GCP; log in again", source);
	cod_json_set_text(account->session, "token", token);
	return true;
}

static void append_base64url(char **jwt, const void *data, size_t size)
{
	cod_autofree char *text = cod_base64(data, size);
	text[strcspn(text, "=")] = '\0';
	for (char *at = text; (at = strpbrk(at, "+/"));)
		*at = *at == '+' ? '-' : '_';
	cod_append_item(jwt, ".", text);
}

static bool make_assertion(const json_t *key, char **ret_jwt, struct cod_error *err)
{
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *secret = NULL;
	if (!cod_key_parse(cod_json_text(key, "private_key"), &secret, err))
		return cod_fail_within(err, "the service account's private_key");
	json_int_t now = cod_wall_clock_ms() / COD_SECOND;
	json_auto_t *parts =
		json_pack("[{s:s, s:s, s:O*}, {s:s, s:s, s:s, s:I, s:I}]", "typ", "JWT", "alg", "RS256", "kid",
	                  json_object_get(key, "private_key_id"), "iss", cod_json_text(key, "client_email"), "scope",
	                  SCOPE, "aud", TOKEN_URL, "iat", now, "exp", now + ASSERTION_LIFE_S);
	cod_autofree char *jwt = cod_copy("");
	cod_json_each (part, parts) {
		cod_autofree char *text = cod_json_dump(part);
		append_base64url(&jwt, text, strlen(text));
	}
	size_t size = (size_t)EVP_PKEY_get_size(secret);
	cod_autofree unsigned char *signature = cod_new(size, 1);
	cod_cleanup(EVP_MD_CTX_freep) EVP_MD_CTX *signer = cod_must(EVP_MD_CTX_new());
	if (!EVP_PKEY_is_a(secret, "RSA") || EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, secret) != 1 ||
	    EVP_DigestSign(signer, signature, &size, (unsigned char *)jwt, strlen(jwt)) != 1)
		return cod_fail(err, COD_ERROR_MALFORMED, "the service account's private_key is no RSA key; make a new key");
	append_base64url(&jwt, signature, size);
	*ret_jwt = cod_take(jwt);
	return true;
}

static void add_field(char **form, const char *name, const char *value)
{
	cod_autofree char *escaped = cod_url_escape(value), *field = cod_format("%s=%s", name, escaped);
	cod_append_item(form, "&", field);
}

static bool exchange(struct cod_account *account, const json_t *key, const char *form, struct cod_error *err)
{
	const char *url = json_string_value(json_object_get(account->session, "token_url"));
	if (!url) {
		url = json_string_value(json_object_get(key, "token_uri")) ?: TOKEN_URL;
		if (!cod_matches(url, "https://([a-z0-9-]+\\.)+(googleapis|google)\\.com/[A-Za-z0-9/]*"))
			return cod_fail(err, COD_ERROR_INVALID,
			                "the token_uri in the credentials file is not Google's; to log in "
			                "there all the same, set CLOUDSDK_AUTH_TOKEN_HOST to it");
	}
	cod_autofree char *token = NULL;
	return cod_oauth_request_token(account, url, form, &token, err) && keep_token(account, token, url, err);
}

/* For the credentials file at @key_path, or else for gcloud's own account. */
static bool ask_gcloud(struct cod_account *account, const char *key_path, struct cod_error *err)
{
	const char *profile = cod_account_setting(account, "profile");
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 }, environment = { 0 };
	cod_strings_add(&argv, "gcloud", "auth");
	if (key_path) {
		cod_strings_add(&argv, "application-default");
		cod_strings_addf(&environment, "GOOGLE_APPLICATION_CREDENTIALS=%s", key_path);
	}
	cod_strings_add(&argv, "print-access-token", "--quiet");
	if (profile)
		cod_strings_addf(&argv, "--configuration=%s", profile);
	struct cod_command command = { .argv = cod_strings_argv(&argv), .environment = cod_strings_argv(&environment) };
	cod_autofree char *output = NULL;
	if (cod_process_run(&command, &output, err))
		return keep_token(account, cod_trim(output), "gcloud", err);
	if (err->kind != COD_ERROR_INTERRUPTED)
		err->kind = COD_ERROR_NO_CREDENTIALS;
	return cod_fail_within(err, "there are no credentials for GCP from gcloud%s%s",
	                       key_path ? ", which is needed for " : "", key_path ?: "");
}

static bool use_file(struct cod_account *account, const char *path, struct cod_error *err)
{
	json_auto_t *key = NULL;
	cod_autofree char *form = cod_copy(""), *jwt = NULL;
	if (!cod_gcp_read_key(path, &key, err))
		return false;
	json_object_set(account->session, "quota_project", json_object_get(key, "quota_project_id"));
	if (cod_equal(cod_json_text(key, "type"), "service_account")) {
		if (!make_assertion(key, &jwt, err))
			return cod_fail_within(err, "%s", path);
		add_field(&form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
		add_field(&form, "assertion", jwt);
	} else if (cod_equal(cod_json_text(key, "type"), "authorized_user")) {
		add_field(&form, "grant_type", "refresh_token");
		for (const char *const *name = COD_ARGV("client_id", "client_secret", "refresh_token"); *name; name++)
			add_field(&form, *name, cod_json_text(key, *name));
	} else {
		return ask_gcloud(account, path, err);
	}
	return exchange(account, key, form, err);
}

static bool use_instance(struct cod_account *account, struct cod_metadata *metadata, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes token = { 0 }, project = { 0 };
	if (!cod_metadata_get(metadata, "/computeMetadata/v1/instance/service-accounts/default/token",
	                      METADATA_PATIENCE_MS, &token, err) ||
	    !cod_metadata_get(metadata, "/computeMetadata/v1/project/project-id", METADATA_PATIENCE_MS, &project,
	                      err)) {
		if (err->kind != COD_ERROR_INTERRUPTED)
			err->kind = COD_ERROR_NO_CREDENTIALS;
		return cod_fail_within(err, "there are no credentials for GCP from this instance's service account");
	}
	if (cod_matches(project.data, COD_GCP_PROJECT_PATTERN))
		cod_account_default(account, "project-id", project.data);
	json_auto_t *answer = json_loads(token.data, 0, NULL);
	return keep_token(account, cod_json_text(answer, "access_token"), "the metadata server", err);
}

static struct cod_metadata *detect_instance(void)
{
	cod_cleanup(cod_metadata_freep) struct cod_metadata *metadata = cod_metadata_detect();
	return metadata && cod_equal(cod_metadata_cloud(metadata), "gcp") ? cod_take(metadata) : NULL;
}

static bool find_token(struct cod_account *account, struct cod_error *err)
{
	cod_cleanup(cod_metadata_freep) struct cod_metadata *metadata = detect_instance();
	if (account->on_head)
		return metadata ? use_instance(account, metadata, err)
		                : cod_fail(err, COD_ERROR_NO_CREDENTIALS, "this head is not on GCP, so it has no credentials there");
	cod_autofree char *path = cod_gcp_key_path(account), *gcloud = cod_process_find("gcloud");
	const char *token = cod_gcp_variable("CLOUDSDK_AUTH_ACCESS_TOKEN");
	if (path)
		return use_file(account, path, err);
	if (cod_account_setting(account, "profile"))
		return ask_gcloud(account, NULL, err);
	if (token)
		return keep_token(account, token, "CLOUDSDK_AUTH_ACCESS_TOKEN", err);
	if (gcloud)
		return ask_gcloud(account, NULL, err);
	if (metadata && !cod_equal(getenv("NO_GCE_CHECK"), "true"))
		return use_instance(account, metadata, err);
	return cod_fail(
		err, COD_ERROR_NO_CREDENTIALS,
		"there are no credentials for GCP in --gcp-key-file, CLOUDSDK_AUTH_ACCESS_TOKEN, "
		"GOOGLE_APPLICATION_CREDENTIALS or gcloud's application_default_credentials.json, and gcloud is "
		"not installed; give a service account's key, or install gcloud and run 'gcloud auth login'");
}

bool cod_gcp_log_in(struct cod_account *account, struct cod_error *err)
{
	return find_token(account, err) &&
	       (cod_account_setting(account, "project-id") ||
	        cod_fail_usage(err, "no project on GCP is chosen; give --project-id, or set GOOGLE_CLOUD_PROJECT"));
}

bool cod_gcp_authorise(struct cod_account *account, const struct cod_api_request *request, struct cod_strings *headers,
                       struct cod_error *err)
{
	(void)request;
	const char *payer =
		cod_gcp_variable("GOOGLE_CLOUD_QUOTA_PROJECT") ?: cod_json_text(account->session, "quota_project");
	if (*payer && !cod_matches(payer, COD_GCP_PROJECT_PATTERN))
		return cod_fail(err, COD_ERROR_INVALID,
		                "the quota project is not a project's id; check GOOGLE_CLOUD_QUOTA_PROJECT");
	if (*payer && !account->on_head)
		cod_strings_addf(headers, "X-Goog-User-Project: %s", payer);
	cod_strings_addf(headers, "Authorization: Bearer %s", cod_json_text(account->session, "token"));
	return true;
}
