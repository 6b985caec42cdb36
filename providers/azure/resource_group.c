/* Each cluster has a resource group of its own, whose name follows from the cluster's name and id. */
#include "providers/azure/parts.h"

#define FORCE "forceDeletionTypes=Microsoft.Compute%2FvirtualMachines%2CMicrosoft.Compute%2FvirtualMachineScaleSets"

char *cod_azure_path(const struct cod_account *account, const char *inner)
{
	cod_autofree char *name = cod_account_resource_name(account, NULL);
	return cod_format("/resourceGroups/%s%s", name, inner);
}

json_t *cod_azure_reference(const struct cod_account *account, const char *inner)
{
	cod_autofree char *path = cod_azure_path(account, inner);
	return cod_arm_reference(account, path);
}

bool cod_azure_get(struct cod_account *account, const char *what, const char *inner, const char *query, json_t **ret,
                   struct cod_error *err)
{
	cod_autofree char *path = cod_azure_path(account, inner);
	return cod_arm_get(account, what, path, query, ret, err);
}

bool cod_azure_ensure(struct cod_account *account, const char *what, const char *inner, const json_t *group,
                      json_t *body, struct cod_error *err)
{
	json_auto_t *owned = body, *existing = NULL, *tags = cod_account_tags(account, group);
	cod_autofree char *path = cod_azure_path(account, inner);
	/* A PUT replaces: it would empty a scale set, and undo what the user has changed by hand. */
	if (!cod_json_flag(account->facts, "group_is_new") && !cod_arm_get(account, what, path, NULL, &existing, err))
		return false;
	if (existing && (group || !cod_arm_state_is(existing, "Failed")))
		return true;
	json_object_update(tags, json_object_get(owned, "tags"));
	cod_arm_label(account, owned, tags);
	return cod_arm_call(account, &(struct cod_arm_request){ what, "PUT", path, .json = owned }, NULL, err);
}

static bool find_tagged(struct cod_account *account, const char *path, const char *key, const char *value, json_t **ret,
                        struct cod_error *err)
{
	return cod_arm_get(account, "read the resource group", path, NULL, ret, err) &&
	       (!*ret || cod_equal(cod_json_text(json_object_get(*ret, "tags"), key), value) ||
	        cod_fail(err, COD_ERROR_FAILED,
	                 "the resource group %s lacks the tag %s=%s, so cod leaves it alone; restore the tag, "
	                 "or delete the group in the portal",
	                 strrchr(path, '/') + 1, key, value));
}

bool cod_azure_remove_tagged(struct cod_account *account, const char *path, const char *key, const char *value,
                             bool *ret_found, struct cod_error *err)
{
	json_auto_t *group = NULL;
	if (!find_tagged(account, path, key, value, &group, err))
		return false;
	*ret_found = group;
	struct cod_arm_request request = { "delete the resource group", "DELETE", path, .query = FORCE };
	return !group || cod_arm_call(account, &request, NULL, err) || err->kind == COD_ERROR_NOT_FOUND;
}

bool cod_azure_find_group(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	json_auto_t *existing = NULL;
	cod_autofree char *path = cod_azure_path(account, "");
	json_object_del(account->facts, "group_is_new");
	if (!find_tagged(account, path, COD_TAG_ID, account->id, &existing, err))
		return false;
	*ret_found = existing;
	return true;
}

bool cod_azure_create_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_object_set_new(account->facts, "group_is_new", json_true());
	return cod_azure_ensure(account, "create the resource group", "", group, json_object(), err);
}

bool cod_azure_remove_group(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	cod_autofree char *path = cod_azure_path(account, "");
	return cod_azure_remove_tagged(account, path, COD_TAG_ID, account->id, ret_found, err);
}

bool cod_azure_find_clusters(struct cod_account *account, json_t *clusters, struct cod_error *err)
{
	json_auto_t *groups = json_array();
	if (!cod_arm_list(account, "list the resource groups", "/resourceGroups", NULL, groups, err))
		return false;
	cod_json_each (group, groups)
		json_array_append_new(clusters,
		                      json_pack("{s:s, s:s}", "id", cod_json_text_at(group, "tags." COD_TAG_ID), "name",
		                                cod_json_text_at(group, "tags." COD_TAG_CLUSTER)));
	return cod_azure_find_role_owners(account, clusters, err);
}
