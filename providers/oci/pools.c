#include "providers/oci/pools.h"

#include "providers/oci/machines.h"
#include "providers/oci/resources.h"
#include "providers/oci/shapes.h"

#define POOLS "instancePools"
#define CONFIGURATIONS "instanceConfigurations"
#define GROWTH_MS_PER_NODE (30 * COD_SECOND)

static char *configuration_role(const json_t *group, const char *type)
{
	return cod_format("%s-%s", cod_json_text(group, "name"), type);
}

static char *pool_role(const char *group)
{
	return cod_format("%s-pool", group);
}

bool cod_oci_find_configuration(struct cod_account *account, const json_t *group, bool *ret_found,
                                struct cod_error *err)
{
	cod_autofree char *role = configuration_role(group, cod_account_type(account, group));
	return cod_oci_find(account, CONFIGURATIONS, role, ret_found, err);
}

static bool configure(struct cod_account *account, const json_t *group, const char *type, json_t *launch,
                      struct cod_error *err)
{
	cod_autofree char *role = configuration_role(group, type);
	cod_oci_set_shape(launch, type);
	json_object_set_new(launch, "freeformTags", cod_account_tags(account, group));
	return cod_oci_create(account, CONFIGURATIONS, role, group,
	                      json_pack("{s:s, s:{s:s, s:O}}", "source", "NONE", "instanceDetails", "instanceType",
	                                "compute", "launchDetails", launch),
	                      err);
}

bool cod_oci_create_configuration(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_auto_t *launch = NULL;
	return cod_oci_launch_details(account, group, &launch, err) &&
	       configure(account, group, cod_account_type(account, group), launch, err);
}

bool cod_oci_remove_configurations(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	return cod_oci_remove(account, CONFIGURATIONS, ret_found, err);
}

bool cod_oci_find_pool(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	cod_autofree char *role = pool_role(cod_json_text(group, "name"));
	return cod_oci_find(account, POOLS, role, ret_found, err);
}

static bool check_pool_listed(struct cod_account *account, void *role, bool *ret_done, struct cod_error *err)
{
	return cod_oci_find(account, POOLS, role, ret_done, err);
}

/* It waits for the pool to be listed, since that is how the next command finds it. */
bool cod_oci_create_pool(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	const char *domain;
	if (!cod_oci_domain(account, &domain, err))
		return false;
	cod_autofree char *role = pool_role(cod_json_text(group, "name"));
	cod_autofree char *configuration = configuration_role(group, cod_account_type(account, group));
	json_t *placement = json_pack("{s:s, s:{s:s}}", "availabilityDomain", domain, "primaryVnicSubnets", "subnetId",
	                              cod_account_fact(account, "nodes-subnet"));
	if (cod_json_flag(account->settings, "close-placement"))
		json_object_set_new(placement, "faultDomains", json_pack("[s]", "FAULT-DOMAIN-1"));
	return cod_oci_create(account, POOLS, role, group,
	                      json_pack("{s:s, s:i, s:[o]}", "instanceConfigurationId",
	                                cod_account_fact(account, configuration), "size", 0, "placementConfigurations",
	                                placement),
	                      err) &&
	       cod_api_await(account, "the instance pool to be listed", 2 * COD_MINUTE, check_pool_listed, role, err);
}

bool cod_oci_remove_pools(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	return cod_oci_remove(account, POOLS, ret_found, err);
}

static bool pool_of(struct cod_account *account, const char *group, const char **ret_id, struct cod_error *err)
{
	cod_autofree char *role = pool_role(group);
	bool found = *cod_account_fact(account, role);
	if (!found && !cod_oci_find(account, POOLS, role, &found, err))
		return false;
	*ret_id = cod_account_fact(account, role);
	return found ||
	       cod_fail(err, ENOENT, "OCI has no instance pool for group %s; 'cod start' makes it anew", group);
}

static bool await_rest(struct cod_account *account, const char *pool, struct cod_error *err)
{
	return cod_oci_await_state(account, POOLS, pool, "RUNNING", "the instance pool to finish scaling", err);
}

/* @configuration may be NULL. */
static bool resize(struct cod_account *account, const char *pool, int64_t size, const char *configuration,
                   struct cod_error *err)
{
	json_auto_t *body =
		json_pack("{s:I, s:s*}", "size", (json_int_t)size, "instanceConfigurationId", configuration);
	struct cod_oci_call call = {
		"resize the instance pool", "PUT", .collection = POOLS, .id = pool, .json = body, .has_token = true,
		.awaits_sight = true,
	};
	return cod_oci_json(account, &call, NULL, err);
}

static bool list_members(struct cod_account *account, const char *pool, json_t **ret, struct cod_error *err)
{
	cod_autofree char *id = cod_url_escape(pool), *collection = cod_format(POOLS "/%s/instances", id);
	json_auto_t *all = NULL;
	if (!cod_oci_list(account, collection, NULL, &all, err))
		return false;
	*ret = json_array();
	cod_json_each (member, all)
		if (strncasecmp(cod_json_text(member, "state"), "TERMINAT", strlen("TERMINAT")) != 0)
			json_array_append(*ret, member);
	return true;
}

