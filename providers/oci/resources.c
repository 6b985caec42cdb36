#include "providers/oci/resources.h"

bool cod_oci_list(struct cod_account *account, const char *collection, const char *filter, json_t **ret,
                  struct cod_error *err)
{
	/* The compartment may be known only after that. */
	if (!cod_account_log_in(account, err))
		return false;
	cod_autofree char *what = cod_format("list %s", collection);
	cod_autofree char *query =
		cod_format("?compartmentId=%s%s", cod_account_setting(account, "oci-compartment"), filter ?: "");
	json_auto_t *all = NULL;
	if (!cod_oci_pages(account, &(struct cod_oci_call){ what, .collection = collection, .rest = query }, &all, err))
		return false;
	*ret = json_array();
	cod_json_each (resource, all)
		if (!cod_oci_in_state(resource, "TERMINATED"))
			json_array_append(*ret, resource);
	return true;
}

bool cod_oci_list_of_group(struct cod_account *account, const char *collection, const json_t *group, json_t **ret,
                           struct cod_error *err)
{
	json_auto_t *all = NULL;
	if (!cod_oci_list(account, collection, NULL, &all, err))
		return false;
	*ret = json_array();
	cod_json_each (resource, all)
		if (cod_equal(cod_json_text_at(resource, "freeformTags." COD_TAG_ID), account->id) &&
		    (!group || cod_equal(cod_json_text_at(resource, "freeformTags." COD_TAG_GROUP),
		                         cod_json_text(group, "name"))))
			json_array_append(*ret, resource);
	return true;
}

bool cod_oci_list_own(struct cod_account *account, const char *collection, json_t **ret, struct cod_error *err)
{
	return cod_oci_list_of_group(account, collection, NULL, ret, err);
}

bool cod_oci_get(struct cod_account *account, const char *collection, const char *id, json_t **ret,
                 struct cod_error *err)
{
	cod_autofree char *what = cod_format("read %s", id);
	return cod_oci_json(account,
	                    &(struct cod_oci_call){ what, .collection = collection, .id = id, .awaits_sight = true },
	                    ret, err);
}

struct awaited {
	const char *collection, *id, *state;
};

static bool check_state(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	const struct awaited *awaited = context;
	json_auto_t *resource = NULL;
	if (!cod_oci_get(account, awaited->collection, awaited->id, &resource, err))
		return false;
	if (cod_oci_in_state(resource, "TERMINATING") || cod_oci_in_state(resource, "TERMINATED"))
		return cod_oci_explain(account, awaited->id, cod_json_text(resource, "displayName"), err);
	*ret_done = cod_oci_in_state(resource, awaited->state);
	return true;
}

bool cod_oci_await_state(struct cod_account *account, const char *collection, const char *id, const char *state,
                         const char *what, struct cod_error *err)
{
	return cod_api_await(account, what, COD_OCI_WAIT_MS, check_state, &(struct awaited){ collection, id, state },
	                     err);
}

static bool adopt(struct cod_account *account, const char *collection, const char *role, const json_t *resource,
                  struct cod_error *err)
{
	const char *id = cod_json_text(resource, "id");
	cod_json_set_text(account->facts, role, id);
	return !cod_oci_in_state(resource, "PROVISIONING") || cod_equal(collection, "instances") ||
	       cod_oci_await_state(account, collection, id,
	                           cod_equal(collection, "instancePools") ? "RUNNING" : "AVAILABLE", role, err);
}

bool cod_oci_find(struct cod_account *account, const char *collection, const char *role, bool *ret_found,
                  struct cod_error *err)
{
	json_auto_t *own = NULL;
	*ret_found = false;
	if (!cod_oci_list_own(account, collection, &own, err))
		return false;
	/* By a tag, since a person may rename it in the console. */
	cod_json_each (resource, own) {
		if (cod_equal(cod_json_text_at(resource, "freeformTags.cod-role"), role) &&
		    !cod_oci_in_state(resource, "TERMINATING")) {
			*ret_found = true;
			return adopt(account, collection, role, resource, err);
		}
	}
	return true;
}

bool cod_oci_create(struct cod_account *account, const char *collection, const char *role, const json_t *group,
                    json_t *details, struct cod_error *err)
{
	json_auto_t *body = cod_must(details), *resource = NULL;
	cod_autofree char *name = cod_account_resource_name(account, role), *what = cod_format("create %s", name);
	json_t *tags = cod_account_tags(account, group);
	cod_json_set_text(tags, "cod-role", role);
	json_object_set_new(body, "freeformTags", tags);
	cod_json_set_text(body, "displayName", name);
	cod_json_set_text(body, "compartmentId", cod_account_setting(account, "oci-compartment"));
	struct cod_oci_call call = {
		what, "POST", .collection = collection, .json = body, .has_token = true, .awaits_sight = true,
	};
	return cod_oci_json(account, &call, &resource, err) && adopt(account, collection, role, resource, err);
}

