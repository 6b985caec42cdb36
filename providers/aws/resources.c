#include "providers/aws/resources.h"

const struct cod_aws_kind cod_aws_vpc = {
	.type = "vpc",
	.create = "CreateVpc",
	.created = "vpc",
	.describe = "DescribeVpcs",
	.set = "vpcSet",
	.id = "vpcId",
	.delete = "DeleteVpc",
	.parameter = "VpcId",
};
const struct cod_aws_kind cod_aws_subnet = {
	.type = "subnet",
	.create = "CreateSubnet",
	.created = "subnet",
	.describe = "DescribeSubnets",
	.set = "subnetSet",
	.id = "subnetId",
	.delete = "DeleteSubnet",
	.parameter = "SubnetId",
};
const struct cod_aws_kind cod_aws_gateway = {
	.type = "internet-gateway",
	.create = "CreateInternetGateway",
	.created = "internetGateway",
	.describe = "DescribeInternetGateways",
	.set = "internetGatewaySet",
	.id = "internetGatewayId",
	.delete = "DeleteInternetGateway",
	.parameter = "InternetGatewayId",
};
const struct cod_aws_kind cod_aws_firewall = {
	.type = "security-group",
	.create = "CreateSecurityGroup",
	.created = "",
	.describe = "DescribeSecurityGroups",
	.set = "securityGroupInfo",
	.id = "groupId",
	.delete = "DeleteSecurityGroup",
	.parameter = "GroupId",
	.repeatable = true,
};
const struct cod_aws_kind cod_aws_interface = {
	.type = "network-interface",
	.create = "CreateNetworkInterface",
	.created = "networkInterface",
	.describe = "DescribeNetworkInterfaces",
	.set = "networkInterfaceSet",
	.id = "networkInterfaceId",
	.delete = "DeleteNetworkInterface",
	.parameter = "NetworkInterfaceId",
	.repeatable = true,
};
const struct cod_aws_kind cod_aws_address = {
	.type = "elastic-ip",
	.create = "AllocateAddress",
	.created = "",
	.describe = "DescribeAddresses",
	.set = "addressesSet",
	.id = "allocationId",
	.delete = "ReleaseAddress",
	.parameter = "AllocationId",
};
const struct cod_aws_kind cod_aws_placement = {
	.type = "placement-group",
	.create = "CreatePlacementGroup",
	.created = "placementGroup",
	.describe = "DescribePlacementGroups",
	.set = "placementGroupSet",
	.id = "groupName",
	.delete = "DeletePlacementGroup",
	.parameter = "GroupName",
	.repeatable = true,
};
const struct cod_aws_kind cod_aws_template = {
	.type = "launch-template",
	.create = "CreateLaunchTemplate",
	.created = "launchTemplate",
	.describe = "DescribeLaunchTemplates",
	.set = "launchTemplates",
	.id = "launchTemplateId",
	.delete = "DeleteLaunchTemplate",
	.parameter = "LaunchTemplateId",
	.repeatable = true,
};
const struct cod_aws_kind cod_aws_instance = {
	.type = "instance",
	.create = "RunInstances",
	.created = "instancesSet.0",
	.describe = "DescribeInstances",
	.set = "reservationSet",
	.id = "instanceId",
	.delete = "TerminateInstances",
	.parameter = "InstanceId.1",
	.repeatable = true,
};

json_t *cod_aws_filter(const char *name, const char *value)
{
	return json_pack("{s:s, s:[s]}", "Name", name, "Value", value);
}

const char *cod_aws_tag(const json_t *resource, const char *key)
{
	const json_t *scaling_tag = cod_json_find(json_object_get(resource, "Tags"), "Key", key);
	return scaling_tag ? cod_json_text(scaling_tag, "Value")
	                   : cod_json_text(cod_json_find(json_object_get(resource, "tagSet"), "key", key), "value");
}

json_t *cod_aws_tag_list(json_t *tags)
{
	const char *key;
	json_t *value, *list = json_array();
	json_object_foreach (tags, key, value)
		json_array_append_new(list, json_pack("{s:s, s:O}", "Key", key, "Value", value));
	return list;
}

json_t *cod_aws_tags(const struct cod_account *account, const char *part, const json_t *group)
{
	json_auto_t *tags = cod_account_tags(account, group);
	cod_json_set_text(tags, COD_AWS_TAG_PART, part);
	if (!json_object_get(tags, "Name")) /* what the console shows */
		json_object_set_new(tags, "Name",
		                    json_sprintf("%s-%s", account->name, group ? cod_json_text(group, "name") : part));
	return cod_aws_tag_list(tags);
}

json_t *cod_aws_tag_specification(const struct cod_account *account, const char *type, const char *part,
                                  const json_t *group)
{
	return json_pack("{s:s, s:o}", "ResourceType", type, "Tag", cod_aws_tags(account, part, group));
}

bool cod_aws_describe(struct cod_account *account, const struct cod_aws_kind *kind, const char *part, json_t **ret,
                      struct cod_error *err)
{
	json_t *filters = json_pack("[o, o*]",
	                            account->id ? cod_aws_filter("tag:" COD_TAG_ID, account->id)
	                                        : cod_aws_filter("tag-key", COD_TAG_ID),
	                            part ? cod_aws_filter("tag:" COD_AWS_TAG_PART, part) : NULL);
	if (kind != &cod_aws_instance)
		return cod_aws_list(account, &cod_aws_ec2, kind->describe, kind->set,
		                    json_pack("{s:o}", "Filter", filters), ret, err);