/* A configuration cannot be edited, so another type takes a copy of the pool's present one. */
static bool configuration_for(struct cod_account *account, const json_t *group, const char *type, const json_t *pool,
                              const char **ret_id, struct cod_error *err)
{
	cod_autofree char *role = configuration_role(group, type);
	bool found = *cod_account_fact(account, role);
	if (!found && !cod_oci_find(account, CONFIGURATIONS, role, &found, err))
		return false;
	if (!found) {
		json_auto_t *present = NULL;
		if (!cod_oci_get(account, CONFIGURATIONS, cod_json_text(pool, "instanceConfigurationId"), &present,
		                 err))
			return false;
		json_t *launch = cod_json_at(present, "instanceDetails.launchDetails");
		if (!launch)
			return cod_fail(err, EBADMSG, "OCI gave an instance configuration with no launch details");
		if (!configure(account, group, type, launch, err))
			return false;
	}
	*ret_id = cod_account_fact(account, role);
	return true;
}

struct growth {
	const char *pool;
	int64_t size;
	json_t *earlier_work, *members;
};

/* A pool tells of launches that fail only in its work requests, and goes on trying. */
static bool check_growth(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct growth *growth = context;
	json_auto_t *members = NULL, *work = NULL;
	if (!list_members(account, growth->pool, &members, err))
		return false;
	/* One that is still being provisioned may yet be refused. */
	int64_t granted = 0;
	cod_json_each (member, members)
		granted += strcasecmp(cod_json_text(member, "state"), "PROVISIONING") != 0;
	json_array_clear(growth->members);
	json_array_extend(growth->members, members);
	if ((*ret_done = granted >= growth->size))
		return true;
	if (!cod_oci_list_work(account, growth->pool, &work, err))
		return false;
	cod_json_each (request, work) {
		const char *id = cod_json_text(request, "id");
		const json_t *earlier = cod_json_find(growth->earlier_work, "id", id);
		if (!cod_matches(cod_json_text(earlier, "status"), "SUCCEEDED|FAILED|CANCEL.*") &&
		    !cod_oci_check_work(account, id, "add nodes", err))
			return false;
	}
	return true;
}

static bool check_listed(struct cod_account *account, void *members, bool *ret_done, struct cod_error *err)
{
	json_auto_t *instances = NULL;
	if (!cod_oci_list_own(account, "instances", &instances, err))
		return false;
	*ret_done = true;
	cod_json_each (member, members)
		*ret_done &= cod_json_find(instances, "id", cod_json_text(member, "id")) != NULL;
	return true;
}

/* So that the next list of machines has them all. */
static bool await_listed(struct cod_account *account, json_t *members, struct cod_error *err)
{
	return cod_api_await(account, "the new nodes to be listed", 2 * COD_MINUTE, check_listed, members, err);
}

static bool give_up(struct cod_account *account, const char *pool, struct cod_error *err)
{
	json_auto_t *members = NULL;
	return list_members(account, pool, &members, err) &&
	       resize(account, pool, (int64_t)json_array_size(members), NULL, err) && await_rest(account, pool, err) &&
	       (await_listed(account, members, err) || err->code == ETIMEDOUT);
}

bool cod_oci_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                  struct cod_error *err)
{
	const char *id, *configuration;
	json_auto_t *pool = NULL, *earlier_work = NULL, *members = json_array();
	if (!pool_of(account, cod_json_text(group, "name"), &id, err) || !cod_oci_get(account, POOLS, id, &pool, err) ||
	    !cod_oci_list_work(account, id, &earlier_work, err))
		return false;
	if (cod_json_integer(pool, "size") < size &&
	    !(configuration_for(account, group, type, pool, &configuration, err) &&
	      resize(account, id, size, configuration, err)))
		return false;
	struct growth growth = { id, size, earlier_work, members };
	if (cod_api_await(account, "OCI to grant the nodes", COD_OCI_WAIT_MS + size * GROWTH_MS_PER_NODE, check_growth,
	                  &growth, err))
		return await_listed(account, members, err);
	struct cod_error failure;
	if (err->code != EINTR && !give_up(account, id, &failure))
		cod_error_append(err, " The pool may still be asking for them, since %s", failure.message);
	return false;
}

static bool remove_machine(struct cod_account *account, const json_t *machine, struct cod_error *err)
{
	const char *pool, *id = cod_json_text(machine, "instance");
	json_auto_t *members = NULL;
	/* A pool takes one change at a time. */
	if (!pool_of(account, cod_json_text(machine, "group"), &pool, err) || !await_rest(account, pool, err) ||
	    !list_members(account, pool, &members, err))
		return false;
	json_auto_t *body =
		json_pack("{s:s, s:b, s:b}", "instanceId", id, "isDecrementSize", true, "isAutoTerminate", true);
	struct cod_oci_call detach = {
		"remove a node", "POST",           .collection = POOLS, .id = pool, .rest = "/actions/detachInstance",
		.json = body,    .has_token = true
	};
	if (cod_json_find(members, "id", id))
		return cod_oci_json(account, &detach, NULL, err);
	/* Someone has detached it by hand, and left it running. */
	struct cod_oci_call terminate = {
		"remove a node",    "DELETE", .collection = "instances", .id = id, .rest = "?preserveBootVolume=false",
		.may_be_gone = true
	};
	return cod_oci_json(account, &terminate, NULL, err) || err->code == COD_FAULT_NOT_FOUND;
}

bool cod_oci_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	cod_json_each (machine, machines)
		if (!remove_machine(account, machine, err))
			return false;
	return true;
}

bool cod_oci_stop(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *pools = NULL;
	if (!cod_oci_list_own(account, POOLS, &pools, err))
		return false;
	cod_json_each (pool, pools)
		if (cod_json_integer(pool, "size") > 0 && !resize(account, cod_json_text(pool, "id"), 0, NULL, err))
			return false;
	if (!cod_oci_stop_head(account, err))
		return false;
	cod_json_each (pool, pools)
		if (!await_rest(account, cod_json_text(pool, "id"), err))
			return false;
	return true;
}
