#include "providers/oci/identity.h"

#include "cluster/spec.h"
#include "common/progress.h"
#include "providers/oci/job_identity.h"
#include "providers/oci/resources.h"

#define GROUPS "dynamicGroups"
#define POLICIES "policies"
#define TAG_PLACE "cod-place" /* these things belong to the whole tenancy, and a cluster does not */
#define DENIALS_BEFORE_WARNING 3

/* Most tenancies put Oracle's own tags on every new instance, and a group's identity is a tag too. */
static json_t *tag_namespaces(const struct cod_account *account)
{
	json_t *names = json_pack("[s]", "Oracle-Tags");
	cod_json_each (group, cod_spec_groups(account->settings)) {
		json_auto_t *tags = NULL;
		if (!cod_group_autoscales(group) || !cod_oci_job_tags(group, &tags, &(struct cod_error){ 0 }) || !tags)
			continue;
		const char *name = json_object_iter_key(json_object_iter(tags));
		if (!cod_json_contains(names, name))
			json_array_append_new(names, json_string(name));
	}
	return names;
}

/*
 * No condition can name one pool or instance, or a free-form tag, so the compartment is the narrowest scope.
 * INSTANCE_READ and INSTANCE_CONFIGURATION_READ are left out, as they would show the user-data of other clusters there.
 */
static json_t *statements(const struct cod_account *account)
{
	static const struct {
		const char *permissions, *condition;
		bool autoscales;
	} grants[] = {
		{ "INSTANCE_POOL_INSPECT, INSTANCE_POOL_READ, INSTANCE_POOL_UPDATE, INSTANCE_POOL_INSTANCE_DETACH", "",
		  true },
		{ "INSTANCE_CONFIGURATION_INSPECT, INSTANCE_INSPECT, VNIC_ATTACHMENT_READ, VNIC_READ, "
		  "WORKREQUEST_INSPECT",
		  "", true },
		/* Why a pool did not grow is told only to those who could have created it. */
		{ "INSTANCE_POOL_CREATE, INSTANCE_CREATE, INSTANCE_IMAGE_READ, VNIC_CREATE, SUBNET_ATTACH",
		  " where request.operation = 'ListWorkRequestErrors'", true },
		/* A head that only stops its cluster. */
		{ "INSTANCE_POOL_INSPECT, INSTANCE_POOL_READ, INSTANCE_POOL_UPDATE, INSTANCE_INSPECT, "
		  "VNIC_ATTACHMENT_READ, VNIC_READ",
		  "", false },
	};
	const char *compartment = cod_account_setting(account, "oci-compartment");
	cod_autofree char *start = cod_format("Allow dynamic-group id %s to", cod_account_fact(account, GROUPS));
	cod_autofree char *scope = cod_equal(compartment, cod_account_setting(account, "oci-tenancy"))
	                                   ? cod_copy("tenancy")
	                                   : cod_format("compartment id %s", compartment);
	bool autoscales = cod_spec_autoscales(account->settings);
	json_t *all = json_array();
	for (size_t i = 0; i < COD_COUNT(grants); i++)
		if (grants[i].autoscales == autoscales)
			json_array_append_new(all, json_sprintf("%s {%s} in %s%s", start, grants[i].permissions, scope,
			                                        grants[i].condition));
	json_auto_t *spaces = autoscales ? tag_namespaces(account) : NULL;
	cod_json_each (space, spaces)
		json_array_append_new(
			all, json_sprintf("%s {TAG_NAMESPACE_USE} in tenancy where target.tag-namespace.name = '%s'",
		                          start, json_string_value(space)));
	/* The condition keeps it from the compartments below. */
	if (json_object_get(account->settings, "stop-after"))
		json_array_append_new(
			all, json_sprintf("%s {INSTANCE_POWER_ACTIONS} in %s where target.compartment.id = '%s'", start,
		                          scope, compartment));
	return all;
}

static char *matching_rule(const struct cod_account *account)
{
	return cod_format("instance.id = '%s'", cod_account_fact(account, "head"));
}

static char *place_of(const struct cod_account *account)
{
	return cod_format("%s %s", cod_account_setting(account, "region"),
	                  cod_account_setting(account, "oci-compartment"));
}

