/*
 * IAM cannot be searched by tag, and many users may not call it at all. So the head's security group is tagged before
 * a role is made, and goes only after the role: the cluster can be found while a role is left, and one that never had
 * a role makes no call to IAM.
 */
#include "providers/aws/identity.h"

#include "cluster/spec.h"
#include "providers/aws/network.h"

#define TAG_ROLE "cod-role"
#define TAG_MAY_STOP "cod-may-stop"
#define POLICY_NAME "resize"
#define POLICY_VERSION "2012-10-17"

/* Of both the role and its profile. It has the cluster's id in it, so it is no other cluster's. */
static char *identity_name(const struct cod_account *account)
{
	return cod_account_resource_name(account, COD_AWS_HEAD);
}

static json_t *document(json_t *statements)
{
	json_auto_t *policy = json_pack("{s:s, s:o}", "Version", POLICY_VERSION, "Statement", statements);
	cod_autofree char *text = cod_json_dump(policy);
	return json_string(text);
}

static json_t *trust(const struct cod_account *account)
{
	bool china = cod_after(cod_account_setting(account, "region"), "cn-");
	return document(json_pack("[{s:s, s:s, s:{s:s}}]", "Effect", "Allow", "Action", "sts:AssumeRole", "Principal",
	                          "Service", china ? "ec2.amazonaws.com.cn" : "ec2.amazonaws.com"));
}

/* Takes over @actions. */
static json_t *allow_where(json_t *actions, const char *key, const char *value)
{
	return json_pack("{s:s, s:o, s:s, s:{s:{s:s}}}", "Effect", "Allow", "Action", actions, "Resource", "*",
	                 "Condition", "StringEquals", key, value);
}

static bool stops_itself(const struct cod_account *account)
{
	return json_object_get(account->settings, "stop-after");
}

static json_t *right_to_stop(const struct cod_account *account)
{
	json_t *statement =
		allow_where(json_pack("[s]", "ec2:StopInstances"), "ec2:ResourceTag/" COD_TAG_ID, account->id);
	cod_json_set_text(cod_json_at(statement, "Condition.StringEquals"), "ec2:ResourceTag/" COD_AWS_TAG_PART,
	                  COD_AWS_HEAD);
	return statement;
}

/*
 * AWS cannot confine a Describe call to some resources. Nothing here touches a launch template: whoever can add a
 * version to one can have its group start machines with any role.
 */
static json_t *rights(const struct cod_account *account)
{
	json_t *reads = json_pack("[s, s, s]", "ec2:DescribeInstances", "autoscaling:DescribeAutoScalingGroups",
	                          "autoscaling:DescribeScalingActivities");
	json_t *writes = json_pack("[s, s]", "autoscaling:SetDesiredCapacity",
	                           "autoscaling:TerminateInstanceInAutoScalingGroup");
	return document(json_pack("[o, o, o*]",
	                          allow_where(reads, "aws:RequestedRegion", cod_account_setting(account, "region")),
	                          allow_where(writes, "autoscaling:ResourceTag/" COD_TAG_ID, account->id),
	                          stops_itself(account) ? right_to_stop(account) : NULL));
}

static bool call(struct cod_account *account, const char *action, unsigned manner, json_t *parameters,
                 struct cod_error *err)
{
	return cod_aws_query(account, &cod_aws_iam, action, manner, parameters, NULL, err);
}

static bool find_role(struct cod_account *account, const char *name, bool *ret_found, struct cod_error *err)
{
	*ret_found = call(account, "GetRole", 0, json_pack("{s:s}", "RoleName", name), err);
	return *ret_found || err->kind == COD_ERROR_NOT_FOUND;
}

static bool leave_mark(struct cod_account *account, const char *key, const char *value, struct cod_error *err)
{
	return cod_aws_query(account, &cod_aws_ec2, "CreateTags", COD_AWS_AWAITS_SIGHT,
	                     json_pack("{s:[s], s:[{s:s, s:s}]}", "ResourceId",
	                               cod_aws_noted(account, &cod_aws_firewall, COD_AWS_HEAD, NULL), "Tag", "Key", key,
	                               "Value", value),
	                     NULL, err);
}

static bool put_policy(struct cod_account *account, const char *name, struct cod_error *err)
{
	return call(account, "PutRolePolicy", COD_AWS_AWAITS_SIGHT,
	            json_pack("{s:s, s:s, s:o}", "RoleName", name, "PolicyName", POLICY_NAME, "PolicyDocument",
	                      rights(account)),
	            err);
}

