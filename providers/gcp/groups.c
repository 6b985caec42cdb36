/* One managed instance group for each group of nodes. */
#include "cluster/spec.h"
#include "common/clock.h"
#include "providers/gcp/machines.h"
#include "providers/gcp/network.h"

#define GROUP_TIMEOUT_MS (15 * COD_MINUTE)

/* A group's own name may end in a hyphen, which a resource's may not. */
static char *suffix_of(const json_t *group)
{
	return cod_format("%s-mig", cod_json_text(group, "name"));
}

static char *path_of(const struct cod_account *account, const json_t *group)
{
	cod_autofree char *suffix = suffix_of(group);
	return cod_gcp_own_path(account, &cod_gcp_groups, suffix);
}

bool cod_gcp_create_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	cod_autofree char *suffix = suffix_of(group),
			  *base = cod_account_resource_name(account, cod_json_text(group, "name"));
	cod_autofree char *template = cod_gcp_template_path(account, group, cod_account_type(account, group));
	/* Opportunistic, so that a change of template replaces no node. */
	json_t *body = json_pack("{s:s, s:s, s:i, s:{s:s}}", "baseInstanceName", base, "instanceTemplate", template,
	                         "targetSize", 0, "updatePolicy", "type", "OPPORTUNISTIC");
	return cod_gcp_create(account, &cod_gcp_groups, suffix, group, body, err);
}

/* Sets each group's path in @paths, by name. A record knows them even when GCP's list does not yet. */
static bool find_groups(struct cod_account *account, json_t *paths, struct cod_error *err)
{
	json_auto_t *listed = json_array();
	if (!account->cluster->folder && !cod_gcp_list(account, &cod_gcp_groups, listed, err))
		return false;
	cod_json_each (group, cod_spec_groups(account->settings)) {
		cod_autofree char *path = path_of(account, group);
		cod_json_set_text(paths, cod_json_text(group, "name"), path);
	}
	cod_json_each (manager, listed) {
		json_auto_t *tags = cod_gcp_tags_of(manager);
		cod_json_set_text(paths, cod_json_text(tags, COD_TAG_GROUP),
		                  cod_gcp_path_in(cod_json_text(manager, "selfLink")));
	}
	return true;
}

static bool list_members(struct cod_account *account, const char *group_path, json_t *members, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/listManagedInstances", group_path);
	return cod_gcp_collect(account, "list the nodes", "POST", path, "managedInstances", members, err) ||
	       err->code == COD_FAULT_NOT_FOUND;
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

static json_t *machine_of(const char *id, const char *link, const char *status, const json_t *instance)
{
	return json_pack("{s:s, s:s, s:b, s:s}", "instance", id, "address",
	                 cod_json_text_at(instance, "networkInterfaces.0.networkIP"), "running", cod_gcp_is_up(status),
	                 "path", cod_gcp_path_in(link));
}

static bool add_nodes(struct cod_account *account, const char *group, const char *path, const json_t *instances,
                      json_t *machines, struct cod_error *err)
{
	json_auto_t *members = json_array();
	if (!list_members(account, path, members, err))
		return false;
	cod_json_each (member, members) {
		const char *id = cod_json_text(member, "id");
		if (!*id || is_leaving(member))
			continue;
		json_t *node = machine_of(id, cod_json_text(member, "instance"),
		                          cod_json_text(member, "instanceStatus"), cod_json_find(instances, "id", id));
		cod_json_set_text(node, "group", group);
		json_array_append_new(machines, node);
	}
	return true;
}

bool cod_gcp_list_machines(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	json_auto_t *instances = json_array(), *paths = json_object();
	if (!cod_gcp_list(account, &cod_gcp_instances, instances, err) || !find_groups(account, paths, err))
		return false;
	cod_json_each (instance, instances) {
		json_auto_t *tags = cod_gcp_tags_of(instance);
		if (json_object_get(tags, COD_TAG_GROUP))
			continue;
		json_t *head = machine_of(cod_json_text(instance, "id"), cod_json_text(instance, "selfLink"),
		                          cod_json_text(instance, "status"), instance);
		cod_json_set_text(head, "public_address",
		                  cod_json_text_at(instance, "networkInterfaces.0.accessConfigs.0.natIP"));
		json_array_append_new(machines, head);
	}
	const char *group;
	json_t *path;
	json_object_foreach (paths, group, path)
		if (!add_nodes(account, group, json_string_value(path), instances, machines, err))
			return false;
	return true;
}

/* This lowers the group's size too; a resize would pick its own victims. */
static bool delete_members(struct cod_account *account, const char *path, json_t *members, struct cod_error *err)
{
	json_auto_t *body = json_pack("{s:O, s:b}", "instances", members, "skipInstancesOnValidationError", true);
	return json_array_size(members) == 0 ||
	       cod_gcp_act(account, "remove nodes", path, "deleteInstances", body, err);
}

bool cod_gcp_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	json_auto_t *paths = json_object();
	if (!find_groups(account, paths, err))
		return false;
	const char *group;
	json_t *path;
	json_object_foreach (paths, group, path) {
		json_auto_t *members = json_array();
		cod_json_each (machine, machines)
			if (cod_equal(cod_json_text(machine, "group"), group))
				json_array_append(members, json_object_get(machine, "path"));
		if (!delete_members(account, json_string_value(path), members, err))
			return false;
	}
	return true;
}

