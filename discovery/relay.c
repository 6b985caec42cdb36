#include "discovery/relay.h"

#include "common/clock.h"
#include "discovery/metadata_service.h"

#define REPLY_MAX (64 * COD_KIB)
#define REQUEST_MS (10 * COD_SECOND)
#define CONNECT_MS (2 * COD_SECOND)
/* Nothing in it can end a parameter, so the service sees the parameters that were checked here. */
#define VALUE "([A-Za-z0-9._~:/,@+()-]|%[2-7][0-9A-Fa-f])*"
/* The services refuse a request that has one of these, which shields them from a job that is a careless proxy. */
#define FORWARDING_HEADERS "forwarded|x-forwarded-for|x-forwarded-host"

static bool takes_parameters(const struct cod_open_item *item, char *query)
{
	while (!cod_is_empty(query)) {
		char *value = strsep(&query, "&");
		const char *name = strsep(&value, "=");
		if (!item->parameters || !cod_matches(name, item->parameters) || !cod_matches(value, VALUE))
			return false;
	}
	return true;
}

/* The path is matched as it was sent, so any other spelling of one is refused. */
static bool is_open(const struct cod_metadata_service *service, const char *method, const char *target)
{
	if (cod_equal(method, "PUT"))
		return cod_equal(target, service->token.path);
	if (!cod_equal(method, "GET"))
		return false;

	cod_autofree char *path = cod_copy(target);
	char *query = path;
	strsep(&query, "?");
	for (const struct cod_open_item *item = service->open_to_jobs.items; item->path; item++)
		if (cod_matches(path, item->path))
			return takes_parameters(item, query);
	return false;
}

/* Of several headers with one name, the last is kept. */
static void select_headers(const struct cod_metadata_service *service, const struct cod_pairs *headers,
                           const char *further_names, struct cod_pairs *ret)
{
	cod_each (header, *headers)
		if (cod_matches(header->key, service->open_to_jobs.headers) || cod_matches(header->key, further_names))
			cod_pairs_set(ret, header->key, header->value);
}

static bool request_headers(const struct cod_metadata_service *service, const struct cod_pairs *headers,
                            struct cod_strings *ret_lines, struct cod_error *err)
{
	cod_autopairs struct cod_pairs selected = { 0 };
	select_headers(service, headers, FORWARDING_HEADERS, &selected);

	cod_each (header, selected) {
		if (!cod_matches(header->value, "[ -~]+"))
			return cod_fail(err, COD_ERROR_PERMISSION, "the header %s is not plain text", header->key);
		cod_strings_addf(ret_lines, "%s: %s", header->key, header->value);
	}
	return true;
}

bool cod_metadata_relay(const struct cod_metadata *metadata, const char *method, const char *target,
                        const struct cod_pairs *headers, struct cod_http_reply *ret, struct cod_error *err)
{
	const struct cod_metadata_service *service = metadata->service;
	if (!is_open(service, method, target))
		return cod_fail(err, COD_ERROR_PERMISSION,
		                "jobs may ask the metadata service only for credentials and their location");

	cod_autostrings struct cod_strings lines = { 0 };
	if (!request_headers(service, headers, &lines, err))
		return false;

	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	cod_autofree char *url = cod_format("http://" COD_METADATA_ADDRESS "%s", target);
	struct cod_http_request request = {
		.method = method,
		.url = url,
		.headers = cod_strings_argv(&lines),
		.body = cod_equal(method, "PUT") ? "" : NULL,
		.direct = true,
		.timeout_ms = REQUEST_MS,
		.connect_timeout_ms = CONNECT_MS,
		.reply_max = REPLY_MAX,
	};
	if (!cod_http_send(http, &request, ret, err))
		return false;

	cod_autopairs struct cod_pairs received = ret->headers;
	ret->headers = (struct cod_pairs){ 0 };
	select_headers(service, &received, "content-type|location|retry-after", &ret->headers);
	return true;
}
