#include "providers/aws/homes.h"

#include "common/clock.h"
#include "providers/aws/network.h"
#include "providers/cloud/homes.h"

#define ATTACH_TIMEOUT_MS (10 * COD_MINUTE)
#define DEVICE "/dev/sdf"
/* Nitro machines ignore that name, and give the volume's id without its hyphen as the disk's serial number. */
#define ON_NITRO "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol"
#define ON_XEN "/dev/xvdf"

static json_t *home_of(const json_t *volume)
{
	const char *id = cod_json_text(volume, "volumeId");
	return json_pack("{s:s, s:s, s:s, s:I, s:s, s:[s+, s]}", "id", id, "name", cod_aws_tag(volume, COD_TAG_HOME),
	                 "owner", cod_aws_tag(volume, COD_TAG_OWNER), "size_gb",
	                 (json_int_t)cod_aws_number(volume, "size"), "zone", cod_json_text(volume, "availabilityZone"),
	                 "devices", ON_NITRO, cod_after(id, "vol-") ?: id, ON_XEN);
}

static bool describe(struct cod_account *account, const char *filter, const char *value, json_t **ret,
                     struct cod_error *err)
{
	return cod_aws_list(account, &cod_aws_ec2, "DescribeVolumes", "volumeSet",
	                    json_pack("{s:[o]}", "Filter", cod_aws_filter(filter, value)), ret, err);
}

bool cod_aws_list_homes(struct cod_account *account, json_t *homes, struct cod_error *err)
{
	json_auto_t *volumes = NULL;
	if (!describe(account, "tag-key", COD_TAG_OWNER, &volumes, err))
		return false;
	cod_json_each (volume, volumes)
		if (!cod_matches(cod_json_text(volume, "status"), "deleting|deleted"))
			json_array_append_new(homes, home_of(volume));
	return true;
}

static json_t *tag_list(const struct cod_account *account)
{
	json_auto_t *tags = cod_home_tags(account);
	if (!json_object_get(tags, "Name"))
		json_object_set_new(tags, "Name", json_sprintf("%s-home", account->name));
	return cod_aws_tag_list(tags);
}

/* The interface knows it whoever made the subnet. */
static const char *head_zone(const struct cod_account *account)
{
	return cod_aws_noted(account, &cod_aws_interface, COD_AWS_HEAD, "availabilityZone");
}

bool cod_aws_create_home(struct cod_account *account, json_t **ret_home, struct cod_error *err)
{
	cod_autofree char *token = cod_account_resource_name(account, "home");
	json_auto_t *volume = NULL;
	if (!cod_aws_query(account, &cod_aws_ec2, "CreateVolume", 0,
	                   json_pack("{s:s, s:s, s:O, s:s, s:b, s:[{s:s, s:o}]}", "ClientToken", token,
	                             "AvailabilityZone", head_zone(account), "Size",
	                             json_object_get(account->settings, "home-size"), "VolumeType", "gp3", "Encrypted",
	                             true, "TagSpecification", "ResourceType", "volume", "Tag", tag_list(account)),
	                   &volume, err))
		return false;
	if (!*cod_json_text(volume, "volumeId"))
		return cod_api_fail(account, COD_ERROR_TRANSIENT, "CreateVolume", "the answer has no id", err);
	*ret_home = home_of(volume);
	return true;
}

bool cod_aws_claim_home(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	if (!cod_equal(cod_json_text(home, "zone"), head_zone(account)))
		return cod_fail(
			err, COD_ERROR_INVALID,
			"the home of %s is in zone %s, but the subnet is in %s; give a --subnet in the home's zone",
			cod_json_text(home, "name"), cod_json_text(home, "zone"), head_zone(account));
	return cod_aws_query(
		account, &cod_aws_ec2, "CreateTags", 0,
		json_pack("{s:[s], s:o}", "ResourceId", cod_json_text(home, "id"), "Tag", tag_list(account)), NULL,
		err);
}

bool cod_aws_delete_home(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	return cod_aws_query(account, &cod_aws_ec2, "DeleteVolume", COD_AWS_FAILS_BUSY | COD_AWS_MAY_BE_GONE,
	                     json_pack("{s:s}", "VolumeId", cod_json_text(home, "id")), NULL, err);
}

/* "Busy" is a volume or a head that is not ready, or an attachment that the list does not show yet. */
static bool try_attaching(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	(void)context;
	const char *id = cod_json_text_at(account->facts, "home.id");
	const char *head = cod_aws_noted(account, &cod_aws_instance, COD_AWS_HEAD, NULL);
	json_auto_t *volumes = NULL;
	if (!describe(account, "volume-id", id, &volumes, err))
		return false;
	const char *holder = cod_json_text_at(volumes, "0.attachmentSet.0.instanceId");
	*ret_done = cod_equal(cod_json_text_at(volumes, "0.attachmentSet.0.status"), "attached");
	if (*ret_done && !cod_equal(holder, head))
		return cod_fail(err, COD_ERROR_INVALID, "the volume for /home, %s, is attached to %s; detach it there first", id,
		                holder);
	if (cod_equal(cod_json_text_at(volumes, "0.status"), "error"))
		return cod_fail(err, COD_ERROR_FAILED, "AWS says that the volume for /home, %s, has failed; see the EC2 console",
		                id);
	if (!cod_equal(cod_json_text_at(volumes, "0.status"), "available"))
		return true;
	return cod_aws_query(account, &cod_aws_ec2, "AttachVolume", COD_AWS_AWAITS_SIGHT | COD_AWS_FAILS_BUSY,
	                     json_pack("{s:s, s:s, s:s}", "VolumeId", id, "InstanceId", head, "Device", DEVICE), NULL,
	                     err) ||
	       err->kind == COD_ERROR_BUSY;
}

/* A volume that is attached after an instance's launch outlives the instance. */
bool cod_aws_attach_home(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	return cod_api_await(account, "the head to get the volume for /home", ATTACH_TIMEOUT_MS, try_attaching, NULL,
	                     err);
}
