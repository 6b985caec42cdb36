/* Compute Engine's API. A path is relative to the project, as in global/networks/NAME. */
#pragma once

#include "providers/cloud/driver.h"

enum cod_gcp_scope {
	COD_GCP_GLOBAL,
	COD_GCP_REGIONAL,
	COD_GCP_ZONAL,
};

struct cod_gcp_kind {
	const char *collection, *noun;
	enum cod_gcp_scope scope;
};

extern const struct cod_gcp_kind cod_gcp_networks, cod_gcp_subnets, cod_gcp_firewalls, cod_gcp_routers,
	cod_gcp_addresses, cod_gcp_policies, cod_gcp_templates, cod_gcp_groups, cod_gcp_instances, cod_gcp_images,
	cod_gcp_disks, cod_gcp_types;

enum cod_error_kind cod_gcp_classify(const struct cod_http_reply *reply, char **ret_message);
/* Fails with @error, a "code" and a "message" from an operation or a group. */
bool cod_gcp_fail(const struct cod_account *account, const char *what, const json_t *error, struct cod_error *err);

/* Of the collection, if @name is NULL. */
char *cod_gcp_path(const struct cod_account *account, const struct cod_gcp_kind *kind, const char *name);
/* Of the cluster's resource whose name ends in @suffix, which may be NULL. */
char *cod_gcp_own_path(const struct cod_account *account, const struct cod_gcp_kind *kind, const char *suffix);
/* The path within @link, or "" if it has none that is fit for a URL. Its host is never used. */
const char *cod_gcp_path_in(const char *link);

/* *@ret is NULL if there is no such thing. */
bool cod_gcp_get(struct cod_account *account, const char *what, const char *path, json_t **ret, struct cod_error *err);
/* Adds every page's @member to @items. */
bool cod_gcp_collect(struct cod_account *account, const char *what, const char *method, const char *path,
                     const char *member, json_t *items, struct cod_error *err);
/* Those of @kind whose names match @pattern, whoever's they are, in any zone or region. */
bool cod_gcp_list_named(struct cod_account *account, const struct cod_gcp_kind *kind, const char *pattern,
                        json_t *items, struct cod_error *err);
/* The cluster's resources of @kind, or every cluster's if the account has none, in any zone or region. */
bool cod_gcp_list(struct cod_account *account, const struct cod_gcp_kind *kind, json_t *items, struct cod_error *err);
/* Posts @body, which may be NULL, to @path/@verb, and waits for the operation. */
bool cod_gcp_act(struct cod_account *account, const char *what, const char *path, const char *verb, const json_t *body,
                 struct cod_error *err);
bool cod_gcp_patch(struct cod_account *account, const char *what, const char *path, const json_t *body,
                   struct cod_error *err);
bool cod_gcp_insert(struct cod_account *account, const struct cod_gcp_kind *kind, const json_t *body,
                    struct cod_error *err);
bool cod_gcp_delete(struct cod_account *account, const struct cod_gcp_kind *kind, const char *path,
                    struct cod_error *err);

/* Creates the cluster's resource unless it exists. It takes over @body, and adds the name and more tags. */
bool cod_gcp_create(struct cod_account *account, const struct cod_gcp_kind *kind, const char *suffix,
                    const json_t *group, json_t *body, struct cod_error *err);
/* Deletes the cluster's resources of @kind, and says whether there were any. */
bool cod_gcp_remove_all(struct cod_account *account, const struct cod_gcp_kind *kind, bool *ret_found,
                        struct cod_error *err);
/* Likewise for those of @group, or of the whole cluster if that is NULL. */
bool cod_gcp_remove_of(struct cod_account *account, const struct cod_gcp_kind *kind, const json_t *group,
                       bool *ret_found, struct cod_error *err);

/* Most kinds have no labels, so every resource has its tags in its description, as JSON. NULL if it has none. */
json_t *cod_gcp_tags_of(const json_t *resource);
bool cod_gcp_find_clusters(struct cod_account *account, json_t *clusters, struct cod_error *err);
