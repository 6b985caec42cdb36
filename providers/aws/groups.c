#include "providers/aws/groups.h"

#include "cluster/options.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "providers/aws/machines.h"
#include "providers/aws/network.h"
#include "providers/aws/templates.h"

#define GROW_TIMEOUT_MS (15 * COD_MINUTE)
#define REMOVE_TIMEOUT_MS (20 * COD_MINUTE)
#define SIGHT_TIMEOUT_MS (5 * COD_MINUTE)
#define TERMINATE_ATTEMPTS 4
#define TERMINATIONS_PER_CALL 100
#define RECENT_ACTIVITIES 100
#define STALE_LOOKS 5 /* for so long, a group may show the size that it had before */

static const char *placement_part(const struct cod_account *account, const json_t *group)
{
	return cod_account_places_group(account, group) ? cod_json_text(group, "name") : COD_AWS_CLUSTER;
}

bool cod_aws_find_placement(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	return cod_aws_find(account, &cod_aws_placement, placement_part(account, group), ret_found, err);
}

bool cod_aws_create_placement(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	cod_autofree char *name = cod_account_resource_name(account, json_string_value(json_object_get(group, "name")));
	return cod_aws_create(account, &cod_aws_placement, placement_part(account, group),
	                      json_pack("{s:s, s:s}", "GroupName", name, "Strategy", "cluster"), err);
}

bool cod_aws_remove_placement(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	return cod_aws_remove(account, &cod_aws_placement, NULL, ret_found, err);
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
	cod_autofree char *name = cod_aws_group_name(account, group);
	json_auto_t *found = NULL;
	if (!describe(account, name, &found, err))
		return false;
	*ret_found = found;
	return true;
}

/* The parameters that name @group and say what it launches. */
static json_t *launch_parameters(const struct cod_account *account, const json_t *group)
{
	cod_autofree char *name = cod_aws_group_name(account, group);
	json_t *template = json_pack("{s:s, s:s}", "LaunchTemplateName", name, "Version", "$Latest");
	if (!cod_aws_mixes_types(account))
		return json_pack("{s:s, s:o}", "AutoScalingGroupName", name, "LaunchTemplate", template);
	json_auto_t *types = cod_account_types(account, group);
	json_t *overrides = json_array();
	cod_json_each (type, types)
		if (!cod_json_find(overrides, "InstanceType", json_string_value(type)))
			json_array_append_new(overrides, json_pack("{s:O}", "InstanceType", type));
	json_t *distribution = json_pack("{s:s, s:s, s:i}", "OnDemandAllocationStrategy", "prioritized",
	                                 "SpotAllocationStrategy", "capacity-optimized-prioritized",
	                                 "OnDemandPercentageAboveBaseCapacity", cod_json_flag(group, "spot") ? 0 : 100);
	return json_pack("{s:s, s:{s:{s:o, s:o}, s:o}}", "AutoScalingGroupName", name, "MixedInstancesPolicy",
	                 "LaunchTemplate", "LaunchTemplateSpecification", template, "Overrides", overrides,
	                 "InstancesDistribution", distribution);
}

/* It is in these calls that AWS checks the template's instance profile. Takes over @parameters. */
static bool configure(struct cod_account *account, const json_t *group, const char *action, unsigned manner,
                      json_t *parameters, struct cod_error *err)
{
	if (cod_aws_query(account, &cod_aws_scaling, action, manner, parameters, NULL, err))
		return true;
	return json_object_get(group, "identity") &&
	       (err->kind == COD_ERROR_PERMISSION || err->kind == COD_ERROR_INVALID) &&
	       cod_fail_within(err,
	                       "group %s: its identity must be an instance profile, with iam:PassRole for its role",
	                       cod_json_text(group, "name"));
}

/*
 * In one zone a group never rebalances. It ends the newest first since a machine may arrive just as a refused request
 * is taken back, and that one has no job yet.
 */
bool cod_aws_create_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	bool placed = cod_account_places_all(account) || cod_account_places_group(account, group);
	const char *placement = cod_aws_noted(account, &cod_aws_placement, placement_part(account, group), NULL);
	json_t *parameters = launch_parameters(account, group), *tags = cod_aws_tags(account, "node", group);
	cod_json_each (tag, tags)
		json_object_set_new(tag, "PropagateAtLaunch", json_true());
	json_object_update_new(parameters,
	                       json_pack("{s:i, s:i, s:i, s:s, s:[s], s:s*, s:o}", "MinSize", 0, "MaxSize",
	                                 COD_NODES_MAX, "DesiredCapacity", 0, "VPCZoneIdentifier",
	                                 cod_aws_subnet_id(account), "TerminationPolicies", "NewestInstance",
	                                 "PlacementGroup", placed ? placement : NULL, "Tags", tags));
	return configure(account, group, "CreateAutoScalingGroup", COD_AWS_AWAITS_SIGHT, parameters, err);
}

