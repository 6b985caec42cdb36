#include "common/clock.h"
#include "common/log.h"
#include "discovery/metadata_service.h"

#define DMI_FOLDER "/sys/class/dmi/id"
#define REPLY_MAX COD_MIB /* twice the most that any of the clouds lets a machine have */
#define REQUEST_MIN_MS (2 * COD_SECOND)
#define REQUEST_MAX_MS (30 * COD_SECOND)
#define CONNECT_MS (2 * COD_SECOND)
#define RETRY_MIN_MS 200
#define RETRY_MAX_MS (5 * COD_SECOND)

/* AWS is last, as another cloud's UUID can match its sign by chance. */
static const struct cod_metadata_service *const services[] = { &cod_metadata_azure, &cod_metadata_gcp,
	                                                       &cod_metadata_oci, &cod_metadata_aws };

struct cod_metadata *cod_metadata_detect(void)
{
	for (size_t i = 0; i < COD_COUNT(services); i++) {
		for (const struct cod_dmi_sign *sign = services[i]->signs; sign->file; sign++) {
			cod_autofree char *path = cod_format(DMI_FOLDER "/%s", sign->file);
			cod_autofree char *text = cod_file_text(path);
			if (!cod_matches(text, sign->pattern))
				continue;

			struct cod_metadata *metadata = cod_new(1, sizeof(*metadata));
			metadata->service = services[i];
			return metadata;
		}
	}
	return NULL;
}

void cod_metadata_free(struct cod_metadata *metadata)
{
	free(metadata->token_header);
	free(metadata);
}

const char *cod_metadata_cloud(const struct cod_metadata *metadata)
{
	return metadata->service->name;
}

void cod_metadata_allow(struct cod_metadata *metadata, int64_t patience_ms)
{
	metadata->deadline = cod_now_ms() + patience_ms;
}

/* One item to get: either a @path of the metadata service, or a whole @request. */
struct query {
	const char *path;
	const struct cod_http_request *request;
	struct cod_bytes *ret_body;
	json_t **ret_json; /* in place of @ret_body */
	bool may_retry;    /* the last failure is worth another try */
};

static bool fail_status(struct cod_metadata *metadata, const char *url, long status, bool *ret_may_retry,
                        struct cod_error *err)
{
	bool not_found = status == 404 || status == 410;
	bool is_busy = status == 429 || status >= 500;
	bool token_expired = status == 401 && metadata->token_header;
	if (token_expired)
		free(cod_take(metadata->token_header));
	*ret_may_retry = token_expired || is_busy || (not_found && metadata->service->retries_not_found);

	cod_fail(err, not_found ? COD_ERROR_NOT_FOUND : COD_ERROR_FAILED, "%s answers with status %ld", url, status);
	if (status == 403)
		cod_error_append(err, "; turn the metadata service on for this instance");
	return false;
}

static bool send_once(struct cod_metadata *metadata, struct cod_http_request request, struct cod_bytes *ret,
                      bool *ret_may_retry, struct cod_error *err)
{
	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	request.direct = true;
	request.reply_max = REPLY_MAX;
	request.connect_timeout_ms = CONNECT_MS;
	request.timeout_ms = cod_min(cod_max(metadata->deadline - cod_now_ms(), REQUEST_MIN_MS), REQUEST_MAX_MS);
	if (!cod_http_send(http, &request, &reply, err)) {
		*ret_may_retry = err->kind == COD_ERROR_TRANSIENT;
		return cod_fail_within(err, "%s", request.url);
	}
	if (reply.status / 100 != 2)
		return fail_status(metadata, request.url, reply.status, ret_may_retry, err);

	ret->size = reply.body.size;
	ret->data = cod_take(reply.body.data);
	return true;
}