bool cod_oci_delete_all(struct cod_account *account, const char *collection, const json_t *group, bool *ret_found,
                        struct cod_error *err)
{
	json_auto_t *own = NULL;
	if (!cod_oci_list_of_group(account, collection, group, &own, err))
		return false;
	*ret_found = json_array_size(own) > 0;
	bool all_accepted = true;
	cod_json_each (resource, own) {
		cod_autofree char *what = cod_format("delete %s", cod_json_text(resource, "displayName"));
		struct cod_oci_call call = {
			.what = what,
			.method = "DELETE",
			.collection = collection,
			.id = cod_json_text(resource, "id"),
			.rest = cod_equal(collection, "instances") ? "?preserveBootVolume=false" : NULL,
			.may_be_gone = true,
			.fails_busy = true,
		};
		if (cod_oci_in_state(resource, "TERMINATING") || cod_oci_json(account, &call, NULL, err))
			continue;
		if (err->kind != COD_ERROR_BUSY && err->kind != COD_ERROR_NOT_FOUND)
			return false;
		all_accepted = false;
	}
	return all_accepted;
}

static const char *user_of(const char *collection)
{
	static const struct {
		const char *collection, *user;
	} users[] = {
		{ "internetGateways", "routeTables" },
		{ "natGateways", "routeTables" },
		{ "routeTables", "subnets" },
		{ "securityLists", "subnets" },
		{ "subnets", "instancePools" },
		{ "instanceConfigurations", "instancePools" },
		{ "networkSecurityGroups", "instances" },
	};
	for (size_t i = 0; i < COD_COUNT(users); i++)
		if (cod_equal(collection, users[i].collection))
			return users[i].user;
	return NULL;
}

bool cod_oci_remove(struct cod_account *account, const char *collection, bool *ret_found, struct cod_error *err)
{
	if (cod_oci_delete_all(account, collection, NULL, ret_found, err))
		return true;
	/* What holds it may have been too new to be listed in its own turn, and then no waiting would help. */
	struct cod_error failure = *err;
	bool found;
	while (failure.kind == COD_ERROR_BUSY && (collection = user_of(collection)))
		if (cod_oci_delete_all(account, collection, NULL, &found, &failure))
			break;
	return false;
}

bool cod_oci_list_members(struct cod_account *account, const char *pool, json_t **ret, struct cod_error *err)
{
	cod_autofree char *id = cod_url_escape(pool), *collection = cod_format("instancePools/%s/instances", id);
	json_auto_t *all = NULL;
	if (!cod_oci_list(account, collection, NULL, &all, err))
		return false;
	*ret = json_array();
	cod_json_each (member, all)
		if (strncasecmp(cod_json_text(member, "state"), "TERMINAT", strlen("TERMINAT")) != 0)
			json_array_append(*ret, member);
	return true;
}

bool cod_oci_check_work(struct cod_account *account, const char *id, const char *what, struct cod_error *err)
{
	json_auto_t *errors = NULL;
	struct cod_oci_call call = { "read a work request", .collection = "workRequests", .id = id, .rest = "/errors" };
	if (!cod_oci_pages(account, &call, &errors, err))
		return false;
	if (json_array_size(errors) == 0)
		return true;
	cod_autofree char *message =
		cod_format("%s: %s", cod_json_text_at(errors, "0.code"), cod_json_text_at(errors, "0.message"));
	enum cod_error_kind otherwise = strstr(message, "NotAuthorized") ? COD_ERROR_PERMISSION : COD_ERROR_INVALID;
	return cod_api_fail(account, cod_oci_fault_in(message, otherwise), what, message, err);
}

bool cod_oci_list_work(struct cod_account *account, const char *resource, json_t **ret, struct cod_error *err)
{
	cod_autofree char *id = cod_url_escape(resource), *filter = cod_format("&resourceId=%s", id);
	return cod_oci_list(account, "workRequests", filter, ret, err);
}

bool cod_oci_explain(struct cod_account *account, const char *resource, const char *what, struct cod_error *err)
{
	json_auto_t *requests = NULL;
	if (!cod_oci_list_work(account, resource, &requests, err))
		return false;
	cod_json_each (request, requests)
		if (!cod_oci_check_work(account, cod_json_text(request, "id"), what, err))
			return false;
	return cod_api_fail(account, COD_ERROR_INVALID, what,
	                    "it is gone, with no reason given; see the audit log in OCI's console", err);
}
