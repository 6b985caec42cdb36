/* The head, and what holds for any machine. A machine's "path" is its own in Resource Manager. */
#include "cluster/protocol.h"
#include "providers/azure/parts.h"

/* Azure insists on a key, and takes fewer kinds than cod does. The one that cod makes will do. */
static const char *admin_key(const struct cod_account *account)
{
	cod_json_each (key, json_object_get(account->cluster->record, "admin_keys"))
		if (cod_after(json_string_value(key) ?: "", "ssh-ed25519 "))
			return json_string_value(key);
	return "";
}

static json_t *os_profile(const struct cod_account *account, const json_t *group)
{
	/* The image has no agent of Azure's, and a machine's name comes from the head. */
	json_t *linux_only = json_pack("{s:b, s:b, s:{s:[{s:s, s:s}]}}", "disablePasswordAuthentication", true,
	                               "provisionVMAgent", false, "ssh", "publicKeys", "path",
	                               "/home/" COD_ADMIN_USER "/.ssh/authorized_keys", "keyData", admin_key(account));
	/* Members are numbered within their set, and the network's DNS has the names of all sets. */
	return json_pack("{s:s, s:s, s:b, s:o}", group ? "computerNamePrefix" : "computerName",
	                 group ? cod_json_text(group, "name") : COD_HEAD_NAME, "adminUsername", COD_ADMIN_USER,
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

bool cod_azure_profile(struct cod_account *account, const json_t *group, json_t **ret, struct cod_error *err)
{
	cod_autofree char *user_data = NULL;
	const json_t *capabilities;
	if (!cod_account_user_data(account, group, &user_data, err) ||
	    !cod_azure_capabilities(account, cod_account_type(account, group), &capabilities, err))
		return false;
	json_t *size =
		group ? json_object_get(group, "node-disk-size") : json_object_get(account->settings, "head-disk-size");
	json_t *disk = json_pack("{s:s, s:O*, s:s, s:{s:s}, s:s*}", "createOption", "FromImage", "diskSizeGB", size,
	                         "caching", "ReadWrite", "managedDisk", "storageAccountType", "StandardSSD_LRS",
	                         "deleteOption", group ? NULL : "Delete");
	json_t *storage =
		json_pack("{s:o, s:o, s:s}", "imageReference", image_reference(cod_account_fact(account, "image_id")),
	                  "osDisk", disk, "diskControllerType", cod_azure_disk_controller(capabilities));
	*ret = json_pack("{s:o, s:o, s:s, s:{s:{s:b}}}", "osProfile", os_profile(account, group), "storageProfile",
	                 storage, "userData", user_data, "diagnosticsProfile", "bootDiagnostics", "enabled", true);
	return true;
}

const char *cod_azure_power(const json_t *machine)
{
	cod_json_each (status, cod_json_at(machine, "properties.instanceView.statuses")) {
		const char *power = cod_after(cod_json_text(status, "code"), "PowerState/");
		if (power)
			return power;
	}
	return "";
}

bool cod_azure_is_on(const json_t *machine)
{
	const char *power = cod_azure_power(machine);
	return *power ? cod_matches(power, "starting|running") : cod_arm_state_is(machine, "Creating");
}

static bool read_head(struct cod_account *account, json_t **ret, struct cod_error *err)
{
	return cod_azure_get(account, "read the head", COD_AZURE_HEAD, COD_AZURE_WITH_STATUS, ret, err);
}

/* Azure's operation lasts until the head has booted, but the nodes are to boot beside it. */
static bool check_head_runs(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	(void)context;
	json_auto_t *head = NULL;
	if (!read_head(account, &head, err))
		return false;
	*ret_done = cod_equal(cod_azure_power(head), "running");
	return true;
}

bool cod_azure_find_head(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	json_auto_t *head = NULL;
	if (!read_head(account, &head, err))
		return false;
	*ret_found = head;
	json_object_set_new(account->facts, "head_is_off", json_boolean(head && !cod_azure_is_on(head)));
	return true;
}

bool cod_azure_create_head(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_t *properties;
	if (!cod_azure_profile(account, group, &properties, err))
		return false;
	json_object_update_new(properties,
	                       json_pack("{s:{s:s}, s:{s:[o]}}", "hardwareProfile", "vmSize",
	                                 cod_account_type(account, NULL), "networkProfile", "networkInterfaces",
	                                 cod_azure_reference(account, COD_AZURE_INTERFACE)));
	/* It is attached by the call that makes the head, so there is never a head without it. */
	json_object_set_new(json_object_get(properties, "storageProfile"), "dataDisks",
	                    cod_azure_home_attachment(account));
	json_auto_t *body = json_pack("{s:o*, s:o*, s:o}", "zones", cod_azure_head_zones(account), "identity",
	                              cod_azure_head_identity(account), "properties", properties);
	json_auto_t *tags = cod_account_tags(account, NULL);
	cod_arm_label(account, body, tags);
	cod_autofree char *path = cod_azure_path(account, COD_AZURE_HEAD);
	struct cod_arm_request request = { "create the head", "PUT", path, .json = body, .suffices = check_head_runs };
	return cod_arm_call(account, &request, NULL, err);
}

bool cod_azure_start_head(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *path = cod_azure_path(account, COD_AZURE_HEAD "/start");
	struct cod_arm_request request = { "start the head", "POST", path, .suffices = check_head_runs };
	return !cod_json_flag(account->facts, "head_is_off") || cod_arm_call(account, &request, NULL, err);
}

static bool list_head(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	json_auto_t *head = NULL, *interface = NULL, *outside = NULL;
	/* While the head runs, nothing about it changes. */
	json_t *known = json_object_get(account->facts, "own_machine");
	if (known) {
		json_array_append_new(machines, json_deep_copy(known));
		return true;
	}
	if (!read_head(account, &head, err))
		return false;
	if (!head || cod_arm_state_is(head, "Deleting"))
		return true;
	if (!cod_azure_get(account, "read the head's interface", COD_AZURE_INTERFACE, NULL, &interface, err) ||
	    !cod_azure_get(account, "read the public address", COD_AZURE_PUBLIC_ADDRESS, NULL, &outside, err))
		return false;
	cod_autofree char *path = cod_azure_path(account, COD_AZURE_HEAD);
	json_t *machine =
		json_pack("{s:s, s:s, s:s, s:b, s:s, s:s}", "instance", cod_json_text_at(head, "properties.vmId"),
	                  "address", cod_json_text_at(interface, COD_AZURE_PRIVATE_ADDRESS), "public_address",
	                  cod_json_text_at(outside, "properties.ipAddress"), "running", cod_azure_is_on(head), "type",
	                  cod_json_text_at(head, "properties.hardwareProfile.vmSize"), "path", path);
	if (account->on_head && cod_azure_is_on(head) && interface && outside)
		json_object_set_new(account->facts, "own_machine", json_deep_copy(machine));
	json_array_append_new(machines, machine);
	return true;
}

bool cod_azure_list_machines(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	return list_head(account, machines, err) && cod_azure_list_nodes(account, machines, err);
}

bool cod_azure_stop(struct cod_account *account, struct cod_error *err)
{
	/* A machine that is merely powered off is still billed. Azure finishes this though the head that asked dies. */
	cod_autofree char *path = cod_azure_path(account, COD_AZURE_HEAD "/deallocate");
	return cod_azure_empty_scale_sets(account, err) &&
	       (cod_arm_call(account, &(struct cod_arm_request){ "stop the head", "POST", .path = path }, NULL, err) ||
	        err->kind == COD_ERROR_NOT_FOUND);
}

bool cod_azure_console(struct cod_account *account, const json_t *machine, char **ret_text, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/retrieveBootDiagnosticsData", cod_json_text(machine, "path"));
	json_auto_t *links = NULL;
	if (!cod_arm_call(account, &(struct cod_arm_request){ "find the console's log", "POST", .path = path }, &links,
	                  err))
		return false;
	struct cod_api_request request = { .what = "read the console's log",
		                           .url = cod_json_text(links, "serialConsoleLogBlobUri"),
		                           .anonymous = true };
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	if (!cod_arm_check_signed_url(account, request.url, err) || !cod_api_call(account, &request, &reply, err))
		return false;
	/* The log is kept in pages, which are padded with zeros. */
	size_t length = 0;
	for (size_t i = 0; i < reply.body.size; i++)
		if (reply.body.data[i])
			reply.body.data[length++] = reply.body.data[i];
	*ret_text = cod_must(strndup(reply.body.data, length));
	return true;
}
