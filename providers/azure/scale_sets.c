/* The members of the scale sets: listing, adding and removing them. */
#include "cluster/spec.h"
#include "providers/azure/parts.h"

#define ATTEMPTS 5
#define LOOKS 5

/* Objects with a "name". The record is asked first, since Azure's list may lack a new set. */
static bool list_sets(struct cod_account *account, json_t *sets, struct cod_error *err)
{
	if (account->cluster->folder || account->on_head) {
		json_array_extend(sets, cod_spec_groups(account->settings));
		return true;
	}
	json_auto_t *listed = json_array();
	cod_autofree char *path = cod_azure_path(account, COD_AZURE_SCALE_SETS);
	if (!cod_arm_list(account, "list the scale sets", path, NULL, listed, err))
		return false;
	cod_json_each (set, listed)
		if (cod_matches(cod_json_text(set, "name"), COD_NAME_PATTERN))
			json_array_append(sets, set);
	return true;
}

/* Leaves out those that are being removed. */
static bool list_members(struct cod_account *account, const char *name, json_t *members, struct cod_error *err)
{
	json_auto_t *listed = json_array();
	cod_autofree char *path = cod_azure_set_path(account, name, "/virtualMachines");
	if (!cod_arm_list(account, "list the nodes", path, COD_AZURE_WITH_STATUS, listed, err))
		return false;
	cod_json_each (member, listed)
		if (!cod_arm_state_is(member, "Deleting") && cod_matches(cod_json_text(member, "instanceId"), "[0-9]+"))
			json_array_append(members, member);
	return true;
}

static bool list_addresses(struct cod_account *account, const char *name, json_t *by_number, struct cod_error *err)
{
	json_auto_t *interfaces = json_array();
	cod_autofree char *path = cod_azure_set_path(account, name, "/networkInterfaces");
	if (!cod_arm_list(account, "list the nodes' addresses", path, NULL, interfaces, err))
		return false;
	/* By number, as Azure's services do not agree on the case of a whole id. */
	cod_json_each (interface, interfaces)
		cod_json_set_text(by_number, basename(cod_json_text_at(interface, "properties.virtualMachine.id")),
		                  cod_json_text_at(interface, COD_AZURE_PRIVATE_ADDRESS));
	return true;
}

/* A member keeps its address for as long as it runs, so a set in which nothing has changed costs one list. */
static bool list_nodes_of(struct cod_account *account, const char *name, json_t *machines, struct cod_error *err)
{
	json_auto_t *members = json_array(), *by_number = json_object(), *lasting = json_object();
	cod_autofree char *fact = cod_format("addresses of %s", name);
	cod_autofree char *parent = cod_azure_set_path(account, name, "/virtualMachines/");
	const json_t *known = json_object_get(account->facts, fact);
	if (!list_members(account, name, members, err))
		return false;
	bool all_known = true;
	cod_json_each (member, members)
		all_known &= json_object_get(known, cod_json_text_at(member, "properties.vmId")) != NULL;
	if (!all_known && !list_addresses(account, name, by_number, err))
		return false;
	cod_json_each (member, members) {
		const char *number = cod_json_text(member, "instanceId"),
			   *id = cod_json_text_at(member, "properties.vmId");
		const char *address = all_known ? cod_json_text(known, id) : cod_json_text(by_number, number);
		if (!*id)
			continue;
		if (*address && cod_equal(cod_azure_power(member), "running"))
			cod_json_set_text(lasting, id, address);
		json_array_append_new(machines,
		                      json_pack("{s:s, s:s, s:s, s:b, s:s, s:s+}", "instance", id, "group", name,
		                                "address", address, "running", cod_azure_is_on(member), "type",
		                                cod_json_text_at(member, "sku.name"), "path", parent, number));
	}
	json_object_set(account->facts, fact, lasting);
	return true;
}

bool cod_azure_list_nodes(struct cod_account *account, json_t *machines, struct cod_error *err)
{
	json_auto_t *sets = json_array();
	if (!list_sets(account, sets, err))
		return false;
	cod_json_each (set, sets)
		if (!list_nodes_of(account, cod_json_text(set, "name"), machines, err))
			return false;
	return true;
}

/* Azure gives a member's number out again, so each attempt looks the numbers up anew, by the ids in @machines. */
static bool remove_members(struct cod_account *account, const char *name, const json_t *machines, struct cod_error *err)
{
	cod_autofree char *path = cod_azure_set_path(account, name, "/delete");
	for (int attempt = 1;; attempt++) {
		json_auto_t *members = json_array(), *numbers = json_array();
		if (!list_members(account, name, members, err))
			return false;
		cod_json_each (member, members)
			if (cod_json_find(machines, "instance", cod_json_text_at(member, "properties.vmId")))
				json_array_append(numbers, json_object_get(member, "instanceId"));
		json_auto_t *body = json_pack("{s:O}", "instanceIds", numbers);
		struct cod_arm_request request = { "remove the nodes", "POST", path, .json = body, .once = true };
		if (json_array_size(numbers) == 0 || cod_arm_call(account, &request, NULL, err))
			return true;
		if ((err->kind != COD_ERROR_TRANSIENT && err->kind != COD_ERROR_BUSY) || attempt == ATTEMPTS)
			return false;
		cod_sleep(account->poll_ms);
	}
}

