#include "providers/oci/machines.h"

#include "providers/oci/job_identity.h"
#include "providers/oci/network.h"
#include "providers/oci/resources.h"
#include "providers/oci/shapes.h"

bool cod_oci_launch_details(struct cod_account *account, const json_t *group, json_t **ret, struct cod_error *err)
{
	cod_autofree char *user_data = NULL;
	json_auto_t *job_tags = NULL;
	if (!cod_oci_job_tags(group, &job_tags, err) || !cod_account_user_data(account, group, &user_data, err))
		return false;
	int64_t disk = group ? cod_json_integer(group, "node-disk-size")
	                     : cod_json_integer(account->settings, "head-disk-size");
	*ret = json_pack("{s:s, s:{s:s, s:s, s:I}, s:o, s:{s:b}, s:{s:s}}", "compartmentId",
	                 cod_account_setting(account, "oci-compartment"), "sourceDetails", "sourceType", "image",
	                 "imageId", cod_account_fact(account, "image_id"), "bootVolumeSizeInGBs",
	                 (json_int_t)cod_max(disk, COD_OCI_SMALLEST_DISK_GB), "createVnicDetails",
	                 cod_oci_vnic_details(account, group), "instanceOptions", "areLegacyImdsEndpointsDisabled",
	                 true, "metadata", "user_data", user_data);
	json_object_set(*ret, "definedTags", job_tags);
	cod_oci_set_shape(*ret, cod_account_type(account, group));
	return true;
}

bool cod_oci_find_head(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	return cod_oci_find(account, "instances", "head", ret_found, err);
}

/* Its public address is an ephemeral one, which OCI keeps through a stop and releases with the instance. */
bool cod_oci_create_head(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	const char *domain;
	json_t *details;
	if (!cod_oci_domain(account, &domain, err) || !cod_oci_launch_details(account, group, &details, err))
		return false;
	cod_json_set_text(details, "availabilityDomain", domain);
	return cod_oci_create(account, "instances", "head", group, details, err);
}

static json_t *addresses_of(const struct cod_account *account, const char *instance)
{
	return json_object_get(json_object_get(account->facts, "addresses"), instance);
}

/* Sets *@ret to the addresses of @machine, or leaves it alone if that has none yet. */
static bool read_addresses(struct cod_account *account, const json_t *machine, const json_t *attachments, json_t **ret,
                           struct cod_error *err)
{
	cod_json_each (attachment, attachments) {
		if (!cod_equal(cod_json_text(attachment, "instanceId"), cod_json_text(machine, "instance")) ||
		    !cod_oci_in_state(attachment, "ATTACHED"))
			continue;
		json_auto_t *vnic = NULL;
		struct cod_oci_call call = { "read a machine's address", .collection = "vnics",
			                     .id = cod_json_text(attachment, "vnicId"), .may_be_gone = true };
		if (!cod_oci_json(account, &call, &vnic, err) && err->kind != COD_ERROR_NOT_FOUND)
			return false;
		bool is_node = json_object_get(machine, "group");
		if (cod_json_flag(vnic, "isPrimary") && (is_node || *cod_json_text(vnic, "publicIp"))) {
			*ret = json_pack("{s:s, s:s*}", "address", cod_json_text(vnic, "privateIp"), "public_address",
			                 is_node ? NULL : cod_json_text(vnic, "publicIp"));
			break;
		}
	}
	return true;
}

/* Addresses last, so each is read once, and kept for as long as its machine is among @machines. */
static bool add_addresses(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	json_auto_t *attachments = NULL, *kept = json_object();
	cod_json_each (machine, machines) {
		const char *id = cod_json_text(machine, "instance");
		json_auto_t *addresses = json_incref(addresses_of(account, id));
		if (!addresses &&
		    !((attachments || cod_oci_list(account, "vnicAttachments", NULL, &attachments, err)) &&
		      read_addresses(account, machine, attachments, &addresses, err))) {
			/* A large cluster's next try goes on from here. */
			json_object_update_missing(kept, json_object_get(account->facts, "addresses"));
			json_object_set(account->facts, "addresses", kept);
			return false;
		}
		json_object_set(kept, id, addresses);
		json_object_update(machine, addresses);
	}
	json_object_set(account->facts, "addresses", kept);
	return true;
}

static bool check_head_address(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	(void)context;
	json_auto_t *machines = json_pack("[{s:s}]", "instance", cod_account_fact(account, "head"));
	if (!add_addresses(account, machines, err))
		return false;
	const char *address = cod_json_text_at(machines, "0.address");
	cod_json_set_text(account->facts, "head_address", address);
	*ret_done = *address;
	return true;
}

static bool await_head_address(struct cod_account *account, struct cod_error *err)
{
	return cod_api_await(account, "the head's address", COD_OCI_WAIT_MS, check_head_address, NULL, err);
}

/* In the user's subnet only OCI knows which addresses are free, so there the groups wait for the head. */
bool cod_oci_learn_head_address(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	if (cod_oci_owns_network(account)) {
		cod_json_set_text(account->facts, "head_address", COD_CLOUD_HEAD_ADDRESS);
		return true;
	}
	return cod_oci_start_head(account, group, err) && await_head_address(account, err);
}

bool cod_oci_recall_launch(struct cod_account *account, struct cod_error *err)
{
	bool has_head, has_firewall;
	if (cod_oci_owns_network(account))
		return cod_oci_learn_head_address(account, NULL, err);
	if (!cod_oci_find_head(account, NULL, &has_head, err) ||
	    !cod_oci_find_cluster_group(account, NULL, &has_firewall, err))
		return false;
	if (!has_head || !has_firewall)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "OCI has no %s for this cluster; 'cod start' makes it anew",
		                has_head ? "security group" : "head");
	return await_head_address(account, err);
}

