#include "providers/oci/pools.h"

#include "providers/oci/configurations.h"
#include "providers/oci/machines.h"
#include "providers/oci/resources.h"
#include "providers/oci/shapes.h"

#define POOLS "instancePools"
#define RAISE_ATTEMPTS 5
#define CLEAN_LOOKS 3 /* lists lag behind what OCI has done */
#define GROWTH_MS_PER_NODE (30 * COD_SECOND)

static char *pool_role(const char *group)
{
	return cod_format("%s-pool", group);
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
	const char *domain, *configuration;
	if (!cod_oci_domain(account, &domain, err) ||
	    !cod_oci_configuration_for(account, group, cod_account_type(account, group), &configuration, err))
		return false;
	cod_autofree char *role = pool_role(cod_json_text(group, "name"));
	json_t *placement = json_pack("{s:s, s:{s:s}}", "availabilityDomain", domain, "primaryVnicSubnets", "subnetId",
	                              cod_account_fact(account, "nodes-subnet"));
	if (cod_account_places_all(account))
		json_object_set_new(placement, "faultDomains", json_pack("[s]", "FAULT-DOMAIN-1"));
	return cod_oci_create(account, POOLS, role, group,
	                      json_pack("{s:s, s:i, s:[o]}", "instanceConfigurationId", configuration, "size", 0,
	                                "placementConfigurations", placement),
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
	/* The head may outlive a pool, so it looks every time. */
	bool found = !account->on_head && *cod_account_fact(account, role);
	if (!found && !cod_oci_find(account, POOLS, role, &found, err))
		return false;
	*ret_id = cod_account_fact(account, role);
	return found ||
	       cod_fail(err, COD_ERROR_NOT_FOUND, "OCI has no instance pool for group %s; 'cod start' makes it anew", group);
}

static bool await_rest(struct cod_account *account, const char *pool, struct cod_error *err)
{
	return cod_oci_await_state(account, POOLS, pool, "RUNNING", "the instance pool to finish scaling", err);
}

/* Takes over @changes. @etag may be NULL. */
static bool update(struct cod_account *account, const char *pool, json_t *changes, const char *etag,
                   struct cod_error *err)
{
	json_auto_t *body = changes;
	struct cod_oci_call call = {
		.what = json_object_get(body, "size") ? "resize the instance pool" : "update the instance pool",
		.method = "PUT",
		.collection = POOLS,
		.id = pool,
		.json = body,
		.etag = etag,
		.has_token = true,
		.awaits_sight = true,
	};
	return cod_oci_json(account, &call, NULL, err);
}

static bool resize(struct cod_account *account, const char *pool, int64_t size, struct cod_error *err)
{
	return update(account, pool, json_pack("{s:I}", "size", (json_int_t)size), NULL, err);
}

/* Only if nobody has changed the pool meanwhile: a size below theirs would end its oldest machines, busy or not. */
static bool raise_size(struct cod_account *account, const json_t *group, const char *id, int64_t size, const char *type,
                       struct cod_error *err)
{
	struct cod_oci_call call = { "read the instance pool", .collection = POOLS, .id = id, .awaits_sight = true };
	for (int attempt = 1;; attempt++) {
		cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
		json_auto_t *pool = NULL;
		const char *configuration;
		if (!cod_oci_send(account, &call, &reply, err) ||
		    !cod_json_parse(reply.body.data, reply.body.size, &pool, err))
			return false;
		if (cod_json_integer(pool, "size") >= size)
			return true;
		if (!cod_oci_configuration_for(account, group, type, &configuration, err))
			return false;
		if (update(account, id,
		           json_pack("{s:I, s:s}", "size", (json_int_t)size, "instanceConfigurationId", configuration),
		           cod_json_text(reply.headers, "etag"), err))
			return true;
		if (!strstr(err->message, "NoEtagMatch") || attempt == RAISE_ATTEMPTS)
			return false;
	}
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
	if (!cod_oci_list_members(account, growth->pool, &members, err))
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

/* So that the next list of machines has them all. The head's is made from the members themselves. */
static bool await_listed(struct cod_account *account, json_t *members, struct cod_error *err)
{
	return account->on_head ||
	       cod_api_await(account, "the new nodes to be listed", 2 * COD_MINUTE, check_listed, members, err);
}

static bool give_up(struct cod_account *account, const char *pool, struct cod_error *err)
{
	json_auto_t *members = NULL;
	return cod_oci_list_members(account, pool, &members, err) &&
	       resize(account, pool, (int64_t)json_array_size(members), err) && await_rest(account, pool, err) &&
	       (await_listed(account, members, err) || err->kind == COD_ERROR_TIMEOUT);
}

bool cod_oci_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                  struct cod_error *err)
{
	const char *id;
	json_auto_t *earlier_work = NULL, *members = json_array();
	if (!pool_of(account, cod_json_text(group, "name"), &id, err) ||
	    !cod_oci_list_work(account, id, &earlier_work, err) || !raise_size(account, group, id, size, type, err))
		return false;
	struct growth growth = { id, size, earlier_work, members };
	if (cod_api_await(account, "OCI to grant the nodes", COD_OCI_WAIT_MS + size * GROWTH_MS_PER_NODE, check_growth,
	                  &growth, err))
		return await_listed(account, members, err);
	struct cod_error failure;
	if (err->kind != COD_ERROR_INTERRUPTED && !give_up(account, id, &failure))
		cod_error_append(err, " The pool may still be asking for them, since %s", failure.message);
	return false;
}

/* A pool takes one change at a time, and lets go of one instance in each. */
static bool remove_machine(struct cod_account *account, const char *pool, const char *id, struct cod_error *err)
{
	json_auto_t *members = NULL;
	if (!await_rest(account, pool, err) || !cod_oci_list_members(account, pool, &members, err))
		return false;
	json_auto_t *body =
		json_pack("{s:s, s:b, s:b}", "instanceId", id, "isDecrementSize", true, "isAutoTerminate", true);
	struct cod_oci_call detach = {
		"remove a node", "POST",           .collection = POOLS, .id = pool, .rest = "/actions/detachInstance",
		.json = body,    .has_token = true
	};
	if (cod_json_find(members, "id", id))
		return cod_oci_json(account, &detach, NULL, err);
	/* Someone has detached it by hand, and left it running. The head has no say over such a one. */
	struct cod_oci_call terminate = {
		"remove a node",    "DELETE", .collection = "instances", .id = id, .rest = "?preserveBootVolume=false",
		.may_be_gone = true
	};
	return account->on_head || cod_oci_json(account, &terminate, NULL, err) || err->kind == COD_ERROR_NOT_FOUND;
}

bool cod_oci_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	const char *pool = NULL, *its_group = NULL;
	cod_json_each (machine, machines) {
		const char *group = cod_json_text(machine, "group");
		if ((!cod_equal(group, its_group) && !pool_of(account, group, &pool, err)) ||
		    !remove_machine(account, pool, cod_json_text(machine, "instance"), err))
			return false;
		its_group = group;
	}
	return true;
}

