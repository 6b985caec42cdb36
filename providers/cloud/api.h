/* Calls to a cloud's API: authorised, retried, and with their faults told apart. */
#pragma once

#include "common/json.h"
#include "providers/cloud/account.h"

struct cod_api_request {
	const char *what;   /* for messages: "create the network", or the name of the API's action */
	const char *method; /* NULL is GET */
	const char *url;
	const char *service; /* for the driver's authorise() */
	const char *const *headers;
	const json_t *json; /* the body, sent as application/json; or else these two */
	const void *body;
	size_t body_size;
	bool anonymous;    /* neither logs in nor is authorised: for tokens, prices and signed URLs */
	bool once;         /* a repeat could make a duplicate, so a lost reply or a 5xx fails with ECOMM */
	bool awaits_sight; /* it names something that was just made, so "not found" is retried */
	bool fails_busy;   /* EBUSY is returned at once, instead of being retried */
};

/* authorise() sees @request with its body in .body, and Content-Type among .headers. A status below 400 is success. */
bool cod_api_call(struct cod_account *account, const struct cod_api_request *request, struct cod_http_reply *ret,
                  struct cod_error *err);
/* For an answer in JSON, which is an empty object if there is no body. @ret may be NULL. */
bool cod_api_json(struct cod_account *account, const struct cod_api_request *request, json_t **ret,
                  struct cod_error *err);
/* Fails as a call would have, with the remedy; for a fault that arrives later, inside an operation. */
bool cod_api_fail(const struct cod_account *account, enum cod_error_kind fault, const char *what, const char *message,
                  struct cod_error *err);

/*
 * Collects a whole list. @fetch adds one page to @items, starting at @token, which is NULL at first; it sets
 * *@ret_next, or leaves that NULL on the last page. An empty page ends nothing.
 */
bool cod_api_pages(struct cod_account *account,
                   bool (*fetch)(struct cod_account *account, const void *context, const char *token, json_t *items,
                                 char **ret_next, struct cod_error *err),
                   const void *context, json_t *items, struct cod_error *err);

/* Asks @check until it sets *@ret_done or fails, showing "Waiting for @what". */
bool cod_api_await(struct cod_account *account, const char *what, int64_t timeout_ms,
                   bool (*check)(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err),
                   void *context, struct cod_error *err);

struct cod_chunk {
	const void *data;
	size_t size;
	int64_t offset, file_size;
};

/* Hands the file at @path to @send in order, with progress. With @skip_empty, chunks of zeros are left out. */
bool cod_api_upload(struct cod_account *account, const char *path, size_t chunk_size, bool skip_empty,
                    bool (*send)(struct cod_account *account, const struct cod_chunk *chunk, void *context,
                                 struct cod_error *err),
                    void *context, struct cod_error *err);