static bool resize(struct cod_account *account, const char *path, int64_t size, struct cod_error *err)
{
	cod_autofree char *verb = cod_format("resize?size=%lld", (long long)size);
	return cod_gcp_act(account, "resize the group", path, verb, NULL, err);
}

static bool use_type(struct cod_account *account, const json_t *group, const json_t *manager, const char *type,
                     struct cod_error *err)
{
	cod_autofree char *template = cod_gcp_template_path(account, group, type), *path = path_of(account, group);
	if (cod_equal(cod_gcp_path_in(cod_json_text(manager, "instanceTemplate")), template))
		return true;
	json_auto_t *body = json_pack("{s:s}", "instanceTemplate", template);
	/* A command that only scales has run no step, and so lacks their facts. */
	return cod_gcp_note_network(account, NULL, err) && cod_gcp_reserve_private_address(account, NULL, err) &&
	       cod_gcp_create_template(account, group, type, err) &&
	       cod_gcp_act(account, "change the group's type", path, "setInstanceTemplate", body, err);
}

struct growth {
	const char *path;
	int64_t size;
	json_t *pending; /* the paths of the members that have not been granted */
};

static bool check_granted(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct growth *growth = context;
	json_auto_t *members = json_array();
	if (!list_members(account, growth->path, members, err))
		return false;
	json_array_clear(growth->pending);
	const json_t *refusal = NULL;
	int64_t granted = 0;
	cod_json_each (member, members) {
		if (is_pending(member)) {
			json_array_append_new(growth->pending,
			                      json_string(cod_gcp_path_in(cod_json_text(member, "instance"))));
			refusal = refusal ?: cod_json_at(member, "lastAttempt.errors.errors.0");
		} else if (!is_leaving(member)) {
			granted++;
		}
	}
	*ret_done = granted >= growth->size;
	if (*ret_done || !refusal)
		return true;
	cod_gcp_fail(account, "start the nodes", refusal, err);
	/* The group tries again by itself. */
	return err->code == COD_FAULT_TRANSIENT || err->code == COD_FAULT_THROTTLED || err->code == COD_FAULT_BUSY;
}

bool cod_gcp_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                  struct cod_error *err)
{
	cod_autofree char *path = path_of(account, group);
	json_auto_t *manager = NULL, *pending = json_array();
	if (!cod_gcp_get(account, "read the group", path, &manager, err) || !manager)
		return false;
	if (cod_json_integer(manager, "targetSize") < size &&
	    !(use_type(account, group, manager, type, err) && resize(account, path, size, err)))
		return false;
	if (cod_api_await(account, "GCP to grant the nodes", GROUP_TIMEOUT_MS, check_granted,
	                  &(struct growth){ path, size, pending }, err))
		return true;
	/* The group would go on trying for ever, and start them when nobody expects the bill. */
	struct cod_error second;
	if (!delete_members(account, path, pending, &second))
		cod_error_append(err, " The group still asks for them: %s", second.message);
	return false;
}

static bool check_empty(struct cod_account *account, void *paths, bool *ret_done, struct cod_error *err)
{
	json_auto_t *members = json_array();
	const char *group;
	json_t *path;
	json_object_foreach (paths, group, path)
		if (!list_members(account, json_string_value(path), members, err))
			return false;
	*ret_done = json_array_size(members) == 0;
	return true;
}

bool cod_gcp_stop(struct cod_account *account, struct cod_error *err)
{
	cod_autofree char *head = cod_gcp_own_path(account, &cod_gcp_instances, "head");
	json_auto_t *paths = json_object();
	if (!find_groups(account, paths, err))
		return false;
	const char *group;
	json_t *path;
	json_object_foreach (paths, group, path)
		if (!resize(account, json_string_value(path), 0, err) && err->code != COD_FAULT_NOT_FOUND)
			return false;
	return (cod_gcp_act(account, "stop the head", head, "stop", NULL, err) || err->code == COD_FAULT_NOT_FOUND) &&
	       cod_api_await(account, "the nodes to go", GROUP_TIMEOUT_MS, check_empty, paths, err);
}
