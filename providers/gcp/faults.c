/* Google's errors, which come in three shapes: an API's, an operation's and the token service's. */
#include "providers/cloud/faults.h"
#include "providers/gcp/compute.h"

static enum cod_error_kind fault_of(const char *code, long status)
{
	static const struct {
		const char *pattern;
		enum cod_error_kind fault;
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
			return codes[i].fault;
	return cod_fault_of_status(status, 409);
}

enum cod_error_kind cod_gcp_classify(const struct cod_http_reply *reply, char **ret_message)
{
	json_auto_t *body = json_loadb(reply->body.data, reply->body.size, 0, NULL);
	const char *code = cod_json_text(body, "error"), *words = cod_json_text(body, "error_description");
	if (!*code) {
		code = json_string_value(cod_json_at(body, "error.errors.0.reason"))
		               ?: cod_json_text_at(body, "error.status");
		words = cod_json_text_at(body, "error.message");
	}
	*ret_message = cod_format("%s%s%s", code, *code && *words ? ": " : "", words);
	/* So a policy is refused while it names something too new to be known everywhere. */
	if (reply->status == 400 && cod_matches(words, "(Service account|Role) .* does not exist.*"))
		return COD_ERROR_NOT_FOUND;
	return fault_of(code, reply->status);
}

bool cod_gcp_fail(const struct cod_account *account, const char *what, const json_t *error, struct cod_error *err)
{
	const char *code = cod_json_text(error, "code");
	cod_autofree char *message = cod_format("%s: %s", code, cod_json_text(error, "message"));
	return cod_api_fail(account, fault_of(code, 0), what, message, err);
}
