#include "providers/azure/arm.h"

#include "providers/cloud/faults.h"
#define OPERATION_TIMEOUT_MS (30 * COD_MINUTE)
#define RETRY_AFTER_MAX_S 60
#define UNREGISTERED "MissingSubscriptionRegistration"

static const char *version_of(const char *path)
{
	static const struct {
		const char *pattern, *version;
	} versions[] = {
		{ ".*" COD_ARM_COMPUTE "/virtualMachineScaleSets/[^/]+/networkInterfaces", "2018-10-01" },
		{ ".*" COD_ARM_COMPUTE "/disks/.*", "2024-03-02" },
		{ ".*" COD_ARM_COMPUTE "/galleries/.*", "2024-03-03" },
		{ ".*" COD_ARM_AUTHORIZATION "/.*", "2022-04-01" },
		{ COD_ARM_COMPUTE "/skus", "2021-07-01" },
		{ ".+" COD_ARM_COMPUTE "/.*", "2024-11-01" },
		{ ".+" COD_ARM_NETWORK "/.*", "2024-05-01" },
	};
	for (size_t i = 0; i < COD_COUNT(versions); i++)
		if (cod_matches(path, versions[i].pattern))
			return versions[i].version;
	return "2021-04-01";
}

static char *url_of(const struct cod_account *account, const char *path, const char *query)
{
	return cod_format("%s/subscriptions/%s%s?api-version=%s%s%s", cod_json_text(account->session, "arm"),
	                  cod_account_setting(account, "azure-subscription-id"), path, version_of(path),
	                  query ? "&" : "", query ?: "");
}

/* A link from a reply gets the token, so only its path is believed. */
static char *url_of_link(const struct cod_account *account, const char *link)
{
	const char *arm = cod_json_text(account->session, "arm"), *path = cod_after(link, arm);
	if (!path || *path != '/') {
		const char *host = strstr(link, "://");
		path = strchr(host ? host + 3 : link, '/');
	}
	return cod_format("%s%s", arm, path ?: "/");
}

bool cod_arm_check_signed_url(const struct cod_account *account, const char *url, struct cod_error *err)
{
	bool plain = cod_after(cod_json_text(account->session, "arm"), "http://");
	return cod_matches(url, plain ? "https?://[!-~]+\\?[!-~]+" : "https://[!-~]+\\?[!-~]+") ||
	       cod_fail(err, COD_ERROR_MALFORMED, "Azure gave no usable link to its storage; try again");
}

bool cod_azure_authorise(struct cod_account *account, const struct cod_api_request *request,
                         struct cod_strings *headers, struct cod_error *err)
{
	const char *path = cod_after(request->url, cod_json_text(account->session, "arm"));
	if (!path || *path != '/')
		return cod_fail(err, COD_ERROR_INVALID, "Azure, %s: the token is only for Resource Manager", request->what);
	cod_strings_addf(headers, "Authorization: Bearer %s", cod_json_text(account->session, "token"));
	return true;
}

/* The cause is often in the details, under a code that says little. */
static enum cod_error_kind read_error(const json_t *error, enum cod_error_kind otherwise, char **ret_message)
{
	static const struct {
		const char *pattern;
		enum cod_error_kind fault;
	} faults[] = {
		{ "(QuotaExceeded|[A-Za-z]*(CountLimitReached|QuotaExceeded)): .*|OperationNotAllowed: .*[Qq]uota.*",
		  COD_ERROR_QUOTA },
		{ "((Zonal)?AllocationFailed|Overconstrained(Zonal)?AllocationRequest|SkuNotAvailable): .*",
		  COD_ERROR_CAPACITY },
		{ "(RetryableError[A-Za-z]*|AnotherOperationInProgress|OperationPreempted|InUse[A-Za-z]*|[A-Za-z]*"
		  "InUse|"
		  "ReferencedResourceNotProvisioned|ResourceGroupDeletion(Blocked|Timeout)|ConflictingUserInput): .*",
		  COD_ERROR_BUSY },
		{ "((Linked)?AuthorizationFailed|RequestDisallowedBy[A-Za-z]*|ScopeLocked): .*", COD_ERROR_PERMISSION },
		/* A change to a role or an identity takes a while to reach all of Azure. */
		{ "(PrincipalNotFound|RoleDefinitionHasAssignments): .*", COD_ERROR_BUSY },
		{ "RoleDefinitionDoesNotExist: .*", COD_ERROR_NOT_FOUND },
		{ "(RoleAssignmentExists|RoleDefinitionWithSameNameExists): .*", COD_ERROR_EXISTS },
		{ "Role(Definition|Assignment)LimitExceeded: .*", COD_ERROR_QUOTA },
		/* Unlike other things that are not found, it is no proof that a cluster has gone. */
		{ "SubscriptionNotFound: .*", COD_ERROR_INVALID },
	};
	char *own = cod_format("%s: %s", cod_json_text(error, "code"), cod_json_text(error, "message"));
	enum cod_error_kind fault = otherwise;
	for (size_t i = 0; i < COD_COUNT(faults); i++)
		if (cod_matches(own, faults[i].pattern))
			fault = faults[i].fault;
	cod_json_each (detail, json_object_get(error, "details")) {
		cod_autofree char *more = NULL;
		fault = read_error(detail, fault, &more);
		cod_append_item(&own, "; ", more);
	}
	*ret_message = own;
	return fault;
}

