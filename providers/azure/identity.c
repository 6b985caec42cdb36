/*
 * The machines' identities. That of a head which resizes or stops its groups is the machine's own, and goes with it.
 * Its role is a custom one, since every built-in role that can resize a scale set can do far more. A role lies outside
 * the resource group and takes no tags, so its name and its id both follow from the cluster's.
 */
#include "providers/azure/identity.h"

#include "cluster/options.h"
#include "common/crypto.h"
#include "common/progress.h"
#include "providers/azure/resource_group.h"

#define ROLES COD_ARM_AUTHORIZATION "/roleDefinitions"
#define ID_DIGITS 12
#define STOP_ITSELF "Microsoft.Compute/virtualMachines/deallocate/action" /* the group has no other such machine */
#define IDENTITY_TAG "cod-identity"

/* The role cannot join a subnet, read an image or assign an identity, so it can point no scale set at anything new. */
static const char *const actions[] = {
	"Microsoft.Compute/virtualMachineScaleSets/read",
	"Microsoft.Compute/virtualMachineScaleSets/write",
	"Microsoft.Compute/virtualMachineScaleSets/delete/action",
	"Microsoft.Compute/virtualMachineScaleSets/virtualMachines/read",
	"Microsoft.Compute/virtualMachineScaleSets/networkInterfaces/read",
	"Microsoft.Compute/locations/operations/read",
	"Microsoft.Compute/virtualMachines/read",
	"Microsoft.Network/networkInterfaces/read",
	"Microsoft.Network/publicIPAddresses/read",
};

/* A GUID in @collection that is the same for one cluster each time, so a repeated PUT makes no second thing. */
static char *path_in(const char *collection, const char *cluster_id)
{
	cod_autofree char *seed = cod_format("cod %s %s", cluster_id, basename(collection));
	char hex[COD_SHA256_HEX];
	cod_sha256(seed, strlen(seed), hex);
	return cod_format("%s/%.8s-%.4s-8%.3s-8%.3s-%.12s", collection, hex, hex + 8, hex + 12, hex + 15, hex + 18);
}

static char *assignment_path(const struct cod_account *account)
{
	cod_autofree char *collection = cod_azure_path(account, COD_ARM_AUTHORIZATION "/roleAssignments");
	return path_in(collection, account->id);
}

static bool fail_with_remedy(struct cod_error *err)
{
	if (err->kind == COD_ERROR_PERMISSION || err->kind == COD_ERROR_QUOTA)
		cod_error_append(err, " Or give the head an existing managed identity with --head-identity.");
	return false;
}

static bool erase(struct cod_account *account, const char *what, const char *path, struct cod_error *err)
{
	return cod_arm_call(account, &(struct cod_arm_request){ what, "DELETE", .path = path }, NULL, err);
}

json_t *cod_azure_head_identity(const struct cod_account *account)
{
	if (!cod_spec_empowers_head(account->spec))
		return NULL;

	const char *existing = account->spec->head_identity;
	if (existing)
		return json_pack("{s:s, s:{s:{}}}", "type", "UserAssigned", "userAssignedIdentities", existing);
	return json_pack("{s:s}", "type", "SystemAssigned");
}

/* An id can be longer than a tag, and Azure does not keep its case. */
static char *digest_of(const char *identity)
{
	cod_autofree char *lower = cod_lower(cod_copy(identity));
	char hex[COD_SHA256_HEX];
	cod_sha256(lower, strlen(lower), hex);
	return cod_copy(hex);
}

/* A tag tells the identity that cod gave from those that were added by hand or by a policy, which stay. */
void cod_azure_set_job_identity(const struct cod_group *group, const json_t *set, json_t *body)
{
	const char *given = cod_json_text_at(set, "tags." IDENTITY_TAG);
	cod_autofree char *digest = group->identity ? digest_of(group->identity) : cod_copy("");
	if (cod_equal(digest, given))
		return;

	json_auto_t *changes = json_object();
	bool has_user_assigned = group->identity;
	const char *id;
	json_t *value;
	json_object_foreach (cod_json_at(set, "identity.userAssignedIdentities"), id, value) {
		cod_autofree char *each = digest_of(id);
		if (cod_equal(each, given))
			json_object_set_new(changes, id, json_null());
		else
			has_user_assigned = true;
	}

	json_t *tags = json_object_get(body, "tags");
	json_object_del(tags, IDENTITY_TAG);
	if (group->identity) {
		json_object_set_new(changes, group->identity, json_object());
		cod_json_set_text(tags, IDENTITY_TAG, digest);
	}

	static const char *const types[2][2] = { { "None", "UserAssigned" },
		                                 { "SystemAssigned", "SystemAssigned, UserAssigned" } };
	bool has_system_assigned = strstr(cod_json_text_at(set, "identity.type"), "SystemAssigned");
	json_object_set_new(body, "identity",
	                    json_pack("{s:s, s:O*}", "type", types[has_system_assigned][has_user_assigned],
	                              "userAssignedIdentities", has_user_assigned ? changes : NULL));
}

static bool read_role(struct cod_account *account, json_t **ret, struct cod_error *err)
{
	cod_autofree char *path = path_in(ROLES, account->id);
	return cod_arm_get(account, "read the head's role", path, NULL, ret, err);
}

static bool stops_itself(const struct cod_account *account)
{
	return account->spec->stop_after_s > 0;
}

bool cod_azure_find_role(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                         struct cod_error *err)
{
	(void)group;
	json_auto_t *role = NULL;
	if (!read_role(account, &role, err)) {
		cod_azure_state(account)->role_is_mentioned = true;
		return fail_with_remedy(err);
	}

	/* It is written again when stop-after has come or gone. */
	const json_t *allowed = cod_json_at(role, "properties.permissions.0.actions");
	*ret_found = role && cod_json_contains(allowed, STOP_ITSELF) == stops_itself(account);
	return true;
}

