#include "providers/oci/api.h"

#include "common/crypto.h"
#include "providers/oci/signature.h"

/* An OCID names its realm, and each realm has a domain of its own. */
static const char *domain_of(const char *tenancy)
{
	static const struct {
		const char *prefix, *domain;
	} realms[] = {
		{ "ocid1.tenancy.oc1.", "oraclecloud.com" },    { "ocid1.tenancy.oc2.", "oraclegovcloud.com" },
		{ "ocid1.tenancy.oc3.", "oraclegovcloud.com" }, { "ocid1.tenancy.oc4.", "oraclegovcloud.uk" },
		{ "ocid1.tenancy.oc19.", "oraclecloud.eu" },
	};
	for (size_t i = 0; i < COD_COUNT(realms); i++)
		if (cod_after(tenancy, realms[i].prefix))
			return realms[i].domain;
	return NULL;
}

bool cod_oci_base_url(const struct cod_account *account, enum cod_oci_service service, char **ret,
                      struct cod_error *err)
{
	static const struct {
		const char *name, *label, *version;
	} services[] = {
		[COD_OCI_CORE] = { "iaas", "", "/20160918" },
		[COD_OCI_IDENTITY] = { "identity", "oci.", "/20160918" },
		[COD_OCI_HOME_IDENTITY] = { "identity", "oci.", "/20160918" },
		[COD_OCI_STORAGE] = { "objectstorage", "", "" },
		[COD_OCI_TOKENS] = { "auth", "", "/v1" },
	};
	const char *endpoint = cod_account_setting(account, "endpoint");
	if (endpoint) {
		size_t length = strlen(endpoint);
		*ret = cod_format("%.*s%s", (int)length - (endpoint[length - 1] == '/'), endpoint,
		                  services[service].version);
		return true;
	}
	const char *tenancy = cod_account_setting(account, "oci-tenancy") ?: "", *domain = domain_of(tenancy);
	if (!domain)
		return cod_fail_usage(err, "cod does not know the realm of the tenancy %s; check --oci-tenancy",
		                      tenancy);
	const char *region = service == COD_OCI_HOME_IDENTITY ? cod_account_fact(account, "home_region")
	                                                      : cod_account_setting(account, "region");
	*ret = cod_format("https://%s.%s.%s%s%s", services[service].name, region, services[service].label, domain,
	                  services[service].version);
	return true;
}

bool cod_oci_send(struct cod_account *account, const struct cod_oci_call *call, struct cod_http_reply *ret,
                  struct cod_error *err)
{
	cod_autofree char *url = NULL, *id = cod_url_escape(call->id ?: "");
	if (!cod_account_log_in(account, err) || !cod_oci_base_url(account, call->service, &url, err))
		return false;
	cod_append(&url, "/%s%s%s%s", call->collection, call->id ? "/" : "", id, call->rest ?: "");

	cod_cleanup(cod_strings_free) struct cod_strings headers = { 0 };
	if (call->has_token) {
		char token[33];
		cod_random_hex(16, token);
		cod_strings_addf(&headers, "opc-retry-token: %s", token);
	}
	if (call->etag && *call->etag)
		cod_strings_addf(&headers, "if-match: %s", call->etag);
	if (call->chunk) {
		unsigned char sum[EVP_MAX_MD_SIZE];
		size_t size;
		cod_strings_add(&headers, "Content-Type: application/octet-stream");
		/* The only checksum that every realm takes; a system in FIPS mode has none. */
		if (EVP_Q_digest(NULL, "MD5", NULL, call->chunk->data, call->chunk->size, sum, &size)) {
			cod_autofree char *text = cod_base64(sum, size);
			cod_strings_addf(&headers, "Content-MD5: %s", text);
		}
	} else if (!call->json && cod_equal(call->method, "POST")) {
		cod_strings_add(&headers, "Content-Type: application/json");
	}
	struct cod_api_request request = {
		.what = call->what,
		.method = call->method,
		.url = url,
		.service = call->chunk ? COD_OCI_UNSIGNED_BODY : NULL,
		.headers = cod_strings_argv(&headers),
		.json = call->json,
		.body = call->chunk ? call->chunk->data : NULL,
		.body_size = call->chunk ? call->chunk->size : 0,
		.awaits_sight = call->awaits_sight,
		.fails_busy = call->fails_busy,
	};
	if (cod_api_call(account, &request, ret, err))
		return true;
	if (err->kind != COD_ERROR_NOT_FOUND || call->may_be_gone)
		return false;
	/* A token may know only the dynamic groups that matched when it was given, so the next try gets a new one. */
	if (account->on_head)
		account->logged_in = false;
	cod_autofree char *words = cod_format("%s; OCI says the same of what does not exist in this region",
	                                      strstr(err->message, ": ") + 2);
	return cod_api_fail(account, COD_ERROR_PERMISSION, call->what, words, err);
}