enum cod_error_kind cod_azure_classify(const struct cod_http_reply *reply, char **ret_message)
{
	json_auto_t *body = json_loadb(reply->body.data, reply->body.size, 0, NULL);
	const json_t *error = json_object_get(body, "error");
	enum cod_error_kind fault = cod_fault_of_status(reply->status, 412);
	if (json_is_object(error))
		return read_error(error, fault, ret_message);
	if (!json_is_string(error)) {
		*ret_message = cod_copy(cod_json_text(reply->headers, "x-ms-error-code")); /* from storage */
		return fault;
	}
	/* From the log-in service, where an unknown tenant or client is a 400. Trace ids follow the first line. */
	const char *words = cod_json_text(body, "error_description");
	*ret_message = cod_format("%s: %.*s", json_string_value(error), (int)strcspn(words, "\r\n"), words);
	return fault == COD_ERROR_INVALID ? COD_ERROR_BAD_CREDENTIALS : fault;
}

/* Gives {"status", "headers", "body"}; the body is an empty object where there is none. */
static bool exchange(struct cod_account *account, const struct cod_api_request *request, json_t **ret,
                     struct cod_error *err)
{
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	json_t *body = NULL;
	if (!cod_api_call(account, request, &reply, err))
		return false;
	if (reply.body.size > 0 && !cod_json_parse(reply.body.data, reply.body.size, &body, err))
		return cod_fail_within(err, "Azure, %s: the answer", request->what);
	*ret = json_pack("{s:i, s:O, s:o}", "status", (int)reply.status, "headers", reply.headers, "body",
	                 body ?: json_object());
	return true;
}

static bool follow(struct cod_account *account, const char *what, const char *link, json_t **ret, struct cod_error *err)
{
	cod_autofree char *url = url_of_link(account, link);
	return exchange(account, &(struct cod_api_request){ .what = what, .url = url }, ret, err);
}

struct operation {
	const struct cod_arm_request *request;
	const char *link;
	bool has_status; /* as opposed to a Location, which answers 202 for as long as it runs */
	int64_t pause_s;
};

static bool check_operation(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct operation *operation = context;
	const struct cod_arm_request *request = operation->request;
	json_auto_t *reply = NULL;
	cod_sleep(cod_min(operation->pause_s, RETRY_AFTER_MAX_S) * COD_SECOND);
	if (!follow(account, request->what, operation->link, &reply, err))
		return false;
	if (!cod_parse_integer(cod_json_text_at(reply, "headers.retry-after"), 0, INT32_MAX, &operation->pause_s))
		operation->pause_s = 0;
	const char *status = cod_json_text_at(reply, "body.status");
	if (cod_matches(status, "Failed|Canceled")) {
		cod_autofree char *message = NULL;
		enum cod_error_kind fault = read_error(cod_json_at(reply, "body.error"), COD_ERROR_INVALID, &message);
		return cod_api_fail(account, fault, request->what, message, err);
	}
	*ret_done = operation->has_status ? cod_equal(status, "Succeeded") : cod_json_integer(reply, "status") != 202;
	return *ret_done || !request->suffices || request->suffices(account, request->context, ret_done, err);
}

