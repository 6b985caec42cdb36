#include "providers/gcp/faults.h"

static enum cod_error_kind kind_of(const char *code, long status)
{
	static const struct {
		const char *pattern;
		enum cod_error_kind kind;
	} codes[] = {
		{ ".*rate_?(limit_?)?exceeded", COD_ERROR_THROTTLED },
		{ ".*quota.*", COD_ERROR_QUOTA },
		{ ".*resource_pool_exhausted.*", COD_ERROR_CAPACITY },
		{ "resource_?(in_?use.*|not_?ready)", COD_ERROR_BUSY },
		{ ".*already_?exists", COD_ERROR_EXISTS },
		{ "(resource_)?not_?found", COD_ERROR_NOT_FOUND },
		{ "permissions?_.*|.*_access_denied", COD_ERROR_PERMISSION },
		{ "invalid_(grant|client|rapt)|unauthorized_client|rapt_required", COD_ERROR_BAD_CREDENTIALS },
		{ "internal_(error|failure)|server_error|temporarily_unavailable", COD_ERROR_TRANSIENT },
	};

	cod_autofree char *lower = cod_lower(cod_copy(code));
	for (size_t i = 0; i < COD_COUNT(codes); i++)
		if (cod_matches(lower, codes[i].pattern))
			return codes[i].kind;
	return cod_fault_of_status(status, 409);
}

static void classify(const char *code, const char *message, long status, struct cod_fault *ret)
{
	ret->kind = kind_of(code, status);
	ret->code = cod_copy(code);

	/* This is how a policy is refused while it names something that is too new to be known everywhere. */
	if (status == 400 && cod_matches(message, "(Service account|Role) .* does not exist.*"))
		ret->kind = COD_ERROR_NOT_FOUND;

	if (strstr(message, "of type 'serviceAccount' was not found"))
		cod_set_text(&ret->code, COD_GCP_UNKNOWN_SERVICE_ACCOUNT);
}

void cod_gcp_classify(const struct cod_http_reply *reply, struct cod_fault *ret)
{
	json_auto_t *body = json_loadb(reply->body.data, reply->body.size, 0, NULL);
	const char *code = cod_json_text(body, "error");
	const char *message = cod_json_text(body, "error_description");
	if (!*code) {
		code = json_string_value(cod_json_at(body, "error.errors.0.reason"))
		               ?: cod_json_text_at(body, "error.status");
		message = cod_json_text_at(body, "error.message");
	}

	classify(code, message, reply->status, ret);
	ret->words = cod_format("%s%s%s", code, *code && *message ? ": " : "", message);
}

void cod_gcp_classify_error(const json_t *error, struct cod_fault *ret)
{
	const char *code = cod_json_text(error, "code");
	const char *message = cod_json_text(error, "message");

	classify(code, message, 0, ret);
	ret->words = cod_format("%s: %s", code, message);
}
