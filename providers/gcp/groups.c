#include "providers/gcp/groups.h"

#include "cluster/spec.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "providers/gcp/machines.h"
#include "providers/gcp/managers.h"

#define GROUP_TIMEOUT_MS (15 * COD_MINUTE)
#define MEMBERS_PER_CALL 1000

/* Each member gains the path of its "manager" and the name of its "group". */
static bool list_members(struct cod_account *account, json_t *managers, json_t *members, struct cod_error *err)
{
	const char *manager;
	json_t *group;
	json_object_foreach (managers, manager, group) {
		cod_autofree char *path = cod_format("%s/listManagedInstances", manager);
		json_auto_t *own = json_array();
		if (!cod_gcp_collect(account, "list the nodes", "POST", path, "managedInstances", own, err) &&
		    err->kind != COD_ERROR_NOT_FOUND)
			return false;
		cod_json_each (member, own) {
			cod_json_set_text(member, "manager", manager);
			json_object_set(member, "group", group);
			cod_json_set_text(member, "path", cod_gcp_path_in(cod_json_text(member, "instance")));
		}
		json_array_extend(members, own);
	}
	return true;
}

static bool is_leaving(const json_t *member)
{
	return cod_matches(cod_json_text(member, "currentAction"), "DELETING|ABANDONING");
}

/* An instance exists for a while before it turns out that there is no room for it. */
static bool is_pending(const json_t *member)
{
	return cod_after(cod_json_text(member, "currentAction"), "CREATING") &&
	       !cod_equal(cod_json_text(member, "instanceStatus"), "RUNNING");
}

static const char *address_of(const json_t *instance)
{
	return cod_json_text_at(instance, "networkInterfaces.0.networkIP");
}

static json_t *head_of(const json_t *instance)
{
	return json_pack("{s:s, s:s, s:b, s:s, s:s}", "instance", cod_json_text(instance, "id"), "address",
	                 address_of(instance), "running", cod_gcp_is_up(cod_json_text(instance, "status")), "path",
	                 cod_gcp_path_in(cod_json_text(instance, "selfLink")), "public_address",
	                 cod_json_text_at(instance, "networkInterfaces.0.accessConfigs.0.natIP"));
}

/* Adds the head to @machines, and sets each node's address in @addresses, by id. */
static bool list_instances(struct cod_account *account, json_t *machines, json_t *addresses, struct cod_error *err)
{
	json_auto_t *instances = json_array();
	if (!cod_gcp_list(account, &cod_gcp_instances, instances, err))
		return false;
	cod_json_each (instance, instances) {
		json_auto_t *tags = cod_gcp_tags_of(instance);
		if (json_object_get(tags, COD_TAG_GROUP))
			cod_json_set_text(addresses, cod_json_text(instance, "id"), address_of(instance));
		else
			json_array_append_new(machines, head_of(instance));
	}
	return true;
}

static bool recall_head(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	if (!json_object_get(account->facts, "head")) {
		cod_autofree char *path = cod_gcp_own_path(account, &cod_gcp_instances, "head");
		json_auto_t *instance = NULL;
		if (!cod_gcp_get(account, "look for the head", path, &instance, err) || !instance)
			return false;
		json_object_set_new(account->facts, "head", head_of(instance));
	}
	json_array_append_new(machines, json_deep_copy(json_object_get(account->facts, "head")));
	return true;
}

/*
 * The head may not list instances, so it reads each once. It forgets one that has gone, or that is down and may come
 * back with another address.
 */
static bool recall_addresses(struct cod_account *account, const json_t *members, json_t *addresses,
                             struct cod_error *err)
{
	if (!json_object_get(account->facts, "addresses"))
		json_object_set_new(account->facts, "addresses", json_object());
	json_t *known = json_object_get(account->facts, "addresses");
	json_auto_t *lasting = json_object();
	cod_json_each (member, members) {
		const char *id = cod_json_text(member, "id"), *status = cod_json_text(member, "instanceStatus");
		if (!*id || is_leaving(member) || !cod_matches(status, "STAGING|RUNNING"))
			continue;
		json_auto_t *instance = NULL;
		if (!*cod_json_text(known, id) &&
		    !cod_gcp_get(account, "read a node's address", cod_json_text(member, "path"), &instance, err))
			return false;
		if (cod_equal(cod_json_text(instance, "id"), id))
			cod_json_set_text(known, id, address_of(instance));
		cod_json_set_text(addresses, id, cod_json_text(known, id));
		if (!cod_equal(cod_json_text(member, "currentAction"), "RECREATING"))
			cod_json_set_text(lasting, id, cod_json_text(known, id));
	}
	json_object_set(account->facts, "addresses", lasting);
	return true;
}

