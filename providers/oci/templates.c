#include "providers/oci/templates.h"

#include "providers/oci/configurations.h"
#include "providers/oci/image_capabilities.h"
#include "providers/oci/machines.h"
#include "providers/oci/resources.h"
#include "providers/oci/types.h"

static bool create(struct cod_account *account, const struct cod_group *group, const char *type, struct cod_error *err)
{
	json_t *launch;
	if (!cod_oci_launch_details(account, group, &launch, err))
		return false;
	cod_oci_set_shape(launch, type);
	json_object_set_new(launch, "freeformTags", cod_oci_tags(account, group));

	json_t *details = json_pack("{s:s, s:{s:s, s:o}}", "source", "NONE", "instanceDetails", "instanceType",
	                            "compute", "launchDetails", launch);
	cod_autofree char *role = cod_oci_configuration_role(group, type);
	cod_autofree char *id = NULL;
	if (!cod_oci_create(account, COD_OCI_CONFIGURATIONS, role, group, details, &id, err))
		return false;

	cod_pairs_set(&cod_oci_ids(account)->configurations, role, id);
	return true;
}

static bool check_listed(struct cod_account *account, void *group, bool *ret_done, struct cod_error *err)
{
	json_auto_t *listed = NULL;
	if (!cod_oci_list_own(account, COD_OCI_CONFIGURATIONS, group, &listed, err))
		return false;

	*ret_done = true;
	cod_autostrings struct cod_strings types = cod_account_types(account, group);
	cod_each (type, types)
		if (!cod_json_find(listed, "id", cod_oci_known_configuration(account, group, *type)))
			*ret_done = false;
	return true;
}

bool cod_oci_create_configurations(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	cod_autostrings struct cod_strings types = cod_account_types(account, group);
	cod_each (type, types)
		if (!cod_oci_known_configuration(account, group, *type) && !create(account, group, *type, err))
			return false;

	/* The head and the next command find them by the list. */
	return cod_api_await(account, "the instance configurations to be listed", COD_OCI_LISTING_WAIT_MS, check_listed,
	                     (void *)group, err);
}

static bool create_after_launch(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	/* In a launch, earlier steps do these two. */
	if (!cod_oci_allow_shapes(account, NULL, err))
		return false;
	if (!cod_oci_recall_launch(account, err))
		return false;

	return cod_oci_create_configurations(account, group, err);
}

bool cod_oci_use_type(struct cod_account *account, const struct cod_group *group, const char *type,
                      struct cod_error *err)
{
	if (cod_oci_known_configuration(account, group, type))
		return true;
	if (!cod_oci_find_configurations(account, group, &(bool){ false }, err))
		return false;

	return cod_oci_known_configuration(account, group, type) || create_after_launch(account, group, err);
}

bool cod_oci_renew_configurations(struct cod_account *account, const struct cod_group *group, const char *present,
                                  char **ret_id, struct cod_error *err)
{
	json_auto_t *old = NULL;
	if (!cod_oci_list_own(account, COD_OCI_CONFIGURATIONS, group, &old, err))
		return false;

	const char *present_role = cod_oci_tag(cod_json_find(old, "id", present), COD_OCI_TAG_ROLE);
	const char *successor = cod_account_type(account, group);
	cod_autostrings struct cod_strings types = cod_account_types(account, group);
	cod_each (type, types) {
		cod_autofree char *role = cod_oci_configuration_role(group, *type);
		cod_pairs_set(&cod_oci_ids(account)->configurations, role, NULL);
		if (cod_equal(role, present_role))
			successor = *type;
	}

	if (!create_after_launch(account, group, err))
		return false;
	return cod_oci_configuration_for(account, group, successor, ret_id, err);
}

bool cod_oci_prune_configurations(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	json_auto_t *listed = NULL;
	if (!cod_oci_list_own(account, COD_OCI_CONFIGURATIONS, group, &listed, err))
		return false;

	cod_json_each (each, listed) {
		const char *id = cod_json_text(each, "id");
		const char *role = cod_oci_tag(each, COD_OCI_TAG_ROLE);
		if (cod_equal(id, cod_pairs_get(&cod_oci_ids(account)->configurations, role)))
			continue;

		struct cod_oci_call call = { "delete an old instance configuration", "DELETE",
			                     .collection = COD_OCI_CONFIGURATIONS, .id = id };
		if (!cod_oci_json_unless_gone(account, &call, NULL, err))
			return false;
	}
	return true;
}