static bool renew_token(struct cod_metadata *metadata, bool *ret_may_retry, struct cod_error *err)
{
	const struct cod_metadata_service *service = metadata->service;
	cod_cleanup(cod_bytes_free) struct cod_bytes token = { 0 };
	cod_autofree char *url = cod_format("http://" COD_METADATA_ADDRESS "%s", service->token.path);
	struct cod_http_request request = {
		.method = "PUT", .url = url, .headers = COD_ARGV(service->token.request_header), .body = ""
	};
	if (!send_once(metadata, request, &token, ret_may_retry, err)) {
		if (err->kind == COD_ERROR_NOT_FOUND) /* That would say that the item is missing. */
			err->kind = COD_ERROR_FAILED;
		return false;
	}

	*ret_may_retry = true;
	if (!cod_matches(cod_trim(token.data), "[[:graph:]]+"))
		return cod_fail(err, COD_ERROR_MALFORMED, "%s answers with something that is not a token", url);

	metadata->token_header = cod_format("%s: %s", service->token.header_name, token.data);
	return true;
}

static bool attempt(struct cod_metadata *metadata, struct query *query, struct cod_error *err)
{
	const struct cod_metadata_service *service = metadata->service;
	if (query->request)
		return send_once(metadata, *query->request, query->ret_body, &query->may_retry, err);
	if (service->token.path && !metadata->token_header && !renew_token(metadata, &query->may_retry, err))
		return false;

	cod_cleanup(cod_bytes_free) struct cod_bytes document = { 0 };
	cod_autofree char *url = cod_format("http://" COD_METADATA_ADDRESS "%s", query->path);
	struct cod_http_request request = { .url = url,
		                            .headers = COD_ARGV(metadata->token_header ?: service->header) };
	if (!send_once(metadata, request, query->ret_body ?: &document, &query->may_retry, err))
		return false;
	if (!query->ret_json)
		return true;

	/* A reply that gives no length can be cut short with no other sign than this. */
	query->may_retry = true;
	if (!cod_json_parse(document.data, document.size, query->ret_json, err))
		return cod_fail_within(err, "%s", url);
	return true;
}

static bool persist(struct cod_metadata *metadata, struct query query, struct cod_error *err)
{
	struct cod_backoff backoff = { RETRY_MIN_MS, RETRY_MAX_MS };
	for (bool first = true; !attempt(metadata, &query, err); first = false) {
		cod_error_prefix(err, "the metadata service of %s", metadata->service->name);
		if (!query.may_retry || cod_now_ms() >= metadata->deadline)
			return false;

		if (first)
			cod_log("%s; trying again", err->message);
		cod_backoff_sleep(&backoff);
		if (!cod_check_interrupt(err))
			return false;
	}
	return true;
}

bool cod_metadata_read(struct cod_metadata *metadata, const char *path, struct cod_bytes *ret, struct cod_error *err)
{
	return persist(metadata, (struct query){ .path = path, .ret_body = ret }, err);
}

bool cod_metadata_read_optional(struct cod_metadata *metadata, const char *path, struct cod_bytes *ret,
                                struct cod_error *err)
{
	if (cod_metadata_read(metadata, path, ret, err))
		return true;
	return err->kind == COD_ERROR_NOT_FOUND;
}

bool cod_metadata_read_text(struct cod_metadata *metadata, const char *path, char **ret_text, struct cod_error *err)
{
	struct cod_bytes item = { 0 };
	if (!cod_metadata_read_optional(metadata, path, &item, err))
		return false;

	*ret_text = item.data;
	return true;
}

bool cod_metadata_read_json(struct cod_metadata *metadata, const char *path, json_t **ret, struct cod_error *err)
{
	return persist(metadata, (struct query){ .path = path, .ret_json = ret }, err);
}

bool cod_metadata_send(struct cod_metadata *metadata, const struct cod_http_request *request, struct cod_bytes *ret,
                       struct cod_error *err)
{
	return persist(metadata, (struct query){ .request = request, .ret_body = ret }, err);
}

bool cod_metadata_get(struct cod_metadata *metadata, const char *path, int64_t patience_ms, struct cod_bytes *ret,
                      struct cod_error *err)
{
	cod_metadata_allow(metadata, patience_ms);
	return cod_metadata_read(metadata, path, ret, err);
}

bool cod_metadata_read_notice(struct cod_metadata *metadata, bool *ret_given, struct cod_error *err)
{
	*ret_given = false;
	cod_metadata_allow(metadata, 0);
	if (!metadata->service->read_notice)
		return true;
	return metadata->service->read_notice(metadata, ret_given, err);
}
