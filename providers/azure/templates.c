/* A node group is a Uniform scale set of the same name. This is its model: what a new member is made from. */
#include "cluster/spec.h"
#include "providers/azure/parts.h"

#define ATTEMPTS 5
#define NVME_TAG "cod-nvme-" /* and a type */
#define PROFILE "properties.virtualMachineProfile"

char *cod_azure_set_path(const struct cod_account *account, const char *name, const char *rest)
{
	cod_autofree char *inner = cod_format(COD_AZURE_SCALE_SETS "/%s%s", name, rest);
	return cod_azure_path(account, inner);
}

bool cod_azure_ensure_placement(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_t *body = json_pack("{s:{s:s}}", "properties", "proximityPlacementGroupType", "Standard");
	return cod_azure_ensure(account, "create the placement group", COD_AZURE_PLACEMENT, group, body, err);
}

static bool all_types_have(struct cod_account *account, const json_t *group, const char *capability, bool *ret,
                           struct cod_error *err)
{
	json_auto_t *types = cod_account_types(account, group);
	*ret = true;
	cod_json_each (type, types) {
		const json_t *capabilities;
		if (!cod_azure_capabilities(account, json_string_value(type), &capabilities, err))
			return false;
		*ret &= cod_equal(cod_json_text(capabilities, capability), "True");
	}
	return true;
}

/* To list the sizes takes a right on the whole subscription, so a head learns from tags which ones need NVMe. */
static bool tag_types(struct cod_account *account, const json_t *group, json_t *tags, struct cod_error *err)
{
	json_auto_t *types = cod_spec_empowers_head(account->settings) ? cod_account_types(account, group) : NULL;
	cod_json_each (type, types) {
		const json_t *capabilities;
		if (!cod_azure_capabilities(account, json_string_value(type), &capabilities, err))
			return false;
		cod_autofree char *name = cod_format(NVME_TAG "%s", json_string_value(type));
		if (cod_equal(cod_azure_disk_controller(capabilities), "NVMe"))
			cod_json_set_text(tags, name, "true");
	}
	return true;
}

static json_t *network_profile(const struct cod_account *account, bool accelerated)
{
	bool closed = cod_json_flag(account->settings, "no-outbound");
	json_t *interface = json_pack(
		"{s:b, s:b, s:o*, s:[{s:s, s:{s:o}}]}", "primary", true, "enableAcceleratedNetworking", accelerated,
		"networkSecurityGroup", closed ? cod_azure_reference(account, COD_AZURE_NODE_FIREWALL) : NULL,
		"ipConfigurations", "name", "ip", "properties", "subnet", cod_azure_subnet(account));
	return json_pack("{s:[{s:s, s:o}]}", "networkInterfaceConfigurations", "name", "nic", "properties", interface);
}

bool cod_azure_ensure_scale_set(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	bool accelerated, infiniband, close = cod_account_places_all(account);
	json_t *profile;
	json_auto_t *tags = json_object();
	if (!tag_types(account, group, tags, err) ||
	    !all_types_have(account, group, "AcceleratedNetworkingEnabled", &accelerated, err) ||
	    !all_types_have(account, group, "RdmaEnabled", &infiniband, err) ||
	    !cod_azure_profile(account, group, &profile, err))
		return false;
	json_object_set_new(profile, "networkProfile", network_profile(account, accelerated));
	/* An evicted machine that is kept goes on paying for its disk. -1 is "up to the usual price". */
	if (cod_json_flag(group, "spot"))
		json_object_update_new(profile, json_pack("{s:s, s:s, s:{s:i}}", "priority", "Spot", "evictionPolicy",
		                                          "Delete", "billingProfile", "maxPrice", -1));
	/* Overprovisioning boots spares, which would join. InfiniBand reaches only across one placement group. */
	bool single = cod_json_flag(group, "interconnect") || (close && infiniband);
	json_t *properties = json_pack(
		"{s:s, s:b, s:b, s:{s:s}, s:o*, s:o}", "orchestrationMode", "Uniform", "overprovision", false,
		"singlePlacementGroup", single, "upgradePolicy", "mode", "Manual", "proximityPlacementGroup",
		close ? cod_azure_reference(account, COD_AZURE_PLACEMENT) : NULL, "virtualMachineProfile", profile);
	/* In a group that follows the queue, the head decides whether a machine is still needed. */
	if (cod_json_flag(group, "spot") && !cod_group_autoscales(group))
		json_object_set_new(properties, "spotRestorePolicy",
		                    json_pack("{s:b, s:s}", "enabled", true, "restoreTimeout", "PT1H"));
	json_t *body = json_pack("{s:O, s:{s:s, s:s, s:i}, s:o*, s:o}", "tags", tags, "sku", "name",
	                         cod_account_type(account, group), "tier", "Standard", "capacity", 0, "zones",
	                         cod_azure_zones(account), "properties", properties);
	cod_azure_set_job_identity(group, NULL, body);
	cod_autofree char *inner = cod_format(COD_AZURE_SCALE_SETS "/%s", cod_json_text(group, "name"));
	return cod_azure_ensure(account, "create the scale set", inner, group, body, err);
}

