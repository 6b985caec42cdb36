#include "providers/gcp/machines.h"

#include "common/clock.h"
#include "providers/gcp/disks.h"
#include "providers/gcp/identity.h"

#define IDENTITY_TIMEOUT_MS (5 * COD_MINUTE)
#define HEAD_SCOPE "https://www.googleapis.com/auth/compute"
#define JOB_SCOPE "https://www.googleapis.com/auth/cloud-platform" /* the account's roles are the only limit */
#define FAST_WITHOUT_TIER "h3-.*"
#define CANNOT_MIGRATE "[agh][0-9].*|.*-metal"

/* No API tells which types have Tier_1, which starts at a size that depends on the series. Bare metal has no gVNIC. */
static const char *interconnect_of(const char *type, int64_t cpus)
{
	static const struct {
		const char *pattern;
		int64_t cpus;
	} series[] = { { "(c2|c3d)-.*", 30 }, { "(n2|c2d)-.*", 32 }, { "c3-.*", 44 }, { "(n2d|c4|c4d)-.*", 48 } };
	for (size_t i = 0; i < COD_COUNT(series); i++)
		if (cpus >= series[i].cpus && cod_matches(type, series[i].pattern) && !strstr(type, "-metal"))
			return "gVNIC+Tier_1";
	return cod_matches(type, FAST_WITHOUT_TIER) ? "gVNIC" : NULL;
}

static bool is_placed(const struct cod_account *account, const json_t *group)
{
	return group && (cod_account_places_all(account) || cod_account_places_group(account, group));
}

/* NULL for the policy that all groups share. A group's name may end in a hyphen, which a policy's may not. */
static char *policy_suffix(const struct cod_account *account, const json_t *group)
{
	return cod_account_places_group(account, group) ? cod_format("%s-near", cod_json_text(group, "name")) : NULL;
}

bool cod_gcp_create_policy(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	cod_autofree char *suffix = policy_suffix(account, group);
	return cod_gcp_create(account, &cod_gcp_policies, suffix, group,
	                      json_pack("{s:{s:s}}", "groupPlacementPolicy", "collocation", "COLLOCATED"), err);
}

/* An instance names a type by its path, and a template by the bare name. */
static json_t *type_reference(const struct cod_account *account, const json_t *group, const char *kind,
                              const char *name)
{
	return group ? json_string(name)
	             : json_sprintf("zones/%s/%s/%s", cod_account_setting(account, "zone"), kind, name);
}

static json_t *boot_disk(const struct cod_account *account, const json_t *group, const char *type)
{
	int64_t size = group ? cod_json_integer(group, "node-disk-size")
	                     : cod_json_integer(account->settings, "head-disk-size");
	return json_pack("{s:b, s:b, s:{s:s, s:o, s:o, s:o}}", "boot", true, "autoDelete", true, "initializeParams",
	                 "sourceImage", cod_account_fact(account, "image_id"), "diskSizeGb", cod_gcp_disk_size(size),
	                 "diskType", type_reference(account, group, "diskTypes", cod_gcp_medium_for(type)), "labels",
	                 cod_account_tags(account, group));
}

static json_t *scheduling(const struct cod_account *account, const json_t *group, const char *type)
{
	/* A group refuses DELETE as the action, and brings a stopped member back by itself. */
	if (cod_json_flag(group, "spot"))
		return json_pack("{s:s, s:s, s:s, s:b}", "provisioningModel", "SPOT", "instanceTerminationAction",
		                 "STOP", "onHostMaintenance", "TERMINATE", "automaticRestart", false);
	bool pinned = cod_matches(type, CANNOT_MIGRATE) || is_placed(account, group);
	return json_pack("{s:s}", "onHostMaintenance", pinned ? "TERMINATE" : "MIGRATE");
}

static void run_as(json_t *machine, const char *identity, const char *scope)
{
	if (identity && *identity)
		json_object_set_new(machine, "serviceAccounts",
		                    json_pack("[{s:s, s:[s]}]", "email", identity, "scopes", scope));
}

static bool describe_user_data(const struct cod_account *account, const json_t *group, json_t **ret_items,
                               struct cod_error *err)
{
	const char *script_key = cod_account_stock_image(account)->script_key;
	cod_autofree char *user_data = NULL;
	cod_cleanup(cod_bytes_free) struct cod_bytes script = { 0 };
	if (!cod_account_user_data(account, group, &user_data, err) ||
	    (script_key && !cod_unbase64(user_data, &script, err)))
		return false;
	*ret_items = script_key ? json_pack("[{s:s, s:s}]", "key", script_key, "value", script.data)
	                        : json_pack("[{s:s, s:s}, {s:s, s:s}]", "key", "user-data", "value", user_data, "key",
	                                    "user-data-encoding", "value", "base64");
	return true;
}

bool cod_gcp_describe_machine(const struct cod_account *account, const json_t *group, const char *type, json_t **ret,
                              struct cod_error *err)
{
	cod_autofree char *tag = cod_account_resource_name(account, NULL);
	json_t *metadata;
	if (!describe_user_data(account, group, &metadata, err))
		return false;
	json_array_append_new(metadata, json_pack("{s:s, s:s}", "key", "block-project-ssh-keys", "value", "true"));
	*ret = json_pack("{s:o, s:o, s:{s:[s]}, s:[o], s:[{s:s}], s:o, s:{s:o}}", "machineType",
	                 type_reference(account, group, "machineTypes", type), "labels",
	                 cod_account_tags(account, group), "tags", "items", tag, "disks",
	                 boot_disk(account, group, type), "networkInterfaces", "subnetwork",
	                 cod_account_fact(account, "subnet"), "scheduling", scheduling(account, group, type),
	                 "metadata", "items", metadata);
	run_as(*ret, cod_json_text(group, "identity"), JOB_SCOPE);
	if (is_placed(account, group)) {
		cod_autofree char *suffix = policy_suffix(account, group);
		cod_autofree char *policy = cod_account_resource_name(account, suffix);
		json_object_set_new(*ret, "resourcePolicies", json_pack("[s]", policy));
	}
	if (cod_json_flag(group, "interconnect")) {
		cod_json_set_text(cod_json_at(*ret, "networkInterfaces.0"), "nicType", "GVNIC");
		if (!cod_matches(type, FAST_WITHOUT_TIER))
			json_object_set_new(*ret, "networkPerformanceConfig",
			                    json_pack("{s:s}", "totalEgressBandwidthTier", "TIER_1"));
	}
	return true;
}