static bool learn_home_region(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *regions = NULL;
	if (*cod_account_fact(account, "home_region"))
		return true;
	if (!cod_account_log_in(account, err))
		return false;
	struct cod_oci_call call = { "find the home region", .service = COD_OCI_IDENTITY, .collection = "tenancies",
		                     .id = cod_account_setting(account, "oci-tenancy"),
		                     .rest = "/regionSubscriptions" };
	if (!cod_oci_pages(account, &call, &regions, err))
		return false;
	cod_json_each (region, regions) {
		const char *name = cod_json_text(region, "regionName");
		if (cod_json_flag(region, "isHomeRegion") && cod_matches(name, COD_OCI_REGION_PATTERN))
			cod_json_set_text(account->facts, "home_region", name);
	}
	return *cod_account_fact(account, "home_region") || cod_fail(err, COD_ERROR_MALFORMED, "OCI names no home region");
}

/* Those of the cluster or, for an account that has none, of any cluster in this region and compartment. */
static bool list(struct cod_account *account, const char *collection, json_t **ret, struct cod_error *err)
{
	if (!learn_home_region(account, err))
		return false;
	json_auto_t *all = NULL;
	cod_autofree char *what = cod_format("list %s", collection), *place = place_of(account);
	cod_autofree char *query = cod_format("?compartmentId=%s", cod_account_setting(account, "oci-tenancy"));
	struct cod_oci_call call = { what, .service = COD_OCI_HOME_IDENTITY, .collection = collection, .rest = query };
	if (!cod_oci_pages(account, &call, &all, err))
		return false;
	*ret = json_array();
	cod_json_each (resource, all) {
		const json_t *tags = json_object_get(resource, "freeformTags");
		if (!cod_oci_in_state(resource, "DELETED") &&
		    cod_equal(cod_json_text(tags, account->id ? COD_TAG_ID : TAG_PLACE), account->id ?: place))
			json_array_append(*ret, resource);
	}
	return true;
}

static bool fail_with_remedy(struct cod_error *err)
{
	if (err->kind == COD_ERROR_PERMISSION || err->kind == COD_ERROR_QUOTA || err->kind == COD_ERROR_EXISTS)
		cod_error_append(err,
		                 " With --head-identity, cod makes no dynamic group or policy, and the head uses one "
		                 "that an administrator has made.");
	return false;
}

bool cod_oci_check_identity_access(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	json_auto_t *groups = NULL, *policies = NULL;
	if (list(account, GROUPS, &groups, err) && list(account, POLICIES, &policies, err))
		return true;
	json_object_set_new(account->facts, "identity_was_refused", json_true());
	return fail_with_remedy(err);
}

/* One that is found gets @wanted, which this takes over, as its @field: a head that was made anew has another id. */
static bool find(struct cod_account *account, const char *collection, const char *field, json_t *wanted,
                 bool *ret_found, struct cod_error *err)
{
	json_auto_t *own = NULL, *body = json_pack("{s:o}", field, wanted);
	if (!list(account, collection, &own, err))
		return fail_with_remedy(err);
	const json_t *found = json_array_get(own, 0);
	if (!(*ret_found = found && !cod_oci_in_state(found, "DELETING")))
		return true;
	cod_json_set_text(account->facts, collection, cod_json_text(found, "id"));
	struct cod_oci_call call = { "update the head's rights", "PUT",       COD_OCI_HOME_IDENTITY, collection,
		                     cod_json_text(found, "id"), .json = body };
	return json_equal(json_object_get(found, field), wanted) || cod_oci_json(account, &call, NULL, err) ||
	       fail_with_remedy(err);
}