bool cod_azure_change_type(struct cod_account *account, const json_t *set, const char *type, json_t *patch,
                           struct cod_error *err)
{
	if (cod_equal(type, cod_json_text_at(set, "sku.name")))
		return true;
	cod_autofree char *tag = cod_format(NVME_TAG "%s", type);
	const char *controller = json_object_get(json_object_get(set, "tags"), tag) ? "NVMe" : "SCSI";
	if (!account->on_head) {
		const json_t *capabilities;
		if (!cod_azure_capabilities(account, type, &capabilities, err))
			return false;
		controller = cod_azure_disk_controller(capabilities);
	}
	json_auto_t *change = json_pack("{s:{s:s}, s:{s:{s:{s:s}}}}", "sku", "name", type, "properties",
	                                "virtualMachineProfile", "storageProfile", "diskControllerType", controller);
	json_object_update_recursive(patch, change);
	return true;
}

/* A PATCH replaces all tags, so it has to repeat those that are not about types. */
static json_t *other_tags(const json_t *set)
{
	json_t *tags = json_object(), *value;
	const char *name;
	json_object_foreach (json_object_get(set, "tags"), name, value)
		if (!cod_after(name, NVME_TAG))
			json_object_set(tags, name, value);
	return tags;
}

static bool make_update(struct cod_account *account, const json_t *group, const json_t *set, json_t *patch,
                        struct cod_error *err)
{
	json_auto_t *wanted = NULL, *types = cod_account_types(account, group);
	bool accelerated;
	if (!all_types_have(account, group, "AcceleratedNetworkingEnabled", &accelerated, err) ||
	    !cod_azure_profile(account, group, &wanted, err))
		return false;
	/* The controller goes with the type, and how a disk is made cannot be stated again. */
	json_t *storage = json_object_get(wanted, "storageProfile");
	json_object_del(storage, "diskControllerType");
	json_object_del(json_object_get(storage, "osDisk"), "createOption");
	json_t *profile =
		json_pack("{s:O, s:O}", "userData", json_object_get(wanted, "userData"), "storageProfile", storage);
	const json_t *interface =
		cod_json_at(set, PROFILE ".networkProfile.networkInterfaceConfigurations.0.properties");
	if (accelerated != cod_json_flag(interface, "enableAcceleratedNetworking"))
		json_object_set_new(profile, "networkProfile", network_profile(account, accelerated));
	json_object_update_new(patch, json_pack("{s:o, s:{s:o}}", "tags", other_tags(set), "properties",
	                                        "virtualMachineProfile", profile));
	cod_azure_set_job_identity(group, set, patch);
	/* A set that has fallen back on an alternative stays with it, as the first choice may still be sold out. */
	return tag_types(account, group, json_object_get(patch, "tags"), err) &&
	       (cod_json_contains(types, cod_json_text_at(set, "sku.name")) ||
	        cod_azure_change_type(account, set, cod_account_type(account, group), patch, err));
}

/* It never states the capacity, which the head may be changing. The upgrade policy leaves running members alone. */
bool cod_azure_update_template(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	cod_autofree char *path = cod_azure_set_path(account, cod_json_text(group, "name"), "");
	if (!cod_azure_note_head_address(account, err))
		return false;
	for (int attempt = 1;; attempt++) {
		json_auto_t *set = NULL, *patch = json_object();
		if (!cod_arm_call(account, &(struct cod_arm_request){ "read the scale set", .path = path }, &set,
		                  err) ||
		    !make_update(account, group, set, patch, err))
			return false;
		struct cod_arm_request request = { "update the scale set", "PATCH", path, .json = patch,
			                           .etag = cod_json_text(set, "etag") };
		if (cod_arm_call(account, &request, NULL, err))
			return true;
		if ((err->kind != COD_ERROR_EXISTS && err->kind != COD_ERROR_BUSY) || attempt == ATTEMPTS)
			return false;
	}
}

bool cod_azure_remove_scale_set(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	cod_autofree char *path = cod_azure_set_path(account, cod_json_text(group, "name"), "");
	struct cod_arm_request request = { "delete the scale set", "DELETE", .path = path };
	return cod_arm_call(account, &request, NULL, err) || err->kind == COD_ERROR_NOT_FOUND;
}