struct power {
	const char *from, *action, *to, *what;
	bool asked;
};

static bool ask_power(struct cod_account *account, const struct power *power, struct cod_error *err)
{
	struct cod_oci_call call = {
		.what = power->what,
		.method = "POST",
		.collection = "instances",
		.id = cod_account_fact(account, "head"),
		.rest = power->action,
		.has_token = true,
	};
	return cod_oci_json(account, &call, NULL, err);
}

static bool check_power(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct power *power = context;
	const char *id = cod_account_fact(account, "head");
	json_auto_t *head = NULL;
	if (!cod_oci_get(account, "instances", id, &head, err))
		return false;
	if (cod_oci_in_state(head, "TERMINATING") || cod_oci_in_state(head, "TERMINATED"))
		return cod_oci_explain(account, id, power->what, err);
	*ret_done = cod_oci_in_state(head, power->to);
	if (power->asked || !cod_oci_in_state(head, power->from))
		return true;
	power->asked = true;
	return ask_power(account, power, err);
}

bool cod_oci_start_head(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	struct power power = { "STOPPED", "?action=START", "RUNNING", "start the head", false };
	return cod_api_await(account, "the head to start", COD_OCI_WAIT_MS, check_power, &power, err);
}

bool cod_oci_stop_head(struct cod_account *account, struct cod_error *err)
{
	struct power power = { "RUNNING", "?action=SOFTSTOP", "STOPPED", "stop the head", false };
	/* It may not read its own instance, and would not live to see it stopped. */
	if (account->on_head)
		return cod_account_log_in(account, err) && ask_power(account, &power, err);
	bool found;
	return cod_oci_find_head(account, NULL, &found, err) &&
	       (!found || cod_api_await(account, "the head to stop", COD_OCI_WAIT_MS, check_power, &power, err));
}

bool cod_oci_remove_instances(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	return cod_oci_remove(account, "instances", ret_found, err);
}

/* @owner is the instance itself, or its pool. */
static void add_machine(json_t *machines, const json_t *instance, const char *state, const json_t *owner)
{
	json_array_append_new(machines,
	                      json_pack("{s:s, s:s, s:b, s:s, s:O*}", "instance", cod_json_text(instance, "id"),
	                                "address", "", "running", strncasecmp(state, "STOP", strlen("STOP")) != 0,
	                                "type", cod_json_text(instance, "shape"), "group",
	                                cod_json_at(owner, "freeformTags." COD_TAG_GROUP)));
}

static bool list_by_tags(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	json_auto_t *instances = NULL;
	if (!cod_oci_list_own(account, "instances", &instances, err))
		return false;
	cod_json_each (instance, instances)
		if (!cod_oci_in_state(instance, "TERMINATING"))
			add_machine(machines, instance, cod_json_text(instance, "lifecycleState"), instance);
	return true;
}

/* The list of instances has everyone's user-data in it, so the head may not read that. */
static bool list_by_pools(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	json_auto_t *pools = NULL;
	if (!cod_oci_list_own(account, "instancePools", &pools, err))
		return false;
	json_auto_t *head = json_pack("{s:s}", "id", cod_account_fact(account, "head"));
	add_machine(machines, head, "RUNNING", NULL);
	cod_json_each (pool, pools) {
		json_auto_t *members = NULL;
		if (!cod_oci_list_members(account, cod_json_text(pool, "id"), &members, err))
			return false;
		cod_json_each (member, members)
			add_machine(machines, member, cod_json_text(member, "state"), pool);
	}
	return true;
}

bool cod_oci_list_machines(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	return (account->on_head ? list_by_pools : list_by_tags)(account, machines, err) &&
	       add_addresses(account, machines, err);
}

static bool check_capture(struct cod_account *account, void *id, bool *ret_done, struct cod_error *err)
{
	json_auto_t *history = NULL;
	if (!cod_oci_get(account, "instanceConsoleHistories", id, &history, err))
		return false;
	*ret_done = cod_oci_in_state(history, "SUCCEEDED");
	return !cod_oci_in_state(history, "FAILED") ||
	       cod_fail(err, COD_ERROR_FAILED, "OCI failed to capture the console; try again in a minute");
}

bool cod_oci_console(struct cod_account *account, const json_t *machine, char **ret_text, struct cod_error *err)
{
	json_auto_t *history = NULL;
	json_auto_t *body = json_pack("{s:s, s:o}", "instanceId", cod_json_text(machine, "instance"), "freeformTags",
	                              cod_account_tags(account, NULL));
	struct cod_oci_call call = {
		"capture the console", "POST", .collection = "instanceConsoleHistories", .json = body,
		.has_token = true,
	};
	if (!cod_oci_json(account, &call, &history, err))
		return false;
	/* A capture holds at most the last megabyte. */
	call = (struct cod_oci_call){ "read the console", .collection = call.collection,
		                      .id = cod_json_text(history, "id"), .rest = "/data?offset=0&length=1048576" };
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	bool done = cod_api_await(account, "the console", 2 * COD_MINUTE, check_capture, (void *)call.id, err) &&
	            cod_oci_send(account, &call, &reply, err);
	if (done)
		*ret_text = cod_take(reply.body.data);
	/* One that stays costs nothing, and goes with its instance. */
	call.method = "DELETE";
	call.rest = NULL;
	cod_oci_json(account, &call, NULL, &(struct cod_error){ 0 });
	return done;
}
