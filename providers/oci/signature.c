#include "providers/oci/signature.h"

#include "common/crypto.h"

#include <openssl/sha.h>
#include <time.h>

/* Reading a key costs more than signing with it, so each thread keeps its last one. */
static bool key_of(const char *pem, EVP_PKEY **ret, struct cod_error *err)
{
	static _Thread_local char *kept_pem;
	static _Thread_local EVP_PKEY *kept;
	if (!cod_equal(pem, kept_pem)) {
		EVP_PKEY *key;
		if (!cod_key_parse(pem, &key, err))
			return false;

		EVP_PKEY_free(kept);
		free(kept_pem);
		kept = key;
		kept_pem = cod_copy(pem);
	}

	*ret = kept;
	return true;
}

static bool sign_with_rsa(EVP_PKEY *key, const char *text, unsigned char *signature, size_t *size)
{
	if (!EVP_PKEY_is_a(key, "RSA"))
		return false;

	cod_cleanup(EVP_MD_CTX_freep) EVP_MD_CTX *context = cod_must(EVP_MD_CTX_new());
	if (EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) != 1)
		return false;

	return EVP_DigestSign(context, signature, size, (const unsigned char *)text, strlen(text)) == 1;
}

static bool sign_text(const char *text, const char *key_pem, char **ret_base64, struct cod_error *err)
{
	EVP_PKEY *key;
	if (!key_of(key_pem, &key, err))
		return false;

	size_t size = (size_t)EVP_PKEY_get_size(key);
	cod_autofree unsigned char *signature = cod_new(size, 1);
	if (!sign_with_rsa(key, text, signature, &size))
		return cod_fail(err, COD_ERROR_INVALID, "cannot sign with the key; OCI's API keys are RSA keys");

	*ret_base64 = cod_base64(signature, size);
	return true;
}

/* This avoids strftime(), whose names follow the locale. */
static char *date_now(void)
{
	struct tm now;
	gmtime_r(&(time_t){ time(NULL) }, &now);
	return cod_format("%.3s, %02d %.3s %d %02d:%02d:%02d GMT", &"SunMonTueWedThuFriSat"[(size_t)now.tm_wday * 3],
	                  now.tm_mday, &"JanFebMarAprMayJunJulAugSepOctNovDec"[(size_t)now.tm_mon * 3],
	                  now.tm_year + 1900, now.tm_hour, now.tm_min, now.tm_sec);
}

bool cod_oci_sign(const struct cod_api_request *request, const char *key_id, const char *key_pem,
                  struct cod_strings *headers, struct cod_error *err)
{
	const char *host = strstr(request->url, "://") + 3;
	int host_length = (int)strcspn(host, "/");
	cod_autofree char *date = date_now();
	cod_autofree char *method = cod_lower(cod_copy(request->method));

	/* The names and their order are those of Oracle's TypeScript signer, so that the two can be compared. */
	bool federates = cod_equal(request->service, COD_OCI_UNSIGNED_HOST);
	const char *date_name = federates ? "date" : "x-date";
	cod_autofree char *names = cod_format("%s (request-target)", date_name);
	cod_autofree char *text =
		cod_format("%s: %s\n(request-target): %s %s", date_name, date, method, host + host_length);
	cod_strings_addf(headers, "%s: %s", date_name, date);

	/* libcurl would drop a default port, which the signature has. */
	cod_strings_addf(headers, "Host: %.*s", host_length, host);
	if (!federates) {
		cod_append(&names, " host");
		cod_append(&text, "\nhost: %.*s", host_length, host);
	}

	if (request->body && !cod_equal(request->service, COD_OCI_UNSIGNED_BODY)) {
		unsigned char sum[SHA256_DIGEST_LENGTH];
		cod_autofree char *hash = cod_base64(SHA256(request->body, request->body_size, sum), sizeof(sum));
		cod_strings_addf(headers, "x-content-sha256: %s", hash);
		cod_append(&names, " content-type content-length x-content-sha256");
		cod_append(&text, "\ncontent-type: application/json\ncontent-length: %zu\nx-content-sha256: %s",
		           request->body_size, hash);
	}

	cod_autofree char *signature = NULL;
	if (!sign_text(text, key_pem, &signature, err))
		return false;

	cod_strings_addf(headers,
	                 "Authorization: Signature version=\"1\",headers=\"%s\",keyId=\"%s\","
	                 "algorithm=\"rsa-sha256\",signature=\"%s\"",
	                 names, key_id, signature);
	return true;
}