bool cod_azure_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err)
{
	cod_json_each (machine, machines) {
		const char *name = cod_json_text(machine, "group");
		if (*name && cod_json_find(machines, "group", name) == machine &&
		    !remove_members(account, name, machines, err))
			return false;
	}
	return true;
}

struct resize {
	const char *name;
	int64_t size;
	json_t *set, *members; /* as survey() last saw them */
};

static void resize_free(struct resize *resize)
{
	json_decref(resize->set);
	json_decref(resize->members);
}

static bool survey(struct cod_account *account, struct resize *resize, struct cod_error *err)
{
	cod_autofree char *path = cod_azure_set_path(account, resize->name, "");
	resize_free(resize);
	resize->set = NULL;
	resize->members = json_array();
	return cod_arm_call(account, &(struct cod_arm_request){ "read the scale set", .path = path }, &resize->set,
	                    err) &&
	       list_members(account, resize->name, resize->members, err);
}

static int64_t capacity_of(const struct resize *resize)
{
	return json_integer_value(cod_json_at(resize->set, "sku.capacity"));
}

static bool check_granted(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	const struct resize *resize = context;
	json_auto_t *members = json_array();
	if (!list_members(account, resize->name, members, err))
		return false;
	int64_t running = 0;
	cod_json_each (member, members)
		running += cod_equal(cod_azure_power(member), "running");
	*ret_done = running >= resize->size;
	return true;
}

/* The number is absolute and Azure picks whom to remove, so it is only set on the version that was surveyed. */
static bool set_capacity(struct cod_account *account, struct resize *resize, int64_t capacity, const char *type,
                         struct cod_error *err)
{
	json_auto_t *body = json_pack("{s:{s:s*, s:I}}", "sku", "name", type, "capacity", (json_int_t)capacity);
	if (type && !cod_azure_change_type(account, resize->set, type, body, err))
		return false;
	cod_autofree char *path = cod_azure_set_path(account, resize->name, "");
	struct cod_arm_request request = { "resize the scale set",
		                           "PATCH",
		                           path,
		                           .json = body,
		                           .etag = cod_json_text(resize->set, "etag"),
		                           .suffices = type ? check_granted : NULL,
		                           .context = resize };
	return cod_arm_call(account, &request, NULL, err);
}

/* A scale-out that fails leaves members that never had a host, and a capacity that counts them. */
static bool withdraw(struct cod_account *account, struct resize *resize, struct cod_error *err)
{
	for (int look = 0; look < LOOKS; look++) {
		if (!survey(account, resize, err))
			return false;
		json_auto_t *failed = json_array();
		cod_json_each (member, resize->members)
			if (cod_arm_state_is(member, "Failed") && !cod_azure_is_on(member))
				json_array_append_new(failed, json_pack("{s:s}", "instance",
				                                        cod_json_text_at(member, "properties.vmId")));
		if (json_array_size(failed) > 0 && !remove_members(account, resize->name, failed, err))
			return false;
		if (json_array_size(failed) == 0 && capacity_of(resize) <= (int64_t)json_array_size(resize->members))
			return true;
		cod_sleep(account->poll_ms);
	}
	return survey(account, resize, err) &&
	       set_capacity(account, resize, (int64_t)json_array_size(resize->members), NULL, err);
}

bool cod_azure_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                    struct cod_error *err)
{
	cod_cleanup(resize_free) struct resize resize = { .name = cod_json_text(group, "name"), .size = size };
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (!survey(account, &resize, err))
			return false;
		int64_t on = 0, listed = (int64_t)json_array_size(resize.members);
		cod_json_each (member, resize.members)
			on += cod_azure_is_on(member);
		/* Members that are off count towards the capacity too. */
		if (on >= size ||
		    set_capacity(account, &resize, cod_max(size + listed - on, capacity_of(&resize)), type, err))
			return true;
		if (err->kind != COD_ERROR_EXISTS && err->kind != COD_ERROR_BUSY)
			break;
	}
	struct cod_error failure;
	if ((err->kind == COD_ERROR_CAPACITY || err->kind == COD_ERROR_QUOTA || err->kind == COD_ERROR_INVALID) &&
	    !withdraw(account, &resize, &failure))
		cod_error_append(err, " The scale set may still ask for more nodes than it has, since %s",
		                 failure.message);
	return false;
}

bool cod_azure_empty_scale_sets(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *sets = json_array(), *body = json_pack("{s:{s:i}}", "sku", "capacity", 0);
	if (!list_sets(account, sets, err))
		return false;
	cod_json_each (set, sets) {
		cod_autofree char *path = cod_azure_set_path(account, cod_json_text(set, "name"), "");
		if (!cod_arm_call(account,
		                  &(struct cod_arm_request){ "empty the scale set", "PATCH", path, .json = body }, NULL,
		                  err) &&
		    err->kind != COD_ERROR_NOT_FOUND)
			return false;
	}
	return true;
}
