#include "providers/aws/machines.h"

#include "common/clock.h"
#include "common/crypto.h"
#include "providers/aws/identity.h"
#include "providers/aws/network.h"

#define STOP_TIMEOUT_MS (20 * COD_MINUTE)

/* Under any other name, the disk's size would go to a second disk. */
static bool note_root_device(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *images = NULL;
	const char *id = cod_account_fact(account, "image_id");
	if (cod_equal(cod_account_fact(account, "root_device_of"), id))
		return true;
	if (!cod_aws_list(account, &cod_aws_ec2, "DescribeImages", "imagesSet",
	                  json_pack("{s:[o]}", "Filter", cod_aws_filter("image-id", id)), &images, err))
		return false;
	cod_json_set_text(account->facts, "root_device", cod_json_text_at(images, "0.rootDeviceName"));
	cod_json_set_text(account->facts, "root_device_of", cod_json_text_at(images, "0.imageId"));
	return *cod_account_fact(account, "root_device") ||
	       cod_fail(err, COD_ERROR_INVALID, "AWS has no image %s in %s; check --image and --region", id,
	                cod_account_setting(account, "region"));
}

bool cod_aws_machine_parameters(struct cod_account *account, const json_t *group, json_t **ret, struct cod_error *err)
{
	cod_autofree char *user_data = NULL;
	if (!note_root_device(account, err) || !cod_account_user_data(account, group, &user_data, err))
		return false;
	json_t *size =
		group ? json_object_get(group, "node-disk-size") : json_object_get(account->settings, "head-disk-size");
	json_t *disk = json_pack("{s:s, s:{s:O*, s:s, s:b, s:b}}", "DeviceName",
	                         cod_account_fact(account, "root_device"), "Ebs", "VolumeSize", size, "VolumeType",
	                         "gp3", "DeleteOnTermination", true, "Encrypted", true);
	/* With one hop, a container behind a bridge cannot read the user-data. */
	json_t *metadata = json_pack("{s:s, s:s, s:i, s:s}", "HttpEndpoint", "enabled", "HttpTokens", "required",
	                             "HttpPutResponseHopLimit", 1, "InstanceMetadataTags", "enabled");
	*ret = json_pack("{s:s, s:s, s:s, s:[o], s:o, s:[o]}", "ImageId", cod_account_fact(account, "image_id"),
	                 "InstanceType", cod_account_type(account, group), "UserData", user_data, "BlockDeviceMapping",
	                 disk, "MetadataOptions", metadata, "TagSpecification",
	                 cod_aws_tag_specification(account, "volume", group ? "node" : COD_AWS_HEAD, group));
	return true;
}

bool cod_aws_find_head(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	return cod_aws_find(account, &cod_aws_instance, COD_AWS_HEAD, ret_found, err);
}

bool cod_aws_create_head(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_t *parameters;
	if (!cod_aws_machine_parameters(account, group, &parameters, err))
		return false;
	cod_autofree char *token = cod_account_resource_name(account, COD_AWS_HEAD);
	json_object_update_new(parameters,
	                       json_pack("{s:s, s:i, s:i, s:[{s:i, s:s}]}", "ClientToken", token, "MinCount", 1,
	                                 "MaxCount", 1, "NetworkInterface", "DeviceIndex", 0, "NetworkInterfaceId",
	                                 cod_aws_noted(account, &cod_aws_interface, COD_AWS_HEAD, NULL)));
	json_auto_t *profile = cod_aws_head_profile(account);
	json_object_set(parameters, "IamInstanceProfile", profile);
	if (cod_aws_create(account, &cod_aws_instance, COD_AWS_HEAD, parameters, err))
		return true;
	return profile && (err->kind == COD_ERROR_PERMISSION || err->kind == COD_ERROR_NOT_FOUND) &&
	       cod_fail_within(err, "the head needs its instance profile, or --head-identity, and iam:PassRole for it");
}

bool cod_aws_remove_instances(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	return cod_aws_remove(account, &cod_aws_instance, NULL, ret_found, err);
}

/* One that is still stopping answers "busy", which is retried. */
bool cod_aws_start_head(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	const char *state = cod_aws_noted(account, &cod_aws_instance, COD_AWS_HEAD, "instanceState.name");
	const char *id = cod_aws_noted(account, &cod_aws_instance, COD_AWS_HEAD, NULL);
	if (cod_matches(state, "shutting-down|terminated"))
		return cod_fail(err, COD_ERROR_NO_PROCESS, "the head, %s, has been terminated; delete the cluster and launch it anew",
		                id);
	return !cod_after(state, "stop") || cod_aws_query(account, &cod_aws_ec2, "StartInstances", 0,
	                                                  json_pack("{s:[s]}", "InstanceId", id), NULL, err);
}

static bool try_stop(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	(void)context;
	json_auto_t *instances = NULL;
	if (!cod_aws_describe(account, &cod_aws_instance, NULL, &instances, err))
		return false;
	bool busy = false;
	cod_json_each (instance, instances) {
		const char *state = cod_json_text_at(instance, "instanceState.name");
		busy |= !cod_matches(state, "stopped|shutting-down");
		if (cod_equal(cod_aws_tag(instance, COD_AWS_TAG_PART), COD_AWS_HEAD) && cod_equal(state, "running") &&
		    !cod_aws_query(account, &cod_aws_ec2, "StopInstances", 0,
		                   json_pack("{s:[s]}", "InstanceId", cod_json_text(instance, "instanceId")), NULL,
		                   err))
			return false;
	}
	*ret_done = !busy;
	return true;
}

bool cod_aws_stop_head(struct cod_account *account, struct cod_error *err)
{
	return cod_api_await(account, "the machines to stop", STOP_TIMEOUT_MS, try_stop, NULL, err);
}

bool cod_aws_list_machines(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	json_auto_t *instances = NULL;
	if (!cod_aws_describe(account, &cod_aws_instance, NULL, &instances, err))
		return false;
	cod_json_each (instance, instances) {
		const char *state = cod_json_text_at(instance, "instanceState.name"),
			   *group = cod_aws_tag(instance, COD_TAG_GROUP);
		if (cod_equal(state, "shutting-down"))
			continue;
		json_array_append_new(machines, json_pack("{s:s, s:s, s:b, s:s, s:s}", "instance",
		                                          cod_json_text(instance, "instanceId"), "address",
		                                          cod_json_text(instance, "privateIpAddress"), "running",
		                                          cod_matches(state, "pending|running"), "type",
		                                          cod_json_text(instance, "instanceType"),
		                                          *group ? "group" : "public_address",
		                                          *group ? group : cod_json_text(instance, "ipAddress")));
	}
	return true;
}

bool cod_aws_console(struct cod_account *account, const json_t *machine, char **ret_text, struct cod_error *err)
{
	json_auto_t *reply = NULL;
	struct cod_bytes text = { 0 };
	/* Only Nitro machines have the latest output; the others refuse, and have what was saved at boot. */
	for (int latest = 1;
	     !cod_aws_query(account, &cod_aws_ec2, "GetConsoleOutput", 0,
	                    json_pack("{s:s, s:b}", "InstanceId", cod_json_text(machine, "instance"), "Latest", latest),
	                    &reply, err);
	     latest--)
		if (!latest || err->kind != COD_ERROR_INVALID)
			return false;
	if (*cod_json_text(reply, "output") && !cod_unbase64(cod_json_text(reply, "output"), &text, err))
		return false;
	*ret_text = text.data ?: cod_copy("");
	return true;
}
