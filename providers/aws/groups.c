#include "providers/aws/groups.h"

#include "cluster/options.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "providers/aws/machines.h"
#include "providers/aws/network.h"

#define GROW_TIMEOUT_MS (15 * COD_MINUTE)
#define SIGHT_TIMEOUT_MS (5 * COD_MINUTE)
#define TERMINATE_ATTEMPTS 4

bool cod_aws_places_closely(const struct cod_account *account)
{
	return cod_json_flag(account->settings, "close-placement");
}

bool cod_aws_find_placement(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	return cod_aws_find(account, &cod_aws_placement, COD_AWS_CLUSTER, ret_found, err);
}

bool cod_aws_create_placement(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *name = cod_account_resource_name(account, NULL);
	return cod_aws_create(account, &cod_aws_placement, COD_AWS_CLUSTER,
	                      json_pack("{s:s, s:s}", "GroupName", name, "Strategy", "cluster"), err);
}

bool cod_aws_remove_placement(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	return cod_aws_remove(account, &cod_aws_placement, NULL, ret_found, err);
}

/* Of both the group and its template. */
static char *name_of(const struct cod_account *account, const json_t *group)
{
	return cod_account_resource_name(account, cod_json_text(group, "name"));
}

bool cod_aws_find_template(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	return cod_aws_find(account, &cod_aws_template, cod_json_text(group, "name"), ret_found, err);
}

bool cod_aws_create_template(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_t *data;
	if (!cod_aws_machine_parameters(account, group, &data, err))
		return false;
	json_object_set_new(data, "NetworkInterface",
	                    json_pack("[{s:i, s:[s], s:b, s:b}]", "DeviceIndex", 0, "SecurityGroupId",
	                              cod_aws_noted(account, &cod_aws_firewall, COD_AWS_CLUSTER, NULL),
	                              "AssociatePublicIpAddress", !cod_json_flag(account->settings, "no-outbound"),
	                              "DeleteOnTermination", true));
	if (cod_json_flag(group, "spot"))
		json_object_set_new(data, "InstanceMarketOptions", json_pack("{s:s}", "MarketType", "spot"));
	cod_autofree char *name = name_of(account, group);
	return cod_aws_create(account, &cod_aws_template, cod_json_text(group, "name"),
	                      json_pack("{s:s, s:o}", "LaunchTemplateName", name, "LaunchTemplateData", data), err);
}

bool cod_aws_remove_template(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	return cod_aws_remove(account, &cod_aws_template, NULL, ret_found, err);
}

/* *@ret is NULL if AWS does not show it. */
static bool describe(struct cod_account *account, const char *name, json_t **ret, struct cod_error *err)
{
	json_auto_t *groups = NULL;
	if (!cod_aws_describe_groups(account, &groups, err))
		return false;
	*ret = json_incref(cod_json_find(groups, "AutoScalingGroupName", name));
	return true;
}

bool cod_aws_find_group(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	cod_autofree char *name = name_of(account, group);
	json_auto_t *found = NULL;
	if (!describe(account, name, &found, err))
		return false;
	*ret_found = found;
	return true;
}

bool cod_aws_create_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	cod_autofree char *name = name_of(account, group);
	const char *placement = cod_aws_noted(account, &cod_aws_placement, COD_AWS_CLUSTER, NULL);
	json_t *tags = cod_aws_tags(account, "node", group);
	cod_json_each (tag, tags)
		json_object_set_new(tag, "PropagateAtLaunch", json_true());
	return cod_aws_query(account, &cod_aws_scaling, "CreateAutoScalingGroup", COD_AWS_AWAITS_SIGHT,
	                     json_pack("{s:s, s:i, s:i, s:i, s:s, s:{s:s, s:s}, s:s*, s:o}", "AutoScalingGroupName",
	                               name, "MinSize", 0, "MaxSize", COD_NODES_MAX, "DesiredCapacity", 0,
	                               "VPCZoneIdentifier", cod_aws_subnet_id(account), "LaunchTemplate",
	                               "LaunchTemplateName", name, "Version", "$Latest", "PlacementGroup",
	                               *placement ? placement : NULL, "Tags", tags),
	                     NULL, err);
}