static bool create_head(struct cod_account *account, struct cod_error *err)
{
	json_t *head;
	if (!cod_gcp_describe_machine(account, NULL, cod_account_type(account, NULL), &head, err))
		return false;
	cod_autofree char *tag = cod_account_resource_name(account, "head");
	json_array_append_new(cod_json_at(head, "tags.items"), json_string(tag));
	json_object_update_new(cod_json_at(head, "networkInterfaces.0"),
	                       json_pack("{s:s, s:[{s:s, s:s}]}", "networkIP",
	                                 cod_account_fact(account, "head_address"), "accessConfigs", "type",
	                                 "ONE_TO_ONE_NAT", "natIP", cod_account_fact(account, "public_address")));
	cod_autofree char *identity = cod_gcp_head_identity(account);
	run_as(head, identity, HEAD_SCOPE);
	/* In the same call, so there is never a head without it. */
	json_array_append_new(json_object_get(head, "disks"), cod_gcp_home_attachment(account));
	return cod_gcp_create(account, &cod_gcp_instances, "head", NULL, head, err);
}

/* Compute Engine learns of a new service account some time after IAM. */
static bool try_to_create_head(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	(void)context;
	*ret_done = create_head(account, err);
	if (*ret_done || !strstr(err->message, "of type 'serviceAccount' was not found"))
		return *ret_done;
	if (cod_account_grants_head(account))
		return true;
	cod_error_append(err, " Check --head-identity.");
	return false;
}

static bool get_head(struct cod_account *account, json_t **ret, struct cod_error *err)
{
	cod_autofree char *path = cod_gcp_own_path(account, &cod_gcp_instances, "head");
	return cod_gcp_get(account, "look for the head", path, ret, err);
}

bool cod_gcp_find_head(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	json_auto_t *head = NULL;
	if (!get_head(account, &head, err))
		return false;
	*ret_found = head != NULL;
	return true;
}

bool cod_gcp_is_up(const char *status)
{
	return cod_matches(status, "PENDING|PROVISIONING|STAGING|RUNNING|REPAIRING");
}

bool cod_gcp_run_head(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *path = cod_gcp_own_path(account, &cod_gcp_instances, "head");
	json_auto_t *head = NULL;
	if (!get_head(account, &head, err))
		return false;
	if (!head)
		return cod_api_await(account, "GCP to know the head's service account", IDENTITY_TIMEOUT_MS,
		                     try_to_create_head, NULL, err);
	const char *status = cod_json_text(head, "status");
	return cod_gcp_is_up(status) || cod_gcp_act(account, "start the head", path,
	                                            cod_after(status, "SUSPEND") ? "resume" : "start", NULL, err);
}

bool cod_gcp_console(struct cod_account *account, const json_t *machine, char **ret_text, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/serialPort?port=1", cod_json_text(machine, "path"));
	json_auto_t *output = NULL;
	if (!cod_json_flag(machine, "running"))
		return cod_fail(err, COD_ERROR_NOT_FOUND, "GCP keeps no console of a machine that is stopped; start it first");
	if (!cod_gcp_get(account, "read the console", path, &output, err) || !output)
		return false;
	*ret_text = cod_copy(cod_json_text(output, "contents"));
	return true;
}

bool cod_gcp_list_types(struct cod_account *account, const json_t *wanted, json_t *types, struct cod_error *err)
{
	cod_autofree char *path = cod_gcp_path(account, &cod_gcp_types, NULL);
	json_auto_t *offered = json_array();
	if (!cod_gcp_collect(account, "list the machine types", "GET", path, "items", offered, err))
		return false;
	/* Custom types are in no list. */
	cod_json_each (name, wanted) {
		cod_autofree char *own_path = cod_gcp_path(account, &cod_gcp_types, json_string_value(name));
		json_auto_t *custom = NULL;
		if (cod_matches(json_string_value(name), "[a-z0-9-]*custom-[a-z0-9-]+") &&
		    !cod_gcp_get(account, "look for the machine type", own_path, &custom, err))
			return false;
		json_array_append(offered, custom);
	}
	cod_json_each (type, offered) {
		const char *name = cod_json_text(type, "name");
		int64_t cpus = cod_json_integer(type, "guestCpus");
		double gpus = 0;
		cod_json_each (accelerator, json_object_get(type, "accelerators"))
			if (cod_after(cod_json_text(accelerator, "guestAcceleratorType"), "nvidia")) /* not a TPU */
				gpus += (double)cod_json_integer(accelerator, "guestAcceleratorCount");
		if (!cod_equal(cod_json_text(type, "architecture"), "ARM64"))
			cod_types_add(types, &(struct cod_machine_type){
						     .name = name,
						     .cpus = (double)cpus,
						     .memory_mib = (double)cod_json_integer(type, "memoryMb"),
						     .gpus = gpus,
						     .interconnect = interconnect_of(name, cpus),
					     });
	}
	return true;
}
