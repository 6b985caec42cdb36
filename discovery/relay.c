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

/* The path is matched as it was sent, so any other spelling of one is refused. */
static bool is_open(const struct cod_metadata_service *cloud, const char *method, const char *target)
{
	cod_autofree char *path = cod_copy(target);
	char *query = path;
	strsep(&query, "?");
	if (cod_equal(method, "PUT"))
		return cloud->token.path && cod_equal(target, cloud->token.path);
	const struct cod_open_item *item = cloud->open_to_jobs.items;
	while (item->path && !cod_matches(path, item->path))
		item++;
	if (!item->path || !cod_equal(method, "GET"))
		return false;
	for (char *value; query && *query && (value = strsep(&query, "&"));) {
		const char *name = strsep(&value, "=");
		if (!item->parameters || !cod_matches(name, item->parameters) || !cod_matches(value, VALUE))
			return false;
	}
	return true;
}

bool cod_metadata_relay(const struct cod_metadata *metadata, const char *method, const char *target,
                        const json_t *headers, struct cod_http_reply *ret, struct cod_error *err)
{
	const struct cod_metadata_service *cloud = metadata->cloud;
	if (!is_open(cloud, method, target))
		return cod_fail(err, COD_ERROR_PERMISSION,
		                "jobs may ask the metadata service only for credentials and their location");

	cod_cleanup(cod_strings_free) struct cod_strings lines = { 0 };
	const char *name;
	json_t *value;
	void *next;
	json_object_foreach ((json_t *)headers, name, value) {
		if (!cod_matches(name, cloud->open_to_jobs.headers) && !cod_matches(name, FORWARDING_HEADERS))
			continue;
		if (!cod_matches(json_string_value(value), "[ -~]+"))
			return cod_fail(err, COD_ERROR_PERMISSION, "the header %s is not plain text", name);
		cod_strings_addf(&lines, "%s: %s", name, json_string_value(value));
	}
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
	json_object_foreach_safe (ret->headers, next, name, value)
		if (!cod_matches(name, cloud->open_to_jobs.headers) &&
		    !cod_matches(name, "content-type|location|retry-after"))
			json_object_del(ret->headers, name);
	return true;
}
