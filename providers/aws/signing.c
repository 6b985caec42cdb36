#include "providers/aws/signing.h"

#include "common/crypto.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>

#define ALGORITHM "AWS4-HMAC-SHA256"

static int by_name(const json_t *a, const json_t *b)
{
	return strcmp(cod_json_text(a, "name"), cod_json_text(b, "name"));
}

static void canonicalise(const struct cod_strings *headers, char **lines, char **names)
{
	json_auto_t *sorted = json_array();
	for (size_t i = 0; i < headers->count; i++) {
		cod_autofree char *header = cod_copy(headers->items[i]);
		char *value = header, *name = cod_lower(strsep(&value, ":"));
		json_array_append_new(sorted, json_pack("{s:s, s:s}", "name", name, "value", cod_trim(value)));
	}
	cod_json_sort(sorted, by_name);
	cod_json_each (header, sorted) {
		cod_append(lines, "%s:%s\n", cod_json_text(header, "name"), cod_json_text(header, "value"));
		cod_append_item(names, ";", cod_json_text(header, "name"));
	}
}

/* The key is derived by hashing in each part of the scope; @text is just one more link in that chain. */
static bool signature_of(const char *secret, const char *scope, const char *text, char ret_hex[COD_SHA256_HEX])
{
	cod_autofree char *first_key = cod_format("AWS4%s", secret), *parts = cod_copy(scope);
	unsigned char digest[SHA256_DIGEST_LENGTH], next[SHA256_DIGEST_LENGTH];
	const void *key = first_key;
	size_t key_size = strlen(first_key);
	char *rest = parts;
	for (const char *link = NULL; link != text; key = digest, key_size = sizeof(digest)) {
		link = strsep(&rest, "/") ?: text;
		if (!HMAC(EVP_sha256(), key, (int)key_size, (const unsigned char *)link, strlen(link), next, NULL))
			return false;
		memcpy(digest, next, sizeof(digest));
	}
	cod_hex(digest, sizeof(digest), ret_hex);
	return true;
}

bool cod_aws_sign(struct cod_account *account, const struct cod_api_request *request, struct cod_strings *headers,
                  struct cod_error *err)
{
	char now[sizeof("YYYYMMDDTHHMMSSZ")], hash[COD_SHA256_HEX] = "UNSIGNED-PAYLOAD";
	strftime(now, sizeof(now), "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
	const char *host = strstr(request->url, "//") + 2, *path = strchrnul(host, '/');
	cod_strings_addf(headers, "Host: %.*s", (int)(path - host), host);
	cod_strings_addf(headers, "X-Amz-Date: %s", now);
	if (*cod_json_text(account->session, "token"))
		cod_strings_addf(headers, "X-Amz-Security-Token: %s", cod_json_text(account->session, "token"));

	bool hashes_body = true;
	for (size_t i = 0; i < headers->count; i++)
		hashes_body &= !cod_equal(headers->items[i], COD_AWS_UNSIGNED_PAYLOAD);
	if (hashes_body)
		cod_sha256(request->body, request->body_size, hash);
	cod_autofree char *lines = NULL, *names = NULL;
	canonicalise(headers, &lines, &names);
	cod_autofree char *canonical = cod_format("%s\n%s\n\n%s\n%s\n%s", request->method, path, lines, names, hash);
	cod_sha256(canonical, strlen(canonical), hash);

	cod_autofree char *scope = cod_format("%.8s/%s/aws4_request", now, request->service);
	cod_autofree char *text = cod_format(ALGORITHM "\n%s\n%s\n%s", now, scope, hash);
	if (!signature_of(cod_json_text(account->session, "secret"), scope, text, hash))
		return cod_fail(err, COD_ERROR_FAILED, "OpenSSL cannot compute HMAC-SHA256; check its configuration");
	cod_strings_addf(headers, "Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
	                 cod_json_text(account->session, "key_id"), scope, names, hash);
	return true;
}