	json_auto_t *reservations = NULL;
	json_array_append_new(filters, json_pack("{s:s, s:[s, s, s, s, s]}", "Name", "instance-state-name", "Value",
	                                         "pending", "running", "stopping", "stopped", "shutting-down"));
	if (!cod_aws_list(account, &cod_aws_ec2, kind->describe, kind->set,
	                  json_pack("{s:o, s:i}", "Filter", filters, "MaxResults", 1000), &reservations, err))
		return false;
	*ret = json_array();
	cod_json_each (reservation, reservations)
		json_array_extend(*ret, json_object_get(reservation, "instancesSet"));
	return true;
}

static void note(struct cod_account *account, const struct cod_aws_kind *kind, const char *part, json_t *resource)
{
	cod_autofree char *key = cod_format("%s/%s", kind->type, part);
	json_object_set(account->facts, key, resource);
}

const json_t *cod_aws_noted_whole(const struct cod_account *account, const struct cod_aws_kind *kind, const char *part)
{
	cod_autofree char *key = cod_format("%s/%s", kind->type, part);
	return json_object_get(account->facts, key);
}

const char *cod_aws_noted(const struct cod_account *account, const struct cod_aws_kind *kind, const char *part,
                          const char *path)
{
	return cod_json_text_at(cod_aws_noted_whole(account, kind, part), path ?: kind->id);
}

bool cod_aws_find(struct cod_account *account, const struct cod_aws_kind *kind, const char *part, bool *ret_found,
                  struct cod_error *err)
{
	json_auto_t *found = NULL;
	if (!cod_aws_describe(account, kind, part, &found, err))
		return false;
	*ret_found = json_array_size(found) > 0;
	note(account, kind, part, json_array_get(found, 0));
	return true;
}

bool cod_aws_create(struct cod_account *account, const struct cod_aws_kind *kind, const char *part, json_t *parameters,
                    struct cod_error *err)
{
	json_auto_t *reply = NULL;
	json_auto_t *specifications = json_incref(json_object_get(parameters, "TagSpecification")) ?: json_array();
	json_array_append_new(specifications, cod_aws_tag_specification(account, kind->type, part, NULL));
	json_object_set(parameters, "TagSpecification", specifications);
	if (!cod_aws_query(account, &cod_aws_ec2, kind->create,
	                   COD_AWS_AWAITS_SIGHT | (kind->repeatable ? 0 : COD_AWS_ONCE), parameters, &reply, err))
		return false;
	note(account, kind, part, cod_json_at(reply, kind->created));
	return *cod_aws_noted(account, kind, part, NULL) ||
	       cod_api_fail(account, COD_ERROR_TRANSIENT, kind->create, "the answer has no id", err);
}

bool cod_aws_remove(struct cod_account *account, const struct cod_aws_kind *kind,
                    bool (*release)(struct cod_account *account, const json_t *resource, struct cod_error *err),
                    bool *ret_found, struct cod_error *err)
{
	json_auto_t *found = NULL;
	if (!cod_aws_describe(account, kind, NULL, &found, err))
		return false;
	*ret_found = json_array_size(found) > 0;
	cod_json_each (resource, found) {
		if (cod_equal(cod_json_text_at(resource, "instanceState.name"), "shutting-down"))
			continue;
		if ((release && !release(account, resource, err)) ||
		    !cod_aws_query(account, &cod_aws_ec2, kind->delete, COD_AWS_FAILS_BUSY | COD_AWS_MAY_BE_GONE,
		                   json_pack("{s:s}", kind->parameter, cod_json_text(resource, kind->id)), NULL, err))
			return false;
	}
	return true;
}

bool cod_aws_describe_groups(struct cod_account *account, json_t **ret, struct cod_error *err)
{
	return cod_aws_list(account, &cod_aws_scaling, "DescribeAutoScalingGroups", "AutoScalingGroups",
	                    json_pack("{s:[{s:s, s:[s]}]}", "Filters", "Name",
	                              account->id ? "tag:" COD_TAG_ID : "tag-key", "Values", account->id ?: COD_TAG_ID),
	                    ret, err);
}

/* DescribeTags goes on listing what is deleted. The kinds left out here cannot outlast a network or a firewall. */
bool cod_aws_find_clusters(struct cod_account *account, json_t *clusters, struct cod_error *err)
{
	static const struct cod_aws_kind *const kinds[] = {
		&cod_aws_vpc,     &cod_aws_gateway,   &cod_aws_firewall,
		&cod_aws_address, &cod_aws_placement, &cod_aws_template,
	};
	json_auto_t *resources = NULL;
	if (!cod_aws_describe_groups(account, &resources, err))
		return false;
	for (size_t i = 0; i < COD_COUNT(kinds); i++) {
		json_auto_t *found = NULL;
		if (!cod_aws_describe(account, kinds[i], NULL, &found, err))
			return false;
		json_array_extend(resources, found);
	}
	cod_json_each (resource, resources)
		json_array_append_new(clusters, json_pack("{s:s, s:s}", "id", cod_aws_tag(resource, COD_TAG_ID), "name",
		                                          cod_aws_tag(resource, COD_TAG_CLUSTER)));
	return true;
}