static bool call(struct cod_account *account, const struct cod_arm_request *request, json_t **ret,
                 struct cod_error *err)
{
	if (!cod_account_log_in(account, err))
		return false;
	cod_autofree char *url = url_of(account, request->path, request->query);
	cod_autofree char *condition =
		request->etag && *request->etag ? cod_format("If-Match: %s", request->etag) : NULL;
	struct cod_api_request first = { .what = request->what,
		                         .method = request->method,
		                         .url = url,
		                         .headers = COD_ARGV(condition),
		                         .json = request->json,
		                         .once = request->once,
		                         .awaits_sight = request->awaits_sight };
	json_auto_t *reply = NULL, *result = NULL;
	if (!exchange(account, &first, &reply, err))
		return false;

	const char *status = cod_json_text_at(reply, "headers.azure-asyncoperation");
	const char *location = cod_json_text_at(reply, "headers.location");
	struct operation operation = { .request = request, .link = *status ? status : location, .has_status = *status };
	cod_autofree char *what = cod_format("Azure to %s", request->what);
	if (request->method && *operation.link &&
	    !cod_api_await(account, what, request->timeout_ms ?: OPERATION_TIMEOUT_MS, check_operation, &operation,
	                   err))
		return false;
	if (ret && cod_equal(request->method, "POST") && *location &&
	    !follow(account, request->what, location, &result, err))
		return false;
	if (ret)
		*ret = json_incref(json_object_get(result ?: reply, "body"));
	return true;
}

static bool check_registered(struct cod_account *account, void *path, bool *ret_done, struct cod_error *err)
{
	json_auto_t *provider = NULL;
	if (!call(account, &(struct cod_arm_request){ "read a resource provider", .path = path }, &provider, err))
		return false;
	*ret_done = cod_equal(cod_json_text(provider, "registrationState"), "Registered");
	return true;
}

bool cod_arm_call(struct cod_account *account, const struct cod_arm_request *request, json_t **ret,
                  struct cod_error *err)
{
	if (call(account, request, ret, err))
		return true;
	if (!request->method || !strstr(err->message, UNREGISTERED))
		return false;
	/* A new subscription has to ask for each service once. */
	const char *provider = strstr(request->path, COD_ARM_NETWORK) ? COD_ARM_NETWORK : COD_ARM_COMPUTE;
	cod_autofree char *path = cod_format("%s/register", provider);
	return call(account, &(struct cod_arm_request){ "register a resource provider", "POST", .path = path }, NULL,
	            err) &&
	       cod_api_await(account, "a resource provider's registration", OPERATION_TIMEOUT_MS, check_registered,
	                     (void *)provider, err) &&
	       call(account, request, ret, err);
}

bool cod_arm_get(struct cod_account *account, const char *what, const char *path, const char *query, json_t **ret,
                 struct cod_error *err)
{
	struct cod_error failure;
	*ret = NULL;
	/* Apart, since a 404 from the log-in says nothing of the resource. */
	if (!cod_account_log_in(account, err))
		return false;
	if (call(account, &(struct cod_arm_request){ what, .path = path, .query = query }, ret, &failure) ||
	    failure.kind == COD_ERROR_NOT_FOUND)
		return true;
	*err = failure;
	return false;
}

static bool fetch_page(struct cod_account *account, const void *context, const char *token, json_t *items,
                       char **ret_next, struct cod_error *err)
{
	const struct cod_arm_request *request = context;
	json_auto_t *reply = NULL;
	if (token ? !follow(account, request->what, token, &reply, err)
	          : !cod_arm_get(account, request->what, request->path, request->query, &reply, err))
		return false;
	const json_t *page = token ? json_object_get(reply, "body") : reply;
	json_array_extend(items, json_object_get(page, "value"));
	*ret_next = cod_copy(cod_json_text(page, "nextLink"));
	return true;
}

bool cod_arm_list(struct cod_account *account, const char *what, const char *path, const char *query, json_t *items,
                  struct cod_error *err)
{
	return cod_api_pages(account, fetch_page, &(struct cod_arm_request){ what, .path = path, .query = query },
	                     items, err);
}

void cod_arm_label(const struct cod_account *account, json_t *body, const json_t *tags)
{
	cod_json_set_text(body, "location", cod_account_setting(account, "region"));
	json_object_set_new(body, "tags", json_deep_copy(tags));
}

json_t *cod_arm_reference(const struct cod_account *account, const char *path)
{
	return json_pack("{s:s++}", "id", "/subscriptions/", cod_account_setting(account, "azure-subscription-id"),
	                 path);
}

bool cod_arm_state_is(const json_t *resource, const char *state)
{
	return strcasecmp(cod_json_text_at(resource, "properties.provisioningState"), state) == 0;
}