bool cod_aws_remove_group(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	json_auto_t *groups = NULL;
	if (!cod_aws_describe_groups(account, &groups, err))
		return false;
	*ret_found = json_array_size(groups) > 0;
	cod_json_each (group, groups) /* it has a status only while it is being deleted */
		if (!*cod_json_text(group, "Status") &&
		    !cod_aws_query(account, &cod_aws_scaling, "DeleteAutoScalingGroup", COD_AWS_FAILS_BUSY,
		                   json_pack("{s:s, s:b}", "AutoScalingGroupName",
		                             cod_json_text(group, "AutoScalingGroupName"), "ForceDelete", true),
		                   NULL, err))
			return false;
	return true;
}

static bool set_size(struct cod_account *account, const char *name, int64_t size, struct cod_error *err)
{
	return cod_aws_query(account, &cod_aws_scaling, "SetDesiredCapacity", 0,
	                     json_pack("{s:s, s:I}", "AutoScalingGroupName", name, "DesiredCapacity", (json_int_t)size),
	                     NULL, err);
}

static bool set_type(struct cod_account *account, const char *name, const char *type, struct cod_error *err)
{
	json_auto_t *latest = NULL;
	if (!cod_aws_query(account, &cod_aws_ec2, "DescribeLaunchTemplateVersions", COD_AWS_AWAITS_SIGHT,
	                   json_pack("{s:s, s:[s]}", "LaunchTemplateName", name, "LaunchTemplateVersion", "$Latest"),
	                   &latest, err))
		return false;
	const json_t *version = cod_json_at(latest, "launchTemplateVersionSet.0");
	return cod_equal(cod_json_text_at(version, "launchTemplateData.instanceType"), type) ||
	       cod_aws_query(account, &cod_aws_ec2, "CreateLaunchTemplateVersion", 0,
	                     json_pack("{s:s, s:s, s:{s:s}}", "LaunchTemplateName", name, "SourceVersion",
	                               cod_json_text(version, "versionNumber"), "LaunchTemplateData", "InstanceType",
	                               type),
	                     NULL, err);
}

/* The ids of the instances that count towards @group's size. */
static json_t *members_of(const json_t *group)
{
	json_t *members = json_array();
	cod_json_each (instance, json_object_get(group, "Instances"))
		if (cod_matches(cod_json_text(instance, "LifecycleState"), "(Pending|InService).*"))
			json_array_append(members, json_object_get(instance, "InstanceId"));
	return members;
}

static bool list_activities(struct cod_account *account, const char *name, json_t **ret, struct cod_error *err)
{
	return cod_aws_list(account, &cod_aws_scaling, "DescribeScalingActivities", "Activities",
	                    json_pack("{s:s, s:i}", "AutoScalingGroupName", name, "MaxRecords", 100), ret, err);
}

struct growth {
	const char *name;
	int64_t size;
	json_t *group;   /* as last seen */
	json_t *earlier; /* activities from before this request */
	char *refusal;
};

static void growth_free(struct growth *growth)
{
	json_decref(growth->group);
	json_decref(growth->earlier);
	free(growth->refusal);
}

static bool check_shown(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct growth *growth = context;
	json_decref(cod_take(growth->group));
	if (!describe(account, growth->name, &growth->group, err))
		return false;
	*ret_done = growth->group;
	return true;
}

