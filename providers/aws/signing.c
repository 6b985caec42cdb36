#include "providers/aws/signing.h"

#include "common/crypto.h"
#include "providers/aws/state.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>

#define ALGORITHM "AWS4-HMAC-SHA256"

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct cod_pair *)a)->key, ((const struct cod_pair *)b)->key);
}

static void canonicalise(const struct cod_strings *headers, char **lines, char **names)
{
	cod_autopairs struct cod_pairs sorted = { 0 };
	cod_each (header, *headers) {
		cod_autofree char *copy = cod_copy(*header);
		char *value = copy;
		char *name = cod_lower(strsep(&value, ":"));
		cod_pairs_add(&sorted, name, cod_trim(value));
	}
	if (sorted.count > 1)
		qsort(sorted.items, sorted.count, sizeof(*sorted.items), by_name);

	cod_each (header, sorted) {
		cod_append(lines, "%s:%s\n", header->key, header->value);
		cod_append_item(names, ";", header->key);
	}
}

/* The key is derived by hashing in each part of the scope, and @text is hashed in last in the same way. */
static bool signature_of(const char *secret, const char *scope, const char *text, char ret_hex[COD_SHA256_HEX])
{
	cod_autofree char *first_key = cod_format("AWS4%s", secret);
	cod_autofree char *parts = cod_copy(scope);
	unsigned char digest[SHA256_DIGEST_LENGTH];
	const void *key = first_key;
	size_t key_size = strlen(first_key);
	char *rest = parts;

	for (const char *part = NULL; part != text;) {
		part = strsep(&rest, "/") ?: text;
		unsigned char next[SHA256_DIGEST_LENGTH];
		if (!HMAC(EVP_sha256(), key, (int)key_size, (const unsigned char *)part, strlen(part), next, NULL))
			return false;

		memcpy(digest, next, sizeof(digest));
		key = digest;
		key_size = sizeof(digest);
	}

	cod_hex(digest, sizeof(digest), ret_hex);
	return true;
}

bool cod_aws_sign(struct cod_account *account, const struct cod_api_request *request, struct cod_strings *headers,
                  struct cod_error *err)
{
	const struct cod_aws_keys *keys = &cod_aws_state(account)->keys;
	char now[sizeof("YYYYMMDDTHHMMSSZ")];
	strftime(now, sizeof(now), "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));

	const char *host = strstr(request->url, "//") + 2;
	const char *path = strchrnul(host, '/');
	cod_strings_addf(headers, "Host: %.*s", (int)(path - host), host);
	cod_strings_addf(headers, "X-Amz-Date: %s", now);
	if (!cod_is_empty(keys->token))
		cod_strings_addf(headers, "X-Amz-Security-Token: %s", keys->token);

	char hash[COD_SHA256_HEX] = "UNSIGNED-PAYLOAD";
	if (!cod_strings_contain(headers, COD_AWS_UNSIGNED_PAYLOAD))
		cod_sha256(request->body, request->body_size, hash);

	cod_autofree char *lines = NULL;
	cod_autofree char *names = NULL;
	canonicalise(headers, &lines, &names);
	cod_autofree char *canonical = cod_format("%s\n%s\n\n%s\n%s\n%s", request->method, path, lines, names, hash);
	cod_sha256(canonical, strlen(canonical), hash);

	cod_autofree char *scope = cod_format("%.8s/%s/aws4_request", now, request->service);
	cod_autofree char *text = cod_format(ALGORITHM "\n%s\n%s\n%s", now, scope, hash);
	if (!signature_of(keys->secret ?: "", scope, text, hash))
		return cod_fail(err, COD_ERROR_FAILED, "OpenSSL cannot compute HMAC-SHA256; check its configuration");

	cod_strings_addf(headers, "Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
	                 keys->id ?: "", scope, names, hash);
	return true;
}