/* Even a group that mixes no types is updated: it did, if the head had rights before. */
bool cod_aws_update_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	return cod_aws_renew_template(account, group, err) &&
	       configure(account, group, "UpdateAutoScalingGroup", 0, launch_parameters(account, group), err);
}

static bool delete_group(struct cod_account *account, const char *name, struct cod_error *err)
{
	return cod_aws_query(account, &cod_aws_scaling, "DeleteAutoScalingGroup", COD_AWS_FAILS_BUSY,
	                     json_pack("{s:s, s:b}", "AutoScalingGroupName", name, "ForceDelete", true), NULL, err);
}

bool cod_aws_remove_group(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	json_auto_t *groups = NULL;
	if (!cod_aws_describe_groups(account, &groups, err))
		return false;
	*ret_found = json_array_size(groups) > 0;
	cod_json_each (group, groups) /* it has a status only while it is being deleted */
		if (!*cod_json_text(group, "Status") &&
		    !delete_group(account, cod_json_text(group, "AutoScalingGroupName"), err))
			return false;
	return true;
}

/* Each part is deleted by its name, since a list may not show it yet. */
static bool try_retiring(struct cod_account *account, void *group, bool *ret_done, struct cod_error *err)
{
	cod_autofree char *name = cod_aws_group_name(account, group);
	json_auto_t *found = NULL;
	*ret_done = false;
	if (!describe(account, name, &found, err))
		return false;
	if (*cod_json_text(found, "Status") || delete_group(account, name, err))
		return true;
	unsigned manner = COD_AWS_FAILS_BUSY | COD_AWS_MAY_BE_GONE;
	*ret_done = err->kind == COD_ERROR_NOT_FOUND &&
	            cod_aws_query(account, &cod_aws_ec2, "DeleteLaunchTemplate", manner,
	                          json_pack("{s:s}", "LaunchTemplateName", name), NULL, err) &&
	            (!cod_account_places_group(account, group) ||
	             cod_aws_query(account, &cod_aws_ec2, "DeletePlacementGroup", manner,
	                           json_pack("{s:s}", "GroupName", name), NULL, err));
	return *ret_done || err->kind == COD_ERROR_BUSY;
}

bool cod_aws_retire_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	return cod_api_await(account, "the removal of the group", REMOVE_TIMEOUT_MS, try_retiring, (void *)group, err);
}

