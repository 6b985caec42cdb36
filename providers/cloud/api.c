#include "providers/cloud/api.h"

#include "common/clock.h"
#include "common/progress.h"
#include "providers/cloud/driver.h"

#include <curl/curl.h>
#include <time.h>

#define REPLY_MAX (128 * COD_MIB)
#define CALL_TIMEOUT_MS (2 * COD_MINUTE)
#define SLOWEST_BYTES_PER_MS 20
#define HURRIED_TIMEOUT_MS (3 * COD_SECOND)
#define ATTEMPTS_TRANSIENT 8
#define ATTEMPTS_PATIENT 30
#define RETRY_AFTER_MAX_S 120
#define SKEW_MAX_S 240
#define PAGES_MAX 10000

bool cod_api_fail(const struct cod_account *account, enum cod_error_kind fault, const char *what, const char *message,
                  struct cod_error *err)
{
	static const struct {
		enum cod_error_kind fault;
		const char *cause, *remedy;
	} explanations[] = {
		{ COD_ERROR_QUOTA, "a quota is used up", "Ask for a higher quota, or for fewer or smaller machines." },
		{ COD_ERROR_CAPACITY, "it has no capacity",
		  "List alternatives with --node-type A,B, try another --zone, or try later." },
		{ COD_ERROR_THROTTLED, "it keeps throttling requests",
		  "Wait a few minutes, then run the command again." },
		{ COD_ERROR_PERMISSION, "permission is denied",
		  "cod's manual lists the permissions that it needs on each cloud." },
		{ COD_ERROR_BAD_CREDENTIALS, "it rejects the credentials", "Check them, or log in again." },
		{ COD_ERROR_CLOCK, "this machine's clock is wrong", "Set the clock, and try again." },
		{ COD_ERROR_TRANSIENT, "it cannot be reached or is failing", "Check the network, and try again." },
	};
	cod_autofree char *words = cod_printable(cod_format("%.1500s", message));
	for (size_t i = 0; i < COD_COUNT(explanations); i++)
		if (explanations[i].fault == fault)
			return cod_fail(err, fault, "%s, %s: %s (%s). %s", account->driver->title, what,
			                explanations[i].cause, words, explanations[i].remedy);
	return cod_fail(err, fault, "%s, %s: %s", account->driver->title, what, words);
}

static bool fail_by_reply(const struct cod_account *account, const char *what, const struct cod_http_reply *reply,
                          struct cod_error *err)
{
	cod_autofree char *message = NULL;
	enum cod_error_kind fault = account->driver->classify(reply, &message);
	if (!message || !*message)
		cod_append(&message, "HTTP status %ld", reply->status);
	time_t theirs = curl_getdate(cod_json_text(reply->headers, "date"), NULL);
	long long skew = theirs > 0 ? llabs(theirs - time(NULL)) : 0;
	if ((fault == COD_ERROR_BAD_CREDENTIALS || fault == COD_ERROR_CLOCK) && skew > SKEW_MAX_S) {
		fault = COD_ERROR_CLOCK;
		cod_append(&message, "; it is %lld s off", skew);
	}
	return cod_api_fail(account, fault, what, message, err);
}

/* *@ret_pause_ms is how long the cloud asks to be left alone. */
static bool attempt(struct cod_account *account, const struct cod_api_request *request, struct cod_http_reply *ret,
                    int64_t *ret_pause_ms, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings headers = { 0 };
	cod_strings_extend(&headers, request->headers);
	if (!request->anonymous &&
	    !(cod_account_log_in(account, err) && account->driver->authorise(account, request, &headers, err)))
		return false;
	struct cod_http_request http = {
		.method = request->method,
		.url = request->url,
		.headers = cod_strings_argv(&headers),
		.ca_file = json_string_value(json_object_get(account->session, "ca_file")),
		.body = request->body,
		.body_size = request->body_size,
		.timeout_ms = account->single_attempt ? 10 * HURRIED_TIMEOUT_MS
		                               : CALL_TIMEOUT_MS + (int64_t)request->body_size / SLOWEST_BYTES_PER_MS,
		.silence_ms = account->single_attempt ? HURRIED_TIMEOUT_MS : 0,
		.connect_timeout_ms = account->single_attempt ? HURRIED_TIMEOUT_MS : 15 * COD_SECOND,
		.reply_max = REPLY_MAX,
		.once = request->once,
	};
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	if (!cod_http_send(account->http, &http, &reply, err))
		return err->kind == COD_ERROR_TRANSIENT &&
		       cod_api_fail(account, COD_ERROR_TRANSIENT, request->what, err->message, err);
	if (reply.status >= 400) {
		int64_t seconds;
		if (cod_parse_integer(cod_json_text(reply.headers, "retry-after"), 0, INT32_MAX, &seconds))
			*ret_pause_ms = cod_min(seconds, RETRY_AFTER_MAX_S) * COD_SECOND;
		return fail_by_reply(account, request->what, &reply, err);
	}
	*ret = reply;
	reply = (struct cod_http_reply){ 0 };
	return true;
}

static int attempts_allowed(const struct cod_api_request *request, int fault)
{
	switch (fault) {
	case COD_ERROR_TRANSIENT:
		return request->once ? 1 : ATTEMPTS_TRANSIENT;
	case COD_ERROR_THROTTLED:
		return ATTEMPTS_PATIENT;
	case COD_ERROR_BUSY:
		return request->fails_busy ? 1 : ATTEMPTS_PATIENT;
	case COD_ERROR_NOT_FOUND:
		return request->awaits_sight ? ATTEMPTS_PATIENT : 1;
	default:
		return 1;
	}
}

