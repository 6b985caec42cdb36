#include "providers/oci/credentials.h"

#include "common/crypto.h"
#include "common/process.h"
#include "providers/oci/profile.h"
#include "providers/oci/signature.h"

#include <openssl/pem.h>

static bool load_key(struct cod_account *account, const json_t *profile, struct cod_error *err)
{
	const char *flag = cod_account_setting(account, "oci-key-file");
	const char *content = flag ? "" : cod_json_text(profile, "key_content");
	cod_autofree char *path = cod_oci_expand_path(flag ?: cod_json_text(profile, "key_file"));
	cod_cleanup(cod_bytes_free) struct cod_bytes file = { 0 };
	if (!*content && !*path)
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS, "the credentials for OCI lack a key; give --oci-key-file");
	if (!*content && !cod_oci_read_text(path, &file, err)) {
		err->kind = err->kind == COD_ERROR_MALFORMED ? COD_ERROR_MALFORMED : COD_ERROR_NO_CREDENTIALS;
		return cod_fail_within(err, "the key of the credentials for OCI");
	}

	const char *phrase =
		cod_json_text(profile, json_object_get(profile, "pass_phrase") ? "pass_phrase" : "passphrase");
	cod_cleanup(BIO_freep) BIO *input = cod_must(BIO_new_mem_buf(*content ? content : file.data, -1));
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, (void *)phrase);
	if (!key)
		return cod_fail(err, COD_ERROR_MALFORMED,
		                "%s is not a private key in PEM format, or needs another pass phrase; give that as "
		                "pass_phrase in the profile, or in OCI_CLI_PASSPHRASE",
		                *content ? "OCI_CLI_KEY_CONTENT" : path);
	cod_autofree char *pem = cod_key_to_pem(key);
	cod_json_set_text(account->session, "key", pem);
	return true;
}

static bool use_api_key(struct cod_account *account, const json_t *profile, struct cod_error *err)
{
	const char *user = cod_account_setting(account, "oci-user") ?: cod_json_text(profile, "user");
	const char *print = cod_account_setting(account, "oci-fingerprint") ?: cod_json_text(profile, "fingerprint");
	if (!cod_matches(user, "[A-Za-z0-9_.:-]+") || !cod_matches(print, "[0-9A-Fa-f:]+"))
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS,
		                "the credentials for OCI lack a valid user or fingerprint; give --oci-user and "
		                "--oci-fingerprint");
	json_object_set_new(account->session, "key_id",
	                    json_sprintf("%s/%s/%s", cod_account_setting(account, "oci-tenancy"), user, print));
	return load_key(account, profile, err);
}

static bool refresh_session(const struct cod_account *account, struct cod_error *err)
{
	cod_autofree char *cli = cod_process_find("oci"), *config = cod_oci_config_path(), *output = NULL;
	const char *profile = cod_account_setting(account, "profile") ?: "DEFAULT";
	return cli &&
	       cod_process_run(&(struct cod_command){ .argv = COD_ARGV(cli, "session", "refresh", "--config-file",
	                                                               config, "--profile", profile) },
	                       &output, err);
}

/* Single sign-on: `oci session authenticate` leaves a token that lasts an hour, and the CLI can renew it. */
static bool use_session(struct cod_account *account, const json_t *profile, struct cod_error *err)
{
	cod_autofree char *path = cod_oci_expand_path(cod_json_text(profile, "security_token_file"));
	cod_autofree char *token = cod_file_text(path);
	bool was_rejected = cod_equal(token, cod_after(cod_json_text(account->session, "key_id"), "ST$"));
	if (was_rejected && refresh_session(account, &(struct cod_error){ 0 })) {
		free(token);
		token = cod_file_text(path);
	}
	if (!cod_matches(token, COD_OCI_TOKEN_PATTERN))
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS,
		                "the credentials for OCI lack a token in the security_token_file '%s'; log in with: "
		                "oci session authenticate",
		                path);
	json_object_set_new(account->session, "key_id", json_sprintf("ST$%s", token));
	return load_key(account, profile, err);
}

static bool find_credentials(struct cod_account *account, const json_t *profile, struct cod_error *err)
{
	const char *kind = cod_account_setting(account, "oci-user") ? "api_key" : cod_json_text(profile, "auth");
	if (!*kind && json_object_get(profile, "security_token_file") && !getenv("OCI_CLI_USER"))
		kind = "security_token";
	if (!*kind)
		kind = json_object_get(profile, "user") ? "api_key" : "instance_principal";

	if (cod_equal(kind, "instance_principal"))
		return cod_oci_log_in_as_instance(account, err);
	if (!cod_equal(kind, "api_key") && !cod_equal(kind, "security_token"))
		return cod_fail_usage(err, "OCI_CLI_AUTH must be api_key, security_token or instance_principal");
	if (!cod_account_setting(account, "oci-tenancy"))
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS, "the credentials for OCI lack a tenancy; give --oci-tenancy");
	return cod_equal(kind, "api_key") ? use_api_key(account, profile, err) : use_session(account, profile, err);
}

bool cod_oci_log_in(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *profile = NULL;
	if (account->on_head)
		return cod_oci_log_in_as_instance(account, err);
	if (!cod_oci_profile(account, &profile, err) || !find_credentials(account, profile, err))
		return false;
	/* A tenancy is its own root compartment. */
	cod_account_default(account, "oci-compartment", cod_account_setting(account, "oci-tenancy"));
	return true;
}

bool cod_oci_authorise(struct cod_account *account, const struct cod_api_request *request, struct cod_strings *headers,
                       struct cod_error *err)
{
	return cod_oci_sign(request, cod_json_text(account->session, "key_id"), cod_json_text(account->session, "key"),
	                    headers, err);
}
