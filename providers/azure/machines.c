#include "providers/azure/machines.h"

#include "cluster/protocol.h"
#include "providers/azure/homes.h"
#include "providers/azure/identity.h"
#include "providers/azure/members.h"
#include "providers/azure/resource_group.h"
#include "providers/azure/types.h"

/* Azure insists on a key, and takes fewer kinds than cod does. The one that cod makes will do. */
static const char *admin_key(const struct cod_account *account)
{
	cod_each (key, account->cluster->record.keys.admin_keys)
		if (cod_after(*key, "ssh-ed25519 "))
			return *key;
	return "";
}

static json_t *os_profile(const struct cod_account *account, const struct cod_group *group)
{
	/* The image has no agent of Azure's, and a machine's name comes from the head. */
	json_t *linux_only = json_pack("{s:b, s:b, s:{s:[{s:s, s:s}]}}", "disablePasswordAuthentication", true,
	                               "provisionVMAgent", false, "ssh", "publicKeys", "path",
	                               "/home/" COD_ADMIN_USER "/.ssh/authorized_keys", "keyData", admin_key(account));

	/* Members are numbered within their set, so each set needs its own prefix to keep the network's names apart. */
	return json_pack("{s:s, s:s, s:b, s:o}", group ? "computerNamePrefix" : "computerName",
	                 group ? group->name : COD_HEAD_NAME, "adminUsername", COD_ADMIN_USER,
	                 "allowExtensionOperations", false, "linuxConfiguration", linux_only);
}

/* One from the Marketplace goes by PUBLISHER:OFFER:SKU:VERSION. */
static json_t *image_reference(const char *id)
{
	if (*id == '/')
		return json_pack("{s:s}", "id", id);

	cod_autofree char *copy = cod_copy(id);
	char *rest = copy;
	json_t *reference = json_object();
	for (const char *const *key = COD_ARGV("publisher", "offer", "sku", "version"); *key; key++)
		cod_json_set_text(reference, *key, strsep(&rest, ":"));
	return reference;
}

bool cod_azure_profile(struct cod_account *account, const struct cod_group *group, json_t **ret, struct cod_error *err)
{
	cod_autofree char *user_data = NULL;
	if (!cod_account_user_data(account, group, &user_data, err))
		return false;

	const struct cod_azure_size *size;
	if (!cod_azure_find_size(account, cod_account_type(account, group), &size, err))
		return false;

	int64_t disk_gb = cod_account_disk_size_gb(account, group);
	json_t *disk = json_pack("{s:s, s:o*, s:s, s:{s:s}, s:s*}", "createOption", "FromImage", "diskSizeGB",
	                         disk_gb ? json_integer(disk_gb) : NULL, "caching", "ReadWrite", "managedDisk",
	                         "storageAccountType", "StandardSSD_LRS", "deleteOption", group ? NULL : "Delete");
	json_t *storage = json_pack("{s:o, s:o, s:s}", "imageReference", image_reference(account->image_id ?: ""),
	                            "osDisk", disk, "diskControllerType", cod_azure_disk_controller(size->needs_nvme));
	*ret = json_pack("{s:o, s:o, s:s, s:{s:{s:b}}}", "osProfile", os_profile(account, group), "storageProfile",
	                 storage, "userData", user_data, "diagnosticsProfile", "bootDiagnostics", "enabled", true);
	return true;
}

/* Azure's operation lasts until the head has booted, but the nodes are to boot beside it. */
static bool check_head_runs(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	(void)context;
	cod_cleanup(cod_azure_vm_clear) struct cod_azure_vm head = { 0 };
	if (!cod_azure_read_head(account, &head, err))
		return false;

	*ret_done = head.is_running;
	return true;
}

bool cod_azure_find_head(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                         struct cod_error *err)
{
	(void)group;
	cod_cleanup(cod_azure_vm_clear) struct cod_azure_vm head = { 0 };
	if (!cod_azure_read_head(account, &head, err))
		return false;

	*ret_found = head.id;
	cod_azure_state(account)->head_is_off = *ret_found && !head.is_on;
	return true;
}

bool cod_azure_create_head(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	json_t *properties;
	if (!cod_azure_profile(account, group, &properties, err))
		return false;

	json_object_update_new(properties,
	                       json_pack("{s:{s:s}, s:{s:[o]}}", "hardwareProfile", "vmSize",
	                                 cod_account_type(account, NULL), "networkProfile", "networkInterfaces",
	                                 cod_azure_reference(account, COD_AZURE_INTERFACE)));
	/* The home is attached by the call that makes the head, so there is never a head without it. */
	json_object_set_new(json_object_get(properties, "storageProfile"), "dataDisks",
	                    cod_azure_home_attachment(account));

	json_auto_t *body = json_pack("{s:o*, s:o*, s:o}", "zones", cod_azure_head_zones(account), "identity",
	                              cod_azure_head_identity(account), "properties", properties);
	cod_autopairs struct cod_pairs tags = cod_account_tags(account, NULL);
	cod_arm_label(account, body, &tags);

	cod_autofree char *path = cod_azure_path(account, COD_AZURE_HEAD);
	struct cod_arm_request request = { "create the head", "PUT", path, .json = body, .suffices = check_head_runs };
	return cod_arm_call(account, &request, NULL, err);
}

bool cod_azure_start_head(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	if (!cod_azure_state(account)->head_is_off)
		return true;

	cod_autofree char *path = cod_azure_path(account, COD_AZURE_HEAD "/start");
	struct cod_arm_request request = { "start the head", "POST", path, .suffices = check_head_runs };
	return cod_arm_call(account, &request, NULL, err);
}

bool cod_azure_console(struct cod_account *account, const struct cod_machine *machine, char **ret_text,
                       struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/retrieveBootDiagnosticsData", machine->handle);
	json_auto_t *links = NULL;
	if (!cod_arm_call(account, &(struct cod_arm_request){ "find the console's log", "POST", .path = path }, &links,
	                  err))
		return false;

	const char *url = cod_json_text(links, "serialConsoleLogBlobUri");
	if (!cod_arm_check_signed_url(account, url, err))
		return false;

	struct cod_api_request request = { .what = "read the console's log", .url = url, .anonymous = true };
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	if (!cod_api_call(account, &request, &reply, err))
		return false;

	/* The log is kept in pages, which are padded with zeros. */
	size_t length = 0;
	for (size_t i = 0; i < reply.body.size; i++)
		if (reply.body.data[i])
			reply.body.data[length++] = reply.body.data[i];
	*ret_text = cod_must(strndup(reply.body.data, length));
	return true;
}