/* A group takes any size, and tells only in its activities that it cannot launch. */
static bool check_granted(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct growth *growth = context;
	json_auto_t *activities = NULL, *machines = json_array();
	if (!growth->refusal && !list_activities(account, growth->name, &activities, err))
		return false;
	cod_json_each (activity, activities)
		if (!growth->refusal && cod_equal(cod_json_text(activity, "StatusCode"), "Failed") &&
		    !cod_json_find(growth->earlier, "ActivityId", cod_json_text(activity, "ActivityId")))
			growth->refusal = cod_copy(cod_json_text(activity, "StatusMessage"));
	bool done;
	if (!check_shown(account, growth, &done, err) || !cod_aws_list_machines(account, machines, err))
		return false;
	json_auto_t *members = members_of(growth->group);
	/* Whoever asks next must find them all in EC2's list, which lags. */
	cod_json_each (member, members)
		done &= cod_json_find(machines, "instance", json_string_value(member)) != NULL;
	*ret_done = done && (growth->refusal || (int64_t)json_array_size(members) >= growth->size);
	return true;
}

/* An activity has words, but no code. */
static enum cod_fault fault_of(const char *words)
{
	if (strcasestr(words, "limit") || strcasestr(words, "quota") || strcasestr(words, "count exceeded"))
		return COD_FAULT_QUOTA;
	if (strcasestr(words, "capacity") || strcasestr(words, "not supported in your requested Availability Zone"))
		return COD_FAULT_CAPACITY;
	return strcasestr(words, "not authorized") ? COD_FAULT_PERMISSION : COD_FAULT_REFUSED;
}

bool cod_aws_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                  struct cod_error *err)
{
	cod_autofree char *name = name_of(account, group);
	cod_cleanup(growth_free) struct growth growth = { .name = name, .size = size };
	if (!cod_api_await(account, "the group", SIGHT_TIMEOUT_MS, check_shown, &growth, err))
		return false;
	json_auto_t *before = members_of(growth.group);
	int64_t asked = cod_aws_number(growth.group, "DesiredCapacity");
	if (asked >= size && (int64_t)json_array_size(before) >= size)
		return true;
	if (!set_type(account, name, type, err) || !list_activities(account, name, &growth.earlier, err) ||
	    (asked < size && !set_size(account, name, size, err)))
		return false;
	bool answered = cod_api_await(account, "AWS to grant the nodes", GROW_TIMEOUT_MS, check_granted, &growth, err);
	if (!answered && (err->code != ETIMEDOUT || !growth.group))
		return false;
	json_auto_t *after = members_of(growth.group);
	int64_t granted = (int64_t)json_array_size(after);
	if (granted >= size)
		return true;
	/* Left alone, the group would keep trying, and some day put them on the bill. */
	return set_size(account, name, granted, err) && answered &&
	       cod_api_fail(account, fault_of(growth.refusal), "launch the nodes", growth.refusal, err);
}

static bool terminate_members(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	json_auto_t *groups = NULL;
	if (!cod_aws_describe_groups(account, &groups, err))
		return false;
	cod_json_each (group, groups) {
		json_auto_t *members = members_of(group);
		cod_json_each (member, members)
			if (cod_json_find(machines, "instance", json_string_value(member)) &&
			    !cod_aws_query(account, &cod_aws_scaling, "TerminateInstanceInAutoScalingGroup",
			                   COD_AWS_ONCE | COD_AWS_MAY_BE_GONE,
			                   json_pack("{s:O, s:b}", "InstanceId", member,
			                             "ShouldDecrementDesiredCapacity", true),
			                   NULL, err))
				return false;
	}
	return true;
}

/* A blind repeat could lower a group's size twice, so after a lost reply the groups are read again. */
bool cod_aws_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	for (int attempt = 1; !terminate_members(account, machines, err); attempt++)
		if (err->code != COD_FAULT_TRANSIENT || attempt == TERMINATE_ATTEMPTS ||
		    (!cod_sleep(account->poll_ms) && !cod_keep_going(err)))
			return false;
	return true;
}

bool cod_aws_stop(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *groups = NULL;
	if (!cod_aws_describe_groups(account, &groups, err))
		return false;
	cod_json_each (group, groups)
		if (!set_size(account, cod_json_text(group, "AutoScalingGroupName"), 0, err))
			return false;
	return cod_aws_stop_head(account, err);
}