static bool make_role(struct cod_account *account, const char *name, json_t *tags, struct cod_error *err)
{
	return call(account, "CreateRole", COD_AWS_MAY_EXIST,
	            json_pack("{s:s, s:o, s:O}", "RoleName", name, "AssumeRolePolicyDocument", trust(account), "Tags",
	                      tags),
	            err) &&
	       put_policy(account, name, err);
}

static bool make_profile(struct cod_account *account, const char *name, json_t *tags, struct cod_error *err)
{
	if (!call(account, "CreateInstanceProfile", COD_AWS_MAY_EXIST,
	          json_pack("{s:s, s:O}", "InstanceProfileName", name, "Tags", tags), err))
		return false;
	/* A profile's limit is one role, so that is how a repeat is refused. */
	return call(account, "AddRoleToInstanceProfile", COD_AWS_AWAITS_SIGHT | COD_AWS_MAY_EXIST,
	            json_pack("{s:s, s:s}", "InstanceProfileName", name, "RoleName", name), err) ||
	       err->kind == COD_ERROR_QUOTA;
}

bool cod_aws_create_identity(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *name = identity_name(account);
	json_auto_t *plain = cod_account_tags(account, NULL), *tags = cod_aws_tag_list(plain);
	/* The look comes first so that a user with no rights in IAM leaves no mark, which they could not clean up. */
	bool found;
	if (find_role(account, name, &found, err) && leave_mark(account, TAG_ROLE, name, err) &&
	    make_role(account, name, tags, err) && make_profile(account, name, tags, err))
		return true;
	return err->kind == COD_ERROR_PERMISSION &&
	       cod_fail_within(err, "cannot make the head's role; --head-identity takes an existing instance profile");
}

/* A further tag says what the policy has, so that a start needs no rights in IAM. */
bool cod_aws_find_rights(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	(void)err;
	const char *mark = cod_aws_tag(cod_aws_noted_whole(account, &cod_aws_firewall, COD_AWS_HEAD), TAG_MAY_STOP);
	*ret_found = cod_equal(mark, "yes") == stops_itself(account);
	return true;
}

/* In an order by which the tag never promises a right that the policy lacks. */
bool cod_aws_create_rights(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *name = identity_name(account);
	if (stops_itself(account))
		return put_policy(account, name, err) && leave_mark(account, TAG_MAY_STOP, "yes", err);
	return leave_mark(account, TAG_MAY_STOP, "no", err) && put_policy(account, name, err);
}

static bool remove_identity(struct cod_account *account, const char *name, struct cod_error *err)
{
	return call(account, "RemoveRoleFromInstanceProfile", COD_AWS_MAY_BE_GONE,
	            json_pack("{s:s, s:s}", "InstanceProfileName", name, "RoleName", name), err) &&
	       call(account, "DeleteInstanceProfile", COD_AWS_MAY_BE_GONE,
	            json_pack("{s:s}", "InstanceProfileName", name), err) &&
	       call(account, "DeleteRolePolicy", COD_AWS_MAY_BE_GONE,
	            json_pack("{s:s, s:s}", "RoleName", name, "PolicyName", POLICY_NAME), err) &&
	       call(account, "DeleteRole", COD_AWS_MAY_BE_GONE, json_pack("{s:s}", "RoleName", name), err);
}

bool cod_aws_release_identity(struct cod_account *account, const json_t *firewall, struct cod_error *err)
{
	cod_autofree char *name = identity_name(account);
	if (!cod_equal(cod_aws_tag(firewall, TAG_ROLE), name) || remove_identity(account, name, err))
		return true;
	/* Someone who may only read IAM was refused at CreateRole, and has nothing there to remove. */
	bool found;
	if (err->kind == COD_ERROR_PERMISSION && find_role(account, name, &found, &(struct cod_error){ 0 }) && !found)
		return true;
	return cod_fail_within(err, "the IAM role %s stays", name);
}

json_t *cod_aws_instance_profile(const char *profile)
{
	return json_pack("{s:s}", cod_after(profile, "arn:") ? "Arn" : "Name", profile);
}

json_t *cod_aws_head_profile(const struct cod_account *account)
{
	if (!cod_spec_empowers_head(account->settings))
		return NULL;
	cod_autofree char *own = identity_name(account);
	return cod_aws_instance_profile(cod_account_setting(account, "head-identity") ?: own);
}