bool cod_oci_update_template(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	const char *id, *configuration;
	json_auto_t *pool = NULL;
	return pool_of(account, cod_json_text(group, "name"), &id, err) &&
	       cod_oci_get(account, POOLS, id, &pool, err) &&
	       cod_oci_renew_configurations(account, group, cod_json_text(pool, "instanceConfigurationId"),
	                                    &configuration, err) &&
	       update(account, id, json_pack("{s:s}", "instanceConfigurationId", configuration), NULL, err) &&
	       cod_oci_prune_configurations(account, group, err);
}

struct removal {
	const json_t *group;
	int clean_looks;
};

/* A pool holds on to its configuration until it is gone. */
static bool try_removal(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct removal *removal = context;
	bool found = false;
	bool accepted = cod_oci_delete_all(account, POOLS, removal->group, &found, err) &&
	                (found || cod_oci_delete_all(account, "instanceConfigurations", removal->group, &found, err));
	removal->clean_looks = accepted && !found ? removal->clean_looks + 1 : 0;
	*ret_done = removal->clean_looks == CLEAN_LOOKS;
	return accepted || err->kind == COD_ERROR_BUSY || err->kind == COD_ERROR_NOT_FOUND;
}

bool cod_oci_remove_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	return cod_api_await(account, "the removal of the instance pool", COD_OCI_WAIT_MS, try_removal,
	                     &(struct removal){ group, 0 }, err);
}

bool cod_oci_stop(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *pools = NULL;
	if (!cod_oci_list_own(account, POOLS, &pools, err))
		return false;
	cod_json_each (pool, pools)
		if (cod_json_integer(pool, "size") > 0 && !resize(account, cod_json_text(pool, "id"), 0, err))
			return false;
	if (!cod_oci_stop_head(account, err))
		return false;
	/* The pools empty themselves whether or not the head is there to see it. */
	cod_json_each (pool, account->on_head ? NULL : pools)
		if (!await_rest(account, cod_json_text(pool, "id"), err))
			return false;
	return true;
}
