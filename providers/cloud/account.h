/* A user's access to one cloud, usually on behalf of one cluster. */
#pragma once

#include "common/http.h"
#include "providers/provider.h"

#define COD_TAG_ID "cod-id"
#define COD_TAG_CLUSTER "cod-cluster"
#define COD_TAG_GROUP "cod-group" /* on a group and its machines */
#define COD_TAG_IMAGE "cod-image"
#define COD_TAG_DIGEST "cod-digest"

/* The network that cod makes, and the head's place in it. */
#define COD_CLOUD_NETWORK "10.77.0.0/16"
#define COD_CLOUD_HEAD_ADDRESS "10.77.0.10"

struct cod_account {
	const struct cod_provider *provider;
	const struct cod_cloud_driver *driver;
	const struct cod_cluster *cluster; /* these three are NULL for work on images, types or all clusters */
	const char *id, *name;
	json_t *settings; /* the spec without its external groups, and with this command's access options over it */
	json_t *facts;    /* what steps have learnt; "image_id" is there from the start */
	json_t *session;  /* the driver's credentials and tokens, and any "ca_file"; never stored or logged */
	struct cod_http *http;
	int64_t poll_ms;
	bool on_head; /* it is the head that calls, as its own identity; it has no image id, tags or user-data */
	bool resumes; /* an earlier command has created things, which the lists may not show yet */
	bool logged_in;
	bool single_attempt; /* one short attempt at each call, as for a dry run */
};

void cod_account_free(struct cod_account *account);
COD_DEFINE_CLEANUP(struct cod_account *, cod_account_free)
#define cod_autoaccount cod_cleanup(cod_account_freep)

/* It uses no network; the first call logs in. */
bool cod_account_open(const struct cod_provider *provider, const json_t *spec, struct cod_account **ret,
                      struct cod_error *err);
/* The account of @cluster, which is kept for the next call so that one thread logs in once. */
bool cod_account_of(const struct cod_cluster *cluster, struct cod_account **ret, struct cod_error *err);
bool cod_account_log_in(struct cod_account *account, struct cod_error *err);

/* An option's text, or NULL if it is not set. */
const char *cod_account_setting(const struct cod_account *account, const char *name);
/* Sets an option that is not set yet, unless @value is NULL or "". */
void cod_account_default(struct cod_account *account, const char *name, const char *value);
/* A fact's text, or "". */
const char *cod_account_fact(const struct cod_account *account, const char *name);

/* Whether cod is to make an identity with which the head can resize its groups; it fits a step's wanted(). */
bool cod_account_grants_head(const struct cod_account *account);

/* Whether all nodes share one placement; it fits wanted() too. */
bool cod_account_places_all(const struct cod_account *account);
/* Whether @group has one of its own instead, for its interconnect; it fits wanted_for(). */
bool cod_account_places_group(const struct cod_account *account, const json_t *group);

/* The cluster's id and name, @group's name unless that is NULL, and the user's tags. */
json_t *cod_account_tags(const struct cod_account *account, const json_t *group);
/* cod-NAME-ID, then a hyphen and @suffix unless that is NULL; at most 37 characters before the suffix. */
char *cod_account_resource_name(const struct cod_account *account, const char *suffix);
/* The first choice of type for @group, or for the head if that is NULL. */
const char *cod_account_type(const struct cod_account *account, const json_t *group);
/* All of @group's choices, in order. */
json_t *cod_account_types(const struct cod_account *account, const json_t *group);
/* That of the setting "stock". */
const struct cod_stock_image *cod_account_stock_image(const struct cod_account *account);
/* In base64, for the nodes of @group, or for the head if that is NULL. */
bool cod_account_user_data(const struct cod_account *account, const json_t *group, char **ret_base64,
                           struct cod_error *err);