bool cod_gcp_list_machines(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	json_auto_t *managers = json_object(), *members = json_array(), *addresses = json_object();
	if (!cod_gcp_find_managers(account, NULL, managers, err) || !list_members(account, managers, members, err))
		return false;
	if (account->on_head
	            ? !recall_head(account, machines, err) || !recall_addresses(account, members, addresses, err)
	            : !list_instances(account, machines, addresses, err))
		return false;
	cod_json_each (member, members) {
		const char *id = cod_json_text(member, "id");
		if (!*id || is_leaving(member))
			continue;
		json_t *node = json_pack("{s:s, s:s, s:b}", "instance", id, "address", cod_json_text(addresses, id),
		                         "running", cod_gcp_is_up(cod_json_text(member, "instanceStatus")));
		for (const char *const *key = COD_ARGV("path", "group", "manager"); *key; key++)
			json_object_set(node, *key, json_object_get(member, *key));
		json_array_append_new(machines, node);
	}
	return true;
}

/* Sends @items as the "instances" of @body, in as few calls as GCP allows. */
static bool act_on_members(struct cod_account *account, const char *what, const char *manager, const char *verb,
                           json_t *body, const json_t *items, struct cod_error *err)
{
	for (size_t first = 0; first < json_array_size(items); first += MEMBERS_PER_CALL) {
		json_t *batch = json_array();
		for (size_t i = first; i < first + MEMBERS_PER_CALL && i < json_array_size(items); i++)
			json_array_append(batch, json_array_get(items, i));
		json_object_set_new(body, "instances", batch);
		if (!cod_gcp_act(account, what, manager, verb, body, err))
			return false;
	}
	return true;
}

/* This lowers the managers' sizes too; a resize would pick its own victims. */
bool cod_gcp_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	json_auto_t *by_manager = json_object(), *body = json_pack("{s:b}", "skipInstancesOnValidationError", true);
	cod_json_each (machine, machines) {
		const char *own = cod_json_text(machine, "manager");
		if (*own && !json_object_get(by_manager, own))
			json_object_set_new(by_manager, own, json_array());
		json_array_append(json_object_get(by_manager, own), json_object_get(machine, "path"));
	}
	const char *manager;
	json_t *paths;
	json_object_foreach (by_manager, manager, paths)
		if (!act_on_members(account, "remove nodes", manager, "deleteInstances", body, paths, err))
			return false;
	return true;
}

/* The longest name has room for four characters, which in hex would be too few for a large group. */
static char *random_name(const struct cod_account *account, const json_t *group)
{
	char hex[9], word[5] = "";
	cod_random_hex(4, hex);
	unsigned long number = strtoul(hex, NULL, 16);
	for (size_t i = 0; i < sizeof(word) - 1; i++, number /= 36)
		word[i] = "0123456789abcdefghijklmnopqrstuvwxyz"[number % 36];
	cod_autofree char *suffix = cod_format("%s-%s", cod_json_text(group, "name"), word);
	return cod_account_resource_name(account, suffix);
}

/* By name, since a resize would shrink a manager that someone has grown since @members were listed. */
static bool add_members(struct cod_account *account, const json_t *group, const char *manager, const json_t *members,
                        int64_t count, struct cod_error *err)
{
	json_auto_t *taken = json_object(), *added = json_array(), *body = json_object();
	cod_json_each (member, members)
		json_object_set(taken, cod_json_text(member, "path"), json_true());
	while ((int64_t)json_array_size(added) < count) {
		cod_autofree char *name = random_name(account, group);
		cod_autofree char *path = cod_gcp_path(account, &cod_gcp_instances, name);
		if (!json_object_get(taken, path))
			json_array_append_new(added, json_pack("{s:s}", "name", name));
		json_object_set(taken, path, json_true());
	}
	return act_on_members(account, "add nodes", manager, "createInstances", body, added, err);
}