static bool parse(const struct cod_http_reply *reply, const char *what, json_t **ret, struct cod_error *err)
{
	/* The namespace comes as a bare string. */
	*ret = json_loadb(reply->body.data, reply->body.size, JSON_DECODE_ANY, NULL);
	return *ret || cod_fail(err, COD_ERROR_MALFORMED, "OCI, %s: the answer is not JSON", what);
}

bool cod_oci_json(struct cod_account *account, const struct cod_oci_call *call, json_t **ret, struct cod_error *err)
{
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	return cod_oci_send(account, call, &reply, err) && (!ret || parse(&reply, call->what, ret, err));
}

static bool fetch_page(struct cod_account *account, const void *context, const char *token, json_t *items,
                       char **ret_next, struct cod_error *err)
{
	struct cod_oci_call call = *(const struct cod_oci_call *)context;
	cod_autofree char *rest = cod_copy(call.rest ?: ""), *page = cod_url_escape(token ?: "");
	if (token)
		cod_append(&rest, "%cpage=%s", strchr(rest, '?') ? '&' : '?', page);
	call.rest = rest;
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	json_auto_t *found = NULL;
	if (!cod_oci_send(account, &call, &reply, err) || !parse(&reply, call.what, &found, err))
		return false;
	if (json_array_extend(items, found) < 0)
		return cod_fail(err, COD_ERROR_MALFORMED, "OCI, %s: the answer is not a list", call.what);
	*ret_next = cod_copy(cod_json_text(reply.headers, "opc-next-page"));
	return true;
}

bool cod_oci_pages(struct cod_account *account, const struct cod_oci_call *call, json_t **ret, struct cod_error *err)
{
	json_auto_t *items = json_array();
	if (!cod_api_pages(account, fetch_page, call, items, err))
		return false;
	*ret = cod_take(items);
	return true;
}

enum cod_error_kind cod_oci_fault_in(const char *message, enum cod_error_kind otherwise)
{
	static const struct {
		const char *words;
		enum cod_error_kind fault;
	} signs[] = {
		{ "out of host capacity", COD_ERROR_CAPACITY },
		{ "OutOfCapacity", COD_ERROR_CAPACITY },
		{ "LimitExceeded", COD_ERROR_QUOTA },
		{ "service limits were exceeded", COD_ERROR_QUOTA },
		{ "QuotaExceeded", COD_ERROR_QUOTA },
		{ "RelatedResourceNotAuthorizedOrNotFound", COD_ERROR_NOT_FOUND },
		{ "AlreadyExists", COD_ERROR_EXISTS },
	};
	for (size_t i = 0; i < COD_COUNT(signs); i++)
		if (strcasestr(message, signs[i].words))
			return signs[i].fault;
	return otherwise;
}

static enum cod_error_kind fault_of_status(long status)
{
	switch (status) {
	case 401:
		return COD_ERROR_BAD_CREDENTIALS;
	case 403:
		return COD_ERROR_PERMISSION;
	case 404:
		return COD_ERROR_NOT_FOUND;
	case 409:
		return COD_ERROR_BUSY;
	case 429:
		return COD_ERROR_THROTTLED;
	default:
		return status >= 500 && status != 501 ? COD_ERROR_TRANSIENT : COD_ERROR_INVALID;
	}
}

enum cod_error_kind cod_oci_classify(const struct cod_http_reply *reply, char **ret_message)
{
	json_auto_t *body = json_loadb(reply->body.data, reply->body.size, 0, NULL);
	const char *code = cod_json_text(body, "code"), *request = cod_json_text(reply->headers, "opc-request-id");
	if (!*code)
		return fault_of_status(reply->status);
	*ret_message = cod_format("%s: %s", code, cod_json_text(body, "message"));
	if (*request)
		cod_append(ret_message, " [request %s]", request);
	/* A lack of capacity comes as a server's error, which no retry would cure. */
	return cod_oci_fault_in(*ret_message, fault_of_status(reply->status));
}