static bool set_size(struct cod_account *account, const char *name, int64_t size, struct cod_error *err)
{
	return cod_aws_query(account, &cod_aws_scaling, "SetDesiredCapacity", 0,
	                     json_pack("{s:s, s:I}", "AutoScalingGroupName", name, "DesiredCapacity", (json_int_t)size),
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

/* The newest come first, and six weeks of them are kept. */
static bool list_activities(struct cod_account *account, const char *name, json_t **ret, struct cod_error *err)
{
	return cod_aws_list_first(
		account, &cod_aws_scaling, "DescribeScalingActivities", "Activities", RECENT_ACTIVITIES,
		json_pack("{s:s, s:i}", "AutoScalingGroupName", name, "MaxRecords", RECENT_ACTIVITIES), ret, err);
}

struct growth {
	const char *name;
	int64_t size;
	json_t *group;   /* as last seen */
	json_t *earlier; /* activities from before this request */
	char *refusal;
	int looks;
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
	/* What someone has taken off the group meanwhile will never come. */
	if (done && ++growth->looks > STALE_LOOKS)
		growth->size = cod_min(growth->size, cod_aws_number(growth->group, "DesiredCapacity"));
	json_auto_t *members = members_of(growth->group);
	/* Whoever asks next must find them all in EC2's list, which lags. */
	cod_json_each (member, members)
		done &= cod_json_find(machines, "instance", json_string_value(member)) != NULL;
	*ret_done = done && (growth->refusal || (int64_t)json_array_size(members) >= growth->size);
	return true;
}

/* An activity has words, but no code. */
static enum cod_error_kind fault_of(const char *words)
{
	if (strcasestr(words, "limit") || strcasestr(words, "quota") || strcasestr(words, "count exceeded"))
		return COD_ERROR_QUOTA;
	if (strcasestr(words, "capacity") || strcasestr(words, "not supported in your requested Availability Zone"))
		return COD_ERROR_CAPACITY;
	return strcasestr(words, "not authorized") ? COD_ERROR_PERMISSION : COD_ERROR_INVALID;
}

bool cod_aws_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                  struct cod_error *err)
{
	cod_autofree char *name = cod_aws_group_name(account, group);
	cod_cleanup(growth_free) struct growth growth = { .name = name, .size = size };
	if (!cod_api_await(account, "the group", SIGHT_TIMEOUT_MS, check_shown, &growth, err))
		return false;
	json_auto_t *before = members_of(growth.group);
	int64_t asked = cod_aws_number(growth.group, "DesiredCapacity");
	if (asked >= size && (int64_t)json_array_size(before) >= size)
		return true;
	/* A group that mixes types tries them all by itself, so there a further type is just a further attempt. */
	if ((!cod_aws_mixes_types(account) && !cod_aws_set_type(account, name, type, err)) ||
	    !list_activities(account, name, &growth.earlier, err) ||
	    (asked < size && !set_size(account, name, size, err)))
		return false;
	bool answered = cod_api_await(account, "AWS to grant the nodes", GROW_TIMEOUT_MS, check_granted, &growth, err);
	if (!answered && (err->kind != COD_ERROR_TIMEOUT || !growth.group))
		return false;
	json_auto_t *after = members_of(growth.group);
	int64_t granted = (int64_t)json_array_size(after);
	if (granted >= growth.size)
		return true;
	/* Left alone, the group would keep trying, and some day put them on the bill. */
	return set_size(account, name, granted, err) && answered &&
	       cod_api_fail(account, fault_of(growth.refusal), "launch the nodes", growth.refusal, err);
}

static bool terminate(struct cod_account *account, const json_t *group, json_t *ids, struct cod_error *err)
{
	bool alone = json_array_size(ids) == 1;
	json_t *parameters = alone ? json_pack("{s:O}", "InstanceId", json_array_get(ids, 0))
	                           : json_pack("{s:s, s:O}", "AutoScalingGroupName",
	                                       cod_json_text(group, "AutoScalingGroupName"), "InstanceIds", ids);
	json_object_set_new(parameters, "ShouldDecrementDesiredCapacity", json_true());
	return cod_aws_query(account, &cod_aws_scaling, "TerminateInstanceInAutoScalingGroup",
	                     COD_AWS_ONCE | (alone ? COD_AWS_MAY_BE_GONE : 0), parameters, NULL, err);
}

static bool terminate_members(struct cod_account *account, const json_t *machines, size_t per_call,
                              struct cod_error *err)
{
	json_auto_t *groups = NULL;
	if (!cod_aws_describe_groups(account, &groups, err))
		return false;
	cod_json_each (group, groups) {
		json_auto_t *members = members_of(group), *batch = json_array();
		cod_json_each (member, members) {
			if (cod_json_find(machines, "instance", json_string_value(member)))
				json_array_append(batch, member);
			bool is_last = member_index + 1 == json_array_size(members);
			if (json_array_size(batch) < (is_last ? 1 : per_call))
				continue;
			if (!terminate(account, group, batch, err))
				return false;
			json_array_clear(batch);
		}
	}
	return true;
}

/* A blind repeat could lower a group's size twice, so after a lost reply the groups are read again. */
bool cod_aws_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	size_t per_call = TERMINATIONS_PER_CALL;
	for (int attempt = 1; !terminate_members(account, machines, per_call, err); attempt++) {
		/* One machine that has just gone spoils a batch, and the form for several is newer than the call. */
		if (per_call > 1 && (err->kind == COD_ERROR_NOT_FOUND || err->kind == COD_ERROR_INVALID))
			per_call = 1;
		else if (err->kind != COD_ERROR_TRANSIENT || attempt >= TERMINATE_ATTEMPTS)
			return false;
		if (!cod_sleep(account->poll_ms) && !cod_check_interrupt(err))
			return false;
	}
	return true;
}

/* The groups shed their machines by themselves, so the head need not live to see it. */
bool cod_aws_stop(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *groups = NULL;
	if (!cod_aws_describe_groups(account, &groups, err))
		return false;
	cod_json_each (group, groups)
		if (!*cod_json_text(group, "Status") &&
		    !set_size(account, cod_json_text(group, "AutoScalingGroupName"), 0, err))
			return false;
	return cod_aws_stop_head(account, err);
}
