#include "providers/oci/configurations.h"

#include "providers/oci/images.h"
#include "providers/oci/machines.h"
#include "providers/oci/resources.h"
#include "providers/oci/shapes.h"

#define CONFIGURATIONS "instanceConfigurations"

static char *role_for(const json_t *group, const char *type)
{
	return cod_format("%s-%s", cod_json_text(group, "name"), type);
}

static const char *role_of(const json_t *configuration)
{
	return cod_json_text_at(configuration, "freeformTags.cod-role");
}

/* "" unless it has been found or made. */
static const char *id_for(const struct cod_account *account, const json_t *group, const char *type)
{
	cod_autofree char *role = role_for(group, type);
	return cod_account_fact(account, role);
}

static bool list(struct cod_account *account, const json_t *group, json_t **ret, struct cod_error *err)
{
	return cod_oci_list_of_group(account, CONFIGURATIONS, group, ret, err);
}

/* While they are being replaced, a type has two. */
static const json_t *newest(const json_t *configurations, const char *role)
{
	const json_t *found = NULL;
	cod_json_each (each, configurations)
		if (cod_equal(role_of(each), role) &&
		    strcmp(cod_json_text(each, "timeCreated"), cod_json_text(found, "timeCreated")) >= 0)
			found = each;
	return found;
}

bool cod_oci_find_configurations(struct cod_account *account, const json_t *group, bool *ret_found,
                                 struct cod_error *err)
{
	json_auto_t *listed = NULL, *types = cod_account_types(account, group);
	if (!list(account, group, &listed, err))
		return false;
	*ret_found = true;
	cod_json_each (type, types) {
		cod_autofree char *role = role_for(group, json_string_value(type));
		json_t *id = json_object_get(newest(listed, role), "id");
		cod_json_set_text(account->facts, role, json_string_value(id));
		*ret_found &= id != NULL;
	}
	return true;
}

static bool create(struct cod_account *account, const json_t *group, const char *type, struct cod_error *err)
{
	cod_autofree char *role = role_for(group, type);
	json_t *launch;
	if (!cod_oci_launch_details(account, group, &launch, err))
		return false;
	cod_oci_set_shape(launch, type);
	json_object_set_new(launch, "freeformTags", cod_account_tags(account, group));
	return cod_oci_create(account, CONFIGURATIONS, role, group,
	                      json_pack("{s:s, s:{s:s, s:o}}", "source", "NONE", "instanceDetails", "instanceType",
	                                "compute", "launchDetails", launch),
	                      err);
}

static bool check_listed(struct cod_account *account, void *group, bool *ret_done, struct cod_error *err)
{
	json_auto_t *listed = NULL, *types = cod_account_types(account, group);
	if (!list(account, group, &listed, err))
		return false;
	*ret_done = true;
	cod_json_each (type, types)
		*ret_done &= cod_json_find(listed, "id", id_for(account, group, json_string_value(type))) != NULL;
	return true;
}

/* It waits for them to be listed, since that is how the head and the next command find them. */
bool cod_oci_create_configurations(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_auto_t *types = cod_account_types(account, group);
	cod_json_each (type, types)
		if (!*id_for(account, group, json_string_value(type)) &&
		    !create(account, group, json_string_value(type), err))
			return false;
	return cod_api_await(account, "the instance configurations to be listed", 2 * COD_MINUTE, check_listed,
	                     (void *)group, err);
}

bool cod_oci_remove_configurations(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	return cod_oci_remove(account, CONFIGURATIONS, ret_found, err);
}

/* Outside a launch, what its earlier steps would have done. */
static bool catch_up_and_create(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	return cod_oci_allow_shapes(account, NULL, err) && cod_oci_recall_launch(account, err) &&
	       cod_oci_create_configurations(account, group, err);
}

bool cod_oci_configuration_for(struct cod_account *account, const json_t *group, const char *type, const char **ret_id,
                               struct cod_error *err)
{
	bool all_found;
	/* The head outlives them, so it looks every time. */
	if ((account->on_head || !*id_for(account, group, type)) &&
	    !cod_oci_find_configurations(account, group, &all_found, err))
		return false;
	/* A cluster that an older cod launched has them only for the types that it has tried. */
	if (!account->on_head && !*id_for(account, group, type) && !catch_up_and_create(account, group, err))
		return false;
	*ret_id = id_for(account, group, type);
	return **ret_id ||
	       cod_fail(err, COD_ERROR_NOT_FOUND, "OCI has no instance configuration for %s in group %s; 'cod start' makes it anew",
	                type, cod_json_text(group, "name"));
}

bool cod_oci_renew_configurations(struct cod_account *account, const json_t *group, const char *present,
                                  const char **ret_id, struct cod_error *err)
{
	json_auto_t *old = NULL, *types = cod_account_types(account, group);
	if (!list(account, group, &old, err))
		return false;
	const char *successor = cod_account_type(account, group);
	cod_json_each (type, types) {
		cod_autofree char *role = role_for(group, json_string_value(type));
		json_object_del(account->facts, role);
		if (cod_equal(role, role_of(cod_json_find(old, "id", present))))
			successor = json_string_value(type);
	}
	if (!catch_up_and_create(account, group, err))
		return false;
	*ret_id = id_for(account, group, successor);
	return true;
}

bool cod_oci_prune_configurations(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_auto_t *listed = NULL;
	if (!list(account, group, &listed, err))
		return false;
	cod_json_each (each, listed) {
		struct cod_oci_call call = { "delete an old instance configuration", "DELETE",
			                     .collection = CONFIGURATIONS, .id = cod_json_text(each, "id"),
			                     .may_be_gone = true };
		if (!cod_equal(call.id, cod_account_fact(account, role_of(each))) &&
		    !cod_oci_json(account, &call, NULL, err) && err->kind != COD_ERROR_NOT_FOUND)
			return false;
	}
	return true;
}