struct growth {
	json_t *managers;
	int64_t size;
	json_t *pending; /* the members that have not been granted */
	bool autoscales;
};

static bool check_granted(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct growth *growth = context;
	json_auto_t *members = json_array();
	if (!list_members(account, growth->managers, members, err))
		return false;
	json_array_clear(growth->pending);
	const json_t *refusal = NULL;
	int64_t granted = 0;
	cod_json_each (member, members) {
		if (is_pending(member)) {
			json_array_append(growth->pending, member);
			refusal = refusal ?: cod_json_at(member, "lastAttempt.errors.errors.0");
		} else if (!is_leaving(member)) {
			granted++;
		}
	}
	/* With nothing pending, what is missing has been removed by the head, and would be awaited in vain. */
	*ret_done = granted >= growth->size || (growth->autoscales && json_array_size(growth->pending) == 0);
	if (*ret_done || !refusal)
		return true;
	cod_gcp_fail(account, "start the nodes", refusal, err);
	/* The group tries again by itself. */
	return err->kind == COD_ERROR_TRANSIENT || err->kind == COD_ERROR_THROTTLED || err->kind == COD_ERROR_BUSY;
}

bool cod_gcp_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                  struct cod_error *err)
{
	json_auto_t *managers = json_object(), *members = json_array(), *pending = json_array();
	if (!cod_gcp_find_managers(account, group, managers, err) || !list_members(account, managers, members, err))
		return false;
	int64_t missing = size;
	cod_json_each (member, members)
		missing -= !is_leaving(member);
	cod_autofree char *manager = NULL;
	if (missing > 0 && !cod_gcp_choose_manager(account, group, type, &manager, err))
		return false;
	struct growth growth = { managers, size, pending, cod_group_autoscales(group) };
	struct cod_error second;
	if (!add_members(account, group, manager, members, missing, err))
		check_granted(account, &growth, &(bool){ false }, &second); /* some may have been added */
	else if (cod_api_await(account, "GCP to grant the nodes", GROUP_TIMEOUT_MS, check_granted, &growth, err))
		return true;
	/* The group would go on trying for ever, and start them when nobody expects the bill. */
	if (!cod_gcp_remove_machines(account, pending, &second))
		cod_error_append(err, " The group still asks for them: %s", second.message);
	return false;
}

static bool check_empty(struct cod_account *account, void *managers, bool *ret_done, struct cod_error *err)
{
	json_auto_t *members = json_array();
	if (!list_members(account, managers, members, err))
		return false;
	*ret_done = json_array_size(members) == 0;
	return true;
}

static bool empty(struct cod_account *account, json_t *managers, struct cod_error *err)
{
	const char *manager;
	json_t *group;
	json_object_foreach (managers, manager, group)
		if (!cod_gcp_act(account, "resize the group", manager, "resize?size=0", NULL, err) &&
		    err->kind != COD_ERROR_NOT_FOUND)
			return false;
	return true;
}

bool cod_gcp_stop(struct cod_account *account, struct cod_error *err)
{
	cod_autofree char *head = cod_gcp_own_path(account, &cod_gcp_instances, "head");
	json_auto_t *managers = json_object();
	/*
	 * A head that resizes may refill a group before it is down, and the wait would never end. A head that calls
	 * this gets no further than its own stop, but GCP carries out both the resizes and that by itself.
	 */
	bool may_refill = !account->cluster->folder || cod_spec_autoscales(account->settings);
	return cod_gcp_find_managers(account, NULL, managers, err) && empty(account, managers, err) &&
	       (cod_gcp_act(account, "stop the head", head, "stop", NULL, err) || err->kind == COD_ERROR_NOT_FOUND) &&
	       (!may_refill || empty(account, managers, err)) &&
	       cod_api_await(account, "the nodes to go", GROUP_TIMEOUT_MS, check_empty, managers, err);
}
