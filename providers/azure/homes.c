/*
 * A home is a managed disk in a resource group of its own, since the cluster's is deleted whole. That group's tags say
 * whose it is, so one call hands it over. A group whose disk was never made is listed too, with no size.
 */
#include "providers/cloud/homes.h"
#include "cluster/spec.h"
#include "providers/azure/parts.h"

#define DISK COD_ARM_COMPUTE "/disks/home"
#define LUN 0
/* LUN 0 of the SCSI controller for data disks, which has this id on every machine. NVMe numbers those disks from 2. */
#define ON_SCSI "/dev/disk/by-path/*-vmbus-f8b3781b1e824818a1c363d806ec15bb-lun-0"
#define ON_NVME "/dev/disk/by-path/*-nvme-2"

static bool read_home(struct cod_account *account, const json_t *holder, json_t **ret, struct cod_error *err)
{
	cod_autofree char *group = cod_format("/resourceGroups/%s", cod_json_text(holder, "name"));
	cod_autofree char *path = cod_format("%s" DISK, group);
	json_auto_t *disk = NULL;
	if (!cod_arm_get(account, "read the home's disk", path, NULL, &disk, err))
		return false;
	*ret = cod_arm_reference(account, path);
	json_object_update_new(*ret, json_pack("{s:s, s:s, s:I, s:s, s:s, s:[s, s], s:s, s:b, s:b}", "name",
	                                       cod_json_text_at(holder, "tags." COD_TAG_HOME), "owner",
	                                       cod_json_text_at(holder, "tags." COD_TAG_OWNER), "size_gb",
	                                       json_integer_value(cod_json_at(disk, "properties.diskSizeGB")), "region",
	                                       cod_json_text(holder, "location"), "zone",
	                                       cod_json_text_at(disk, "zones.0"), "devices", ON_SCSI, ON_NVME, "path",
	                                       group, "made", cod_arm_state_is(disk, "Succeeded"), "attached",
	                                       *cod_json_text(disk, "managedBy") != 0));
	return true;
}

/* Of every region, as clusters are found in every region too. */
bool cod_azure_list_homes(struct cod_account *account, json_t *homes, struct cod_error *err)
{
	json_auto_t *holders = json_array();
	if (!cod_arm_list(account, "list the resource groups", "/resourceGroups", NULL, holders, err))
		return false;
	cod_json_each (holder, holders) {
		json_t *home;
		/* A copy of the tags on any other group must not get that one deleted. */
		if (!cod_matches(cod_json_text(holder, "name"), "cod-" COD_NAME_PATTERN "-[0-9a-f]{12}-home") ||
		    !cod_matches(cod_json_text_at(holder, "tags." COD_TAG_HOME), COD_NAME_PATTERN) ||
		    !cod_matches(cod_json_text_at(holder, "tags." COD_TAG_OWNER), "[0-9a-f]{12}"))
			continue;
		if (!read_home(account, holder, &home, err))
			return false;
		json_array_append_new(homes, home);
	}
	return true;
}

static bool put(struct cod_account *account, const char *what, const char *path, json_t *body, json_t **ret,
                struct cod_error *err)
{
	json_auto_t *tags = cod_home_tags(account);
	cod_arm_label(account, body, tags);
	return cod_arm_call(account, &(struct cod_arm_request){ what, "PUT", path, .json = body }, ret, err);
}

/* Its name follows from the cluster's, so a repeat makes no second one. */
bool cod_azure_create_home(struct cod_account *account, json_t **ret_home, struct cod_error *err)
{
	cod_autofree char *path = cod_azure_path(account, "-home");
	json_auto_t *body = json_object(), *holder = NULL;
	return put(account, "create the home's resource group", path, body, &holder, err) &&
	       read_home(account, holder, ret_home, err);
}

bool cod_azure_ensure_home_disk(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	json_t *home = json_object_get(account->facts, "home");
	if (cod_json_flag(home, "made") || cod_json_flag(home, "attached"))
		return true;
	/* One that exists but is unfinished is asked for as it is, which leaves its contents alone. */
	if (cod_json_integer(home, "size_gb") == 0) {
		json_object_set(home, "size_gb", json_object_get(account->settings, "home-size"));
		cod_json_set_text(home, "zone", cod_account_setting(account, "zone") ?: "");
	}
	cod_autofree char *path = cod_format("%s" DISK, cod_json_text(home, "path"));
	json_auto_t *body = json_pack("{s:{s:s}, s:o*, s:{s:O, s:{s:s}}}", "sku", "name", "StandardSSD_LRS", "zones",
	                              cod_azure_head_zones(account), "properties", "diskSizeGB",
	                              json_object_get(home, "size_gb"), "creationData", "createOption", "Empty");
	return put(account, "create the home's disk", path, body, NULL, err);
}

/* The disk's tags are only for the bill. They go first, as nothing comes back here once the group has its own. */
bool cod_azure_claim_home(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	const char *group = cod_json_text(home, "path");
	cod_autofree char *disk = cod_format("%s" DISK, group);
	json_auto_t *body = json_pack("{s:o}", "tags", cod_home_tags(account));
	if (cod_json_flag(home, "attached"))
		return cod_fail(err, COD_ERROR_BUSY, "the disk %s is attached to a machine; detach it, and try again",
		                cod_json_text(home, "id"));
	struct cod_arm_request on_disk = { "tag the home's disk", "PATCH", disk, .json = body };
	struct cod_arm_request on_group = { "tag the home's resource group", "PATCH", group, .json = body };
	return (cod_json_integer(home, "size_gb") == 0 || cod_arm_call(account, &on_disk, NULL, err)) &&
	       cod_arm_call(account, &on_group, NULL, err);
}

bool cod_azure_delete_home(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	bool found;
	if (cod_json_flag(home, "attached"))
		return cod_fail(err, COD_ERROR_BUSY, "the disk %s is still attached to a machine", cod_json_text(home, "id"));
	return cod_azure_remove_tagged(account, cod_json_text(home, "path"), COD_TAG_OWNER,
	                               cod_json_text(home, "owner"), &found, err);
}

json_t *cod_azure_head_zones(const struct cod_account *account)
{
	const json_t *home = json_object_get(account->facts, "home");
	if (!home)
		return cod_azure_zones(account);
	return *cod_json_text(home, "zone") ? json_pack("[O]", json_object_get(home, "zone")) : NULL;
}

json_t *cod_azure_home_attachment(const struct cod_account *account)
{
	json_t *id = cod_json_at(account->facts, "home.id");
	return id ? json_pack("[{s:i, s:s, s:s, s:s, s:{s:O}}]", "lun", LUN, "createOption", "Attach", "deleteOption",
	                      "Detach", "caching", "None", "managedDisk", "id", id)
	          : NULL;
}