static bool call_with_retries(struct cod_account *account, const struct cod_api_request *request,
                              struct cod_http_reply *ret, struct cod_error *err)
{
	struct cod_backoff backoff = { account->poll_ms / 4, account->poll_ms * 4 };
	bool may_log_in_again = account->logged_in && !request->anonymous;
	for (int attempts = 1; cod_check_interrupt(err); attempts++) {
		int64_t pause_ms = 0;
		if (attempt(account, request, ret, &pause_ms, err))
			return true;
		if (err->kind == COD_ERROR_BAD_CREDENTIALS && may_log_in_again) {
			account->logged_in = may_log_in_again = false;
			continue;
		}
		if (account->single_attempt || attempts >= attempts_allowed(request, err->kind))
			return false;
		if (attempts > 2)
			cod_progress("Trying again to %s", request->what);
		cod_sleep(pause_ms);
		cod_backoff_sleep(&backoff);
	}
	return false;
}

bool cod_api_call(struct cod_account *account, const struct cod_api_request *request, struct cod_http_reply *ret,
                  struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings headers = { 0 };
	cod_autofree char *json = request->json ? cod_json_dump(request->json) : NULL;
	struct cod_api_request whole = *request;
	if (request->headers)
		cod_strings_extend(&headers, request->headers);
	if (json) {
		cod_strings_add(&headers, "Content-Type: application/json");
		whole.body = json;
		whole.body_size = strlen(json);
	}
	whole.method = request->method ?: "GET";
	if (!whole.body && cod_matches(whole.method, "POST|PUT|PATCH"))
		whole.body = ""; /* so that its length is sent */
	whole.headers = cod_strings_argv(&headers);
	return call_with_retries(account, &whole, ret, err);
}

bool cod_api_json(struct cod_account *account, const struct cod_api_request *request, json_t **ret,
                  struct cod_error *err)
{
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	if (!cod_api_call(account, request, &reply, err))
		return false;
	if (!ret || (reply.body.size == 0 && (*ret = json_object())))
		return true;
	return cod_json_parse(reply.body.data, reply.body.size, ret, err) ||
	       cod_fail_within(err, "%s, %s: the answer", account->driver->title, request->what);
}

bool cod_api_pages(struct cod_account *account,
                   bool (*fetch)(struct cod_account *account, const void *context, const char *token, json_t *items,
                                 char **ret_next, struct cod_error *err),
                   const void *context, json_t *items, struct cod_error *err)
{
	cod_autofree char *next = NULL;
	for (int page = 0; page < PAGES_MAX; page++) {
		cod_autofree char *token = cod_take(next);
		if (!fetch(account, context, token, items, &next, err))
			return false;
		if (!next || !*next)
			return true;
	}
	return cod_fail(err, COD_ERROR_TOO_LARGE, "%s gave a list of more than %d pages", account->driver->title, PAGES_MAX);
}

bool cod_api_await(struct cod_account *account, const char *what, int64_t timeout_ms,
                   bool (*check)(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err),
                   void *context, struct cod_error *err)
{
	struct cod_backoff backoff = { account->poll_ms / 2, account->poll_ms * 2 };
	for (int64_t deadline = cod_now_ms() + timeout_ms; cod_check_interrupt(err); cod_backoff_sleep(&backoff)) {
		bool done = false;
		if (!check(account, context, &done, err) || done)
			return done;
		if (cod_now_ms() >= deadline)
			return cod_fail(err, COD_ERROR_TIMEOUT, "%s: gave up waiting for %s after %lld minutes",
			                account->driver->title, what, (long long)(timeout_ms / COD_MINUTE));
		cod_progress("Waiting for %s", what);
	}
	return false;
}

static bool is_empty(const char *data, size_t size)
{
	return data[0] == 0 && memcmp(data, data + 1, size - 1) == 0;
}

bool cod_api_upload(struct cod_account *account, const char *path, size_t chunk_size, bool skip_empty,
                    bool (*send)(struct cod_account *account, const struct cod_chunk *chunk, void *context,
                                 struct cod_error *err),
                    void *context, struct cod_error *err)
{
	cod_cleanup(fclosep) FILE *file = fopen(path, "re");
	struct stat status;
	if (!file || fstat(fileno(file), &status) < 0)
		return cod_fail_errno(err, "cannot read %s: %m", path);
	cod_autofree char *data = cod_new(chunk_size, 1);
	for (struct cod_chunk chunk = { .data = data, .file_size = status.st_size }; chunk.offset < chunk.file_size;
	     chunk.offset += (int64_t)chunk.size) {
		chunk.size = (size_t)cod_min((int64_t)chunk_size, chunk.file_size - chunk.offset);
		if (fread(data, 1, chunk.size, file) != chunk.size)
			return cod_fail(err, COD_ERROR_FAILED, "cannot read all of %s", path);
		cod_progress("Uploading the image to %s: %lld%%", account->driver->title,
		             (long long)(100 * chunk.offset / chunk.file_size));
		if (!cod_check_interrupt(err) ||
		    (!(skip_empty && is_empty(data, chunk.size)) && !send(account, &chunk, context, err)))
			return false;
	}
	return true;
}