bool cod_azure_create_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	json_t *allowed = json_array();
	for (size_t i = 0; i < COD_COUNT(actions); i++)
		json_array_append_new(allowed, json_string(actions[i]));
	if (stops_itself(account))
		json_array_append_new(allowed, json_string(STOP_ITSELF));

	/*
	 * An assignable scope grants nothing. It is the subscription, so that the role can still be found after the
	 * resource group has gone.
	 */
	cod_autofree char *name = cod_account_resource_name(account, "head");
	json_auto_t *body = json_pack("{s:{s:s, s:s, s:s, s:[{s:o}], s:[s+]}}", "properties", "roleName", name,
	                              "description", "Lets the head of a cod cluster resize its scale sets.", "type",
	                              "CustomRole", "permissions", "actions", allowed, "assignableScopes",
	                              "/subscriptions/", cod_azure_state(account)->subscription_id);

	cod_autofree char *path = path_in(ROLES, account->id);
	struct cod_arm_request request = { "create the head's role", "PUT", path, .json = body };
	if (!cod_arm_call(account, &request, NULL, err))
		return fail_with_remedy(err);
	return true;
}

static void mention_role(struct cod_account *account)
{
	struct cod_azure_state *azure = cod_azure_state(account);
	cod_autofree char *name = cod_account_resource_name(account, "head");
	if (cod_account_grants_head(account) && !azure->role_is_mentioned)
		cod_note("Warning: these credentials cannot read roles, so the role %s may stay. It is not billed.",
		         name);
	azure->role_is_mentioned = true;
}

bool cod_azure_remove_role(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	json_auto_t *role = NULL;
	if (!read_role(account, &role, err)) {
		if (err->kind != COD_ERROR_PERMISSION)
			return false;

		/* Whoever cannot read roles has made none, and must still be able to delete a cluster. */
		mention_role(account);
	}

	*ret_found = role;
	if (!role)
		return true;

	cod_autofree char *path = path_in(ROLES, account->id);
	return erase(account, "delete the head's role", path, err);
}

bool cod_azure_find_role_owners(struct cod_account *account, struct cod_found_clusters *clusters, struct cod_error *err)
{
	json_auto_t *roles = json_array();
	if (!cod_arm_list(account, "list the custom roles", ROLES, "$filter=type%20eq%20%27CustomRole%27", roles, err))
		return err->kind == COD_ERROR_PERMISSION;

	cod_json_each (role, roles) {
		const char *title = cod_json_text_at(role, "properties.roleName");
		if (!cod_matches(title, "cod-" COD_NAME_PATTERN "-[0-9a-f]{12}-head"))
			continue;

		const char *start = cod_after(title, "cod-");
		const char *digits = strrchr(title, '-') - ID_DIGITS;
		cod_autofree char *name = cod_format("%.*s", (int)(digits - 1 - start), start);
		cod_autofree char *id = cod_format("%.*s", ID_DIGITS, digits);
		cod_autofree char *path = path_in(ROLES, id);
		if (strcasecmp(basename(path), cod_json_text(role, "name")) == 0)
			cod_found_clusters_add(clusters, id, name);
	}
	return true;
}

static bool assign_role_to(struct cod_account *account, const char *principal, struct cod_error *err)
{
	cod_autofree char *path = assignment_path(account);
	json_auto_t *old = NULL;
	if (!cod_arm_get(account, "read the head's role assignment", path, NULL, &old, err))
		return false;
	if (strcasecmp(cod_json_text_at(old, "properties.principalId"), principal) == 0)
		return true;

	/* A head that was made anew is another principal, and an assignment cannot be edited. */
	if (old && !erase(account, "take the role from the former head", path, err))
		return false;

	cod_autofree char *role_path = path_in(ROLES, account->id);
	json_auto_t *role = cod_arm_reference(account, role_path);
	/* With the type stated, Azure does not look for a principal that may not have reached its directory yet. */
	json_auto_t *body =
		json_pack("{s:{s:O, s:s, s:s}}", "properties", "roleDefinitionId", json_object_get(role, "id"),
	                  "principalId", principal, "principalType", "ServicePrincipal");
	struct cod_arm_request request = { "give the head its role", "PUT", path, .json = body, .awaits_sight = true };
	if (!cod_arm_call(account, &request, NULL, err))
		return err->kind == COD_ERROR_EXISTS;
	return true;
}

bool cod_azure_assign_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	json_auto_t *head = NULL;
	if (!cod_azure_get(account, "read the head", COD_AZURE_HEAD, NULL, &head, err))
		return false;

	const char *principal = cod_json_text_at(head, "identity.principalId");
	if (!*principal)
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "the head has no system-assigned identity; turn that on in the portal, and try again");

	if (!assign_role_to(account, principal, err))
		return fail_with_remedy(err);
	return true;
}

/* Without the right to read or remove the assignment, it is left to go with the resource group. */
bool cod_azure_remove_assignment(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	*ret_found = false;

	cod_autofree char *path = assignment_path(account);
	json_auto_t *assignment = NULL;
	if (!cod_arm_get(account, "read the head's role assignment", path, NULL, &assignment, err))
		return err->kind == COD_ERROR_PERMISSION;
	if (!assignment)
		return true;

	if (!erase(account, "take the role from the head", path, err))
		return err->kind == COD_ERROR_PERMISSION;

	*ret_found = true;
	return true;
}
