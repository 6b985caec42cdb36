/* The description of one cloud's metadata service, and the mechanism that all of them share. */
#pragma once

#include "common/http.h"
#include "common/json.h"
#include "discovery/facts.h"
#include "discovery/metadata.h"

#define COD_METADATA_ADDRESS "169.254.169.254"

/* A file under /sys/class/dmi/id, and a pattern for its text. */
struct cod_dmi_sign {
	const char *file, *pattern;
};

#define COD_DMI_SIGNS(...) ((const struct cod_dmi_sign[]){ __VA_ARGS__, { 0 } })

/* Patterns for the path of something that jobs may get, and for the names of its parameters, if it takes any. */
struct cod_open_item {
	const char *path, *parameters;
};

struct cod_metadata_service {
	const char *name;
	const struct cod_dmi_sign *signs; /* any one will do */
	const char *header;               /* sent with every request, where there is no token */
	/* Where a session token is needed: a PUT to @path with @request_header gives the value for @header_name. */
	struct {
		const char *path, *request_header, *header_name;
	} token;
	bool retries_not_found; /* 404 and 410 are retried, like 429 and 5xx */
	const char *tag_place;  /* where a person sets a tag, to end a sentence */
	/* What the guard closes, as elements of nftables sets. There may be no @ipv6. */
	struct {
		const char *ipv4, *ipv6, *ports;
	} guarded;
	/* What the SDKs ask for, besides the session token. No item may lead to user-data, tags or attributes. */
	struct {
		const struct cod_open_item *items;
		const char *headers; /* a pattern for their names, in lower case */
	} open_to_jobs;
	const char *const *own_disks; /* glob patterns that match no volume on the network */

	bool (*describe)(struct cod_metadata *metadata, struct cod_facts *facts, struct cod_error *err);
	/* It leaves *@ret_value NULL if there is no such tag. */
	bool (*read_tag)(struct cod_metadata *metadata, const char *name, char **ret_value, struct cod_error *err);
	/* These may be NULL. */
	bool (*read_notice)(struct cod_metadata *metadata, bool *ret_given, struct cod_error *err);
	bool (*report_ready)(struct cod_metadata *metadata, struct cod_error *err);
};

extern const struct cod_metadata_service cod_metadata_aws, cod_metadata_azure, cod_metadata_gcp, cod_metadata_oci;

struct cod_metadata {
	const struct cod_metadata_service *service;
	char *token_header;
	int64_t deadline;
};

/* The calls below retry until @patience_ms from now, all of them together. */
void cod_metadata_allow(struct cod_metadata *metadata, int64_t patience_ms);

bool cod_metadata_read(struct cod_metadata *metadata, const char *path, struct cod_bytes *ret, struct cod_error *err);
/* Leaves @ret empty if there is no such item. */
bool cod_metadata_read_optional(struct cod_metadata *metadata, const char *path, struct cod_bytes *ret,
                                struct cod_error *err);
/* Leaves *@ret_text NULL if there is no such item. */
bool cod_metadata_read_text(struct cod_metadata *metadata, const char *path, char **ret_text, struct cod_error *err);
bool cod_metadata_read_json(struct cod_metadata *metadata, const char *path, json_t **ret, struct cod_error *err);
/* For a second service of the cloud's: the same retries, with the request's own URL and headers. */
bool cod_metadata_send(struct cod_metadata *metadata, const struct cod_http_request *request, struct cod_bytes *ret,
                       struct cod_error *err);
