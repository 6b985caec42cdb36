/* Calls to OCI's services. */
#pragma once

#include "common/clock.h"
#include "providers/cloud/driver.h"

#define COD_OCI_WAIT_MS (20 * COD_MINUTE)
#define COD_OCI_SMALLEST_DISK_GB 50
#define COD_OCI_REGION_PATTERN "[a-z]+(-[a-z0-9]+)+"

enum cod_oci_service {
	COD_OCI_CORE,
	COD_OCI_IDENTITY,
	COD_OCI_HOME_IDENTITY, /* in the region that the fact "home_region" names; no other takes changes */
	COD_OCI_STORAGE,
	COD_OCI_TOKENS,
};

struct cod_oci_call {
	const char *what;
	const char *method; /* NULL is GET */
	enum cod_oci_service service;
	/* The path is @collection, a slash and @id, then @rest. Only @id is escaped here; the last two may be NULL. */
	const char *collection, *id, *rest;
	const json_t *json;
	const struct cod_chunk *chunk; /* a body whose hash is not signed */
	const char *etag;              /* it fails, with NoEtagMatch, if the resource has changed since it had this */
	bool has_token;                /* a repeat of it, after a lost reply, does nothing more */
	bool awaits_sight;
	/* OCI says "not found" for "not allowed" too. With this the caller gets ENOENT, and otherwise EACCES. */
	bool may_be_gone;
	bool fails_busy;
};

/* Fails for a realm whose domain is not known. */
bool cod_oci_base_url(const struct cod_account *account, enum cod_oci_service service, char **ret,
                      struct cod_error *err);
bool cod_oci_send(struct cod_account *account, const struct cod_oci_call *call, struct cod_http_reply *ret,
                  struct cod_error *err);
/* @ret may be NULL. */
bool cod_oci_json(struct cod_account *account, const struct cod_oci_call *call, json_t **ret, struct cod_error *err);
/* Every page of a list. */
bool cod_oci_pages(struct cod_account *account, const struct cod_oci_call *call, json_t **ret, struct cod_error *err);
enum cod_error_kind cod_oci_classify(const struct cod_http_reply *reply, char **ret_message);
/* What kind of fault an error's words tell of, or @otherwise. */
enum cod_error_kind cod_oci_fault_in(const char *message, enum cod_error_kind otherwise);
