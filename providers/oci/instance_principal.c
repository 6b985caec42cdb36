/* The identity that OCI gives to each of its machines. */
#include "common/crypto.h"
#include "discovery/metadata.h"
#include "providers/oci/api.h"
#include "providers/oci/credentials.h"
#include "providers/oci/profile.h"
#include "providers/oci/signature.h"

#include <openssl/pem.h>

#define PATIENCE_MS (10 * COD_SECOND)

COD_DEFINE_CLEANUP(X509 *, X509_free)

static bool read_certificate(struct cod_metadata *metadata, const char *path, X509 **ret, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes pem = { 0 };
	if (!cod_metadata_get(metadata, path, PATIENCE_MS, &pem, err))
		return false;
	cod_cleanup(BIO_freep) BIO *input = cod_must(BIO_new_mem_buf(pem.data, (int)pem.size));
	*ret = PEM_read_bio_X509(input, NULL, NULL, "");
	return *ret || cod_fail(err, COD_ERROR_MALFORMED, "the metadata service has no certificate at %s", path);
}

/* Takes over @der, as one of OpenSSL's i2d functions made it. */
static json_t *encoded(unsigned char *der, int size)
{
	cod_autofree char *text = cod_base64(cod_must(der), (size_t)size);
	OPENSSL_free(der);
	return json_string(text);
}

static json_t *encoded_certificate(const X509 *certificate)
{
	unsigned char *der = NULL;
	int size = i2d_X509(certificate, &der);
	return encoded(der, size);
}

static json_t *encoded_public_key(const EVP_PKEY *key)
{
	unsigned char *der = NULL;
	int size = i2d_PUBKEY(key, &der);
	return encoded(der, size);
}

/* The rest of the subject's value that starts with @prefix, or NULL. */
static const char *claim(const X509 *certificate, const char *prefix)
{
	const X509_NAME *subject = X509_get_subject_name(certificate);
	const char *found = NULL;
	for (int i = 0; i < X509_NAME_entry_count(subject) && !found; i++) {
		const ASN1_STRING *value = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, i));
		found = cod_after((const char *)ASN1_STRING_get0_data(value), prefix);
	}
	return found;
}

static char *key_id_of(const X509 *leaf, const char *tenancy)
{
	unsigned char sum[EVP_MAX_MD_SIZE];
	unsigned size = 0;
	char *id = cod_format("%s/fed-x509-sha256/", tenancy);
	X509_digest(leaf, EVP_sha256(), sum, &size);
	for (unsigned i = 0; i < size; i++)
		cod_append(&id, "%s%02x", i ? ":" : "", sum[i]);
	return id;
}

/* Only the machine's own region knows its certificate, wherever the cluster is to be. */
static bool token_url(const struct cod_account *account, const char *region, char **ret, struct cod_error *err)
{
	json_auto_t *settings = json_copy(account->settings);
	const struct cod_account home = { .settings = settings };
	cod_json_set_text(settings, "region", region);
	if (!cod_oci_check_location(&home, err) || !cod_oci_base_url(&home, COD_OCI_TOKENS, ret, err))
		return false;
	cod_append(ret, "/x509");
	return true;
}

static bool trade(struct cod_account *account, const char *url, const char *key_id, const char *leaf_key,
                  const X509 *leaf, const X509 *intermediate, struct cod_error *err)
{
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *key = cod_must(EVP_RSA_gen(2048));
	json_auto_t *answer = NULL;
	json_auto_t *body = json_pack("{s:o, s:o, s:[o], s:s}", "certificate", encoded_certificate(leaf), "publicKey",
	                              encoded_public_key(key), "intermediateCertificates",
	                              encoded_certificate(intermediate), "fingerprintAlgorithm", "SHA256");
	cod_autofree char *text = cod_json_dump(body), *pem = cod_key_to_pem(key);
	struct cod_api_request request = {
		.what = "log in as this instance",
		.method = "POST",
		.url = url,
		.service = COD_OCI_UNSIGNED_HOST,
		.body = text,
		.body_size = strlen(text),
		.anonymous = true,
	};
	cod_cleanup(cod_strings_free) struct cod_strings headers = { 0 };
	cod_strings_add(&headers, "Content-Type: application/json");
	if (!cod_oci_sign(&request, key_id, leaf_key, &headers, err))
		return false;
	request.headers = cod_strings_argv(&headers);
	if (!cod_api_json(account, &request, &answer, err))
		return false;
	if (!cod_matches(cod_json_text(answer, "token"), COD_OCI_TOKEN_PATTERN))
		return cod_fail(err, COD_ERROR_MALFORMED, "OCI gave this instance no token");
	json_object_set_new(account->session, "key_id", json_sprintf("ST$%s", cod_json_text(answer, "token")));
	cod_json_set_text(account->session, "key", pem);
	return true;
}

bool cod_oci_log_in_as_instance(struct cod_account *account, struct cod_error *err)
{
	cod_cleanup(cod_metadata_freep) struct cod_metadata *metadata = cod_metadata_detect();
	cod_autofree char *config = cod_oci_config_path(), *url = NULL;
	if (!metadata || !cod_equal(cod_metadata_cloud(metadata), "oci"))
		return cod_fail(
			err, COD_ERROR_NO_CREDENTIALS,
			"there are no credentials for OCI in --oci-user, OCI_CLI_USER or %s, and this machine is "
			"not one of OCI's; run 'oci setup config' or 'oci session authenticate'",
			config);

	cod_cleanup(X509_freep) X509 *leaf = NULL, *intermediate = NULL;
	cod_cleanup(cod_bytes_free) struct cod_bytes key = { 0 }, region = { 0 };
	if (!cod_metadata_get(metadata, "/opc/v2/instance/canonicalRegionName", PATIENCE_MS, &region, err) ||
	    !read_certificate(metadata, "/opc/v2/identity/cert.pem", &leaf, err) ||
	    !read_certificate(metadata, "/opc/v2/identity/intermediate.pem", &intermediate, err) ||
	    !cod_metadata_get(metadata, "/opc/v2/identity/key.pem", PATIENCE_MS, &key, err))
		return cod_fail_within(err, "this instance's credentials");
	const char *tenancy = claim(leaf, "opc-tenant:") ?: claim(leaf, "opc-identity:");
	if (!cod_matches(tenancy, "[A-Za-z0-9_.:-]+"))
		return cod_fail(err, COD_ERROR_MALFORMED, "this instance's certificate names no tenancy");

	if (account->on_head) {
		cod_cleanup(cod_bytes_free) struct cod_bytes id = { 0 };
		if (!cod_metadata_get(metadata, "/opc/v2/instance/id", PATIENCE_MS, &id, err))
			return cod_fail_within(err, "this instance's id");
		cod_json_set_text(account->facts, "head", cod_trim(id.data));
	}
	cod_account_default(account, "oci-tenancy", tenancy);
	cod_account_default(account, "oci-compartment", claim(leaf, "opc-compartment:"));
	const char *home = cod_trim(region.data);
	if (cod_json_flag(account->facts, "region_is_open"))
		cod_json_set_text(account->settings, "region", home);
	cod_autofree char *key_id = key_id_of(leaf, tenancy);
	return token_url(account, home, &url, err) && trade(account, url, key_id, key.data, leaf, intermediate, err);
}