/* Takes over @value. */
static bool create(struct cod_account *account, const char *collection, const char *field, json_t *value,
                   struct cod_error *err)
{
	cod_autofree char *name = cod_account_resource_name(account, "head"), *place = place_of(account);
	json_t *tags = cod_account_tags(account, NULL);
	cod_json_set_text(tags, TAG_PLACE, place);
	json_auto_t *made = NULL;
	json_auto_t *body =
		json_pack("{s:s, s:s, s:s, s:o, s:o}", "compartmentId", cod_account_setting(account, "oci-tenancy"),
	                  "name", name, "description", "Lets the head of a Slurm cluster resize its instance pools",
	                  "freeformTags", tags, field, value);
	bool is_policy = cod_equal(collection, POLICIES);
	struct cod_oci_call call = {
		.what = is_policy ? "create the head's policy" : "create the head's dynamic group",
		.method = "POST",
		.service = COD_OCI_HOME_IDENTITY,
		.collection = collection,
		.json = body,
		.has_token = true,
		.awaits_sight = is_policy,
	};
	if (!cod_oci_json(account, &call, &made, err))
		return fail_with_remedy(err);
	cod_json_set_text(account->facts, collection, cod_json_text(made, "id"));
	return true;
}

bool cod_oci_find_dynamic_group(struct cod_account *account, const json_t *group, bool *ret_found,
                                struct cod_error *err)
{
	(void)group;
	cod_autofree char *rule = matching_rule(account);
	return find(account, GROUPS, "matchingRule", json_string(rule), ret_found, err);
}

bool cod_oci_create_dynamic_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *rule = matching_rule(account);
	return create(account, GROUPS, "matchingRule", json_string(rule), err);
}

bool cod_oci_find_policy(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	return find(account, POLICIES, "statements", statements(account), ret_found, err);
}

bool cod_oci_create_policy(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	return create(account, POLICIES, "statements", statements(account), err);
}

/* A user with no rights in IAM must be able to delete a cluster. What stays is free, and matches no machine. */
static void note_denial(struct cod_account *account)
{
	int64_t denials = cod_json_integer(account->facts, "identity_denials") + 1;
	cod_json_set_integer(account->facts, "identity_denials", denials);
	cod_autofree char *name = cod_account_resource_name(account, "head");
	if (denials == DENIALS_BEFORE_WARNING && cod_account_grants_head(account) &&
	    !cod_json_flag(account->facts, "identity_was_refused"))
		cod_note("Warning: you may not list OCI's dynamic groups and policies. If there are any named %s, ask "
		         "an "
		         "administrator to delete them.",
		         name);
}

bool cod_oci_remove_identity(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	/* The group goes last, since it is by that that a cluster with no record is found. */
	for (const char *const *collection = COD_ARGV(POLICIES, GROUPS); *collection && !*ret_found; collection++) {
		json_auto_t *own = NULL;
		if (!list(account, *collection, &own, err)) {
			if (err->kind == COD_ERROR_PERMISSION)
				note_denial(account);
			return err->kind == COD_ERROR_PERMISSION;
		}
		*ret_found = json_array_size(own) > 0;
		cod_json_each (resource, own) {
			cod_autofree char *what = cod_format("delete %s", cod_json_text(resource, "id"));
			struct cod_oci_call call = { what,
				                     "DELETE",
				                     COD_OCI_HOME_IDENTITY,
				                     *collection,
				                     cod_json_text(resource, "id"),
				                     .may_be_gone = true,
				                     .fails_busy = true };
			if (!cod_oci_in_state(resource, "DELETING") && !cod_oci_json(account, &call, NULL, err))
				return false;
		}
	}
	json_object_del(account->facts, "identity_denials");
	return true;
}

bool cod_oci_borrows_identity(const struct cod_account *account)
{
	return cod_spec_empowers_head(account->settings) && !cod_account_grants_head(account);
}

/* Nothing is attached to an instance, and the user may have no right to read the group, so there is no call to make. */
bool cod_oci_mention_rule(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	(void)err;
	cod_autofree char *rule = matching_rule(account);
	cod_note("The head has its rights once the dynamic group %s matches it, as this rule does: %s",
	         cod_account_setting(account, "head-identity"), rule);
	return true;
}

bool cod_oci_list_identities(struct cod_account *account, json_t *resources, struct cod_error *err)
{
	json_auto_t *groups = NULL;
	/* Nor does trouble in the home region keep anyone from the clusters in this one. */
	if (!list(account, GROUPS, &groups, err))
		return err->kind != COD_ERROR_INTERRUPTED;
	json_array_extend(resources, groups);
	return true;
}
