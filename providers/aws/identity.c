/*
 * IAM cannot be searched by tag, and many users may not call it at all. So the head's security group is tagged before
 * a role is made, and goes only after the role: the cluster can be found while a role is left, and one that never had
 * a role makes no call to IAM.
 */
#include "providers/aws/identity.h"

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
	bool china = cod_after(account->location.region, "cn-");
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
	return account->spec->stop_after_s > 0;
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
	return document(json_pack("[o, o, o*]", allow_where(reads, "aws:RequestedRegion", account->location.region),
	                          allow_where(writes, "autoscaling:ResourceTag/" COD_TAG_ID, account->id),
	                          stops_itself(account) ? right_to_stop(account) : NULL));
}

static bool call(struct cod_account *account, const char *action, unsigned flags, json_t *parameters,
                 struct cod_error *err)
{
	return cod_aws_query(account, &cod_aws_iam, action, flags, parameters, NULL, err);
}

static bool find_role(struct cod_account *account, const char *name, bool *ret_found, struct cod_error *err)
{
	*ret_found = call(account, "GetRole", 0, json_pack("{s:s}", "RoleName", name), err);
	return *ret_found || err->kind == COD_ERROR_NOT_FOUND;
}

static bool tag_firewall(struct cod_account *account, const char *key, const char *value, struct cod_error *err)
{
	return cod_aws_query(account, &cod_aws_ec2, "CreateTags", COD_AWS_AWAITS_SIGHT,
	                     json_pack("{s:[s], s:[{s:s, s:s}]}", "ResourceId",
	                               cod_aws_state(account)->head_firewall_id, "Tag", "Key", key, "Value", value),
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
	if (!call(account, "CreateRole", COD_AWS_MAY_EXIST,
	          json_pack("{s:s, s:o, s:O}", "RoleName", name, "AssumeRolePolicyDocument", trust(account), "Tags",
	                    tags),
	          err))
		return false;

	return put_policy(account, name, err);
}

static bool make_profile(struct cod_account *account, const char *name, json_t *tags, struct cod_error *err)
{
	if (!call(account, "CreateInstanceProfile", COD_AWS_MAY_EXIST,
	          json_pack("{s:s, s:O}", "InstanceProfileName", name, "Tags", tags), err))
		return false;

	if (call(account, "AddRoleToInstanceProfile", COD_AWS_AWAITS_SIGHT | COD_AWS_MAY_EXIST,
	         json_pack("{s:s, s:s}", "InstanceProfileName", name, "RoleName", name), err))
		return true;

	/* A profile can hold only one role, so IAM refuses a repeat as a limit that is exceeded. */
	return err->kind == COD_ERROR_QUOTA;
}

static bool make_identity(struct cod_account *account, struct cod_error *err)
{
	/* IAM is asked first, so that a user with no rights there leaves no tag. With it they could not delete. */
	cod_autofree char *name = identity_name(account);
	bool found;
	if (!find_role(account, name, &found, err))
		return false;

	if (!tag_firewall(account, TAG_ROLE, name, err))
		return false;

	cod_autopairs struct cod_pairs tags = cod_account_tags(account, NULL);
	json_auto_t *tag_list = cod_aws_tag_list(&tags);
	if (!make_role(account, name, tag_list, err))
		return false;

	return make_profile(account, name, tag_list, err);
}

bool cod_aws_create_identity(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	if (make_identity(account, err))
		return true;

	if (err->kind == COD_ERROR_PERMISSION)
		cod_error_prefix(err,
		                 "cannot make the head's role; --head-identity takes an existing instance profile");
	return false;
}

/* A further tag says what the policy has, so that a start needs no rights in IAM. */
bool cod_aws_head_may_stop(const json_t *firewall)
{
	return cod_equal(cod_aws_tag(firewall, TAG_MAY_STOP), "yes");
}

bool cod_aws_find_rights(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                         struct cod_error *err)
{
	(void)group;
	(void)err;
	*ret_found = cod_aws_state(account)->head_may_stop == stops_itself(account);
	return true;
}

/* The tag is set after the right is given and before it is taken, so it never promises one that the policy lacks. */
bool cod_aws_create_rights(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	if (!stops_itself(account) && !tag_firewall(account, TAG_MAY_STOP, "no", err))
		return false;

	cod_autofree char *name = identity_name(account);
	if (!put_policy(account, name, err))
		return false;

	return !stops_itself(account) || tag_firewall(account, TAG_MAY_STOP, "yes", err);
}

static bool remove_identity(struct cod_account *account, const char *name, struct cod_error *err)
{
	if (!call(account, "RemoveRoleFromInstanceProfile", COD_AWS_MAY_BE_GONE,
	          json_pack("{s:s, s:s}", "InstanceProfileName", name, "RoleName", name), err))
		return false;

	if (!call(account, "DeleteInstanceProfile", COD_AWS_MAY_BE_GONE,
	          json_pack("{s:s}", "InstanceProfileName", name), err))
		return false;

	if (!call(account, "DeleteRolePolicy", COD_AWS_MAY_BE_GONE,
	          json_pack("{s:s, s:s}", "RoleName", name, "PolicyName", POLICY_NAME), err))
		return false;

	return call(account, "DeleteRole", COD_AWS_MAY_BE_GONE, json_pack("{s:s}", "RoleName", name), err);
}

static bool role_is_absent(struct cod_account *account, const char *name)
{
	struct cod_error ignored;
	bool found;
	if (!find_role(account, name, &found, &ignored))
		return false;
	return !found;
}

bool cod_aws_release_identity(struct cod_account *account, const json_t *firewall, struct cod_error *err)
{
	cod_autofree char *name = identity_name(account);
	if (!cod_equal(cod_aws_tag(firewall, TAG_ROLE), name))
		return true;

	if (remove_identity(account, name, err))
		return true;

	/* Someone who may only read IAM was refused at CreateRole, and has nothing there to remove. */
	if (err->kind == COD_ERROR_PERMISSION && role_is_absent(account, name))
		return true;

	return cod_fail_within(err, "the IAM role %s stays", name);
}

json_t *cod_aws_instance_profile(const char *profile)
{
	return json_pack("{s:s}", cod_after(profile, "arn:") ? "Arn" : "Name", profile);
}

json_t *cod_aws_head_profile(const struct cod_account *account)
{
	if (!cod_spec_empowers_head(account->spec))
		return NULL;

	cod_autofree char *own = identity_name(account);
	return cod_aws_instance_profile(account->spec->head_identity ?: own);
}
