#include "providers/gcp/identity.h"

#include "cluster/spec.h"
#include "common/progress.h"
#include "providers/gcp/iam.h"
#include "providers/gcp/network.h"

/* Their ids have no room for the cluster's name. */
#define ACCOUNT_ID "cod-%s-head"
#define ROLE_ID "cod_%s_head"

/* No list of instances or templates: it cannot be narrowed, and would show other clusters' user-data. */
#define PERMISSIONS                                                                                                    \
	COD_ARGV("compute.instanceGroupManagers.get", "compute.instanceGroupManagers.list",                            \
	         "compute.instanceGroupManagers.update", "compute.instances.get", "compute.zoneOperations.get")
#define STOP_PERMISSION "compute.instances.stop"

/* The project example.com:lab has its accounts at lab.example.com. */
static char *own_address(const struct cod_account *account)
{
	const char *project = cod_account_setting(account, "project-id"), *colon = strchr(project, ':');
	cod_autofree char *domain =
		colon ? cod_format("%s.%.*s", colon + 1, (int)(colon - project), project) : cod_copy(project);
	return cod_format(ACCOUNT_ID "@%s.iam.gserviceaccount.com", account->id, domain);
}

static char *role_name(const struct cod_account *account)
{
	return cod_format("projects/%s/roles/" ROLE_ID, cod_account_setting(account, "project-id"), account->id);
}

char *cod_gcp_head_identity(const struct cod_account *account)
{
	if (!cod_spec_empowers_head(account->settings))
		return NULL;
	const char *given = cod_account_setting(account, "head-identity");
	return given ? cod_copy(given) : own_address(account);
}

static bool fail_with_remedy(struct cod_error *err)
{
	if (err->kind == COD_ERROR_PERMISSION || err->kind == COD_ERROR_QUOTA)
		cod_error_append(err, " Or give the head an existing service account with --head-identity.");
	return false;
}

/* A deleted role stays to be seen for a week. */
static bool find_role(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	cod_autofree char *url = cod_format("/roles/" ROLE_ID, account->id);
	struct cod_api_request request = { .what = "look for the head's role", .url = url };
	json_auto_t *role = NULL;
	if (!cod_gcp_call_iam(account, request, &role, err) && err->kind != COD_ERROR_NOT_FOUND)
		return false;
	*ret_found = role && !cod_json_flag(role, "deleted");
	return true;
}

bool cod_gcp_check_iam(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	json_auto_t *accounts = json_array(), *policy = NULL;
	return (cod_gcp_read_policy(account, &policy, err) && find_role(account, &(bool){ false }, err) &&
	        cod_gcp_list_service_accounts(account, accounts, err)) ||
	       fail_with_remedy(err);
}

/* The user's tags might not fit in 256 bytes. */
static json_t *description(const struct cod_account *account)
{
	json_auto_t *tags = json_pack("{s:s, s:s}", COD_TAG_ID, account->id, COD_TAG_CLUSTER, account->name);
	cod_autofree char *text = cod_json_dump(tags);
	return json_string(text);
}

static bool create(struct cod_account *account, const char *what, const char *url, const json_t *body,
                   struct cod_error *err)
{
	struct cod_api_request request = { .what = what, .method = "POST", .url = url, .json = body };
	return cod_gcp_call_iam(account, request, NULL, err) || err->kind == COD_ERROR_EXISTS || fail_with_remedy(err);
}

bool cod_gcp_create_service_account(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *title = cod_account_resource_name(account, "head");
	json_auto_t *body = json_pack("{s:o, s:{s:s, s:o}}", "accountId", json_sprintf(ACCOUNT_ID, account->id),
	                              "serviceAccount", "displayName", title, "description", description(account));
	return create(account, "create the head's service account", "/serviceAccounts", body, err);
}

bool cod_gcp_grants_stop(const struct cod_account *account)
{
	return cod_account_grants_head(account) && json_object_get(account->settings, "stop-after");
}

bool cod_gcp_create_role(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *title = cod_account_resource_name(account, "head");
	json_t *permissions = json_array();
	for (const char *const *name = PERMISSIONS; *name; name++)
		json_array_append_new(permissions, json_string(*name));
	if (cod_gcp_grants_stop(account))
		json_array_append_new(permissions, json_string(STOP_PERMISSION));
	json_auto_t *body = json_pack("{s:o, s:{s:s, s:o, s:s, s:o}}", "roleId", json_sprintf(ROLE_ID, account->id),
	                              "role", "title", title, "description", description(account), "stage", "GA",
	                              "includedPermissions", permissions);
	return create(account, "create the head's role", "/roles", body, err);
}

bool cod_gcp_extend_role(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *url = cod_format("/roles/" ROLE_ID, account->id);
	cod_autofree char *masked = cod_format("%s?updateMask=includedPermissions", url);
	struct cod_api_request request = { .what = "read the head's role", .url = url, .awaits_sight = true };
	json_auto_t *role = NULL;
	if (!cod_gcp_call_iam(account, request, &role, err)) {
		/* A restart needs no IAM rights. */
		if (err->kind == COD_ERROR_PERMISSION)
			cod_note("Warning: cannot check that the head's role has " STOP_PERMISSION
			         ", which stop-after needs: %s",
			         err->message);
		return err->kind == COD_ERROR_PERMISSION;
	}
	json_t *permissions = json_object_get(role, "includedPermissions");
	if (cod_json_contains(permissions, STOP_PERMISSION))
		return true;
	json_auto_t *body = json_pack("{s:[s]}", "includedPermissions", STOP_PERMISSION);
	json_array_extend(json_object_get(body, "includedPermissions"), permissions);
	request = (struct cod_api_request){
		.what = "let the head stop itself", .method = "PATCH", .url = masked, .json = body
	};
	return cod_gcp_call_iam(account, request, NULL, err);
}

/* A condition can name instances, but neither groups nor operations. */
bool cod_gcp_grant_role(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *role = role_name(account), *address = own_address(account);
	cod_autofree char *title = cod_account_resource_name(account, "head");
	cod_autofree char *prefix = cod_gcp_own_path(account, &cod_gcp_instances, "");
	cod_autofree char *expression = cod_format(
		"resource.type != 'compute.googleapis.com/Instance' || resource.name.startsWith('projects/%s/%s')",
		cod_account_setting(account, "project-id"), prefix);
	json_auto_t *binding =
		json_pack("{s:s, s:[s+], s:{s:s, s:s}}", "role", role, "members", "serviceAccount:", address,
	                  "condition", "title", title, "expression", expression);
	return cod_gcp_bind(account, role, binding, &(bool){ false }, err) || fail_with_remedy(err);
}

static bool delete_at(struct cod_account *account, const char *what, const char *url, struct cod_error *err)
{
	return cod_gcp_call_iam(account, (struct cod_api_request){ .what = what, .method = "DELETE", .url = url }, NULL,
	                        err);
}

static bool remove_role(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	cod_autofree char *url = cod_format("/roles/" ROLE_ID, account->id);
	if (!find_role(account, ret_found, err))
		return false;
	if (!*ret_found || delete_at(account, "delete the head's role", url, err))
		return true;
	/* A second deletion, as after a lost reply, is refused in words of its own. */
	bool left = true;
	return err->kind == COD_ERROR_INVALID && find_role(account, &left, &(struct cod_error){ 0 }) && !left;
}

/* By the list and by number, since GCP answers "permission denied" for an address that it does not know. */
static bool remove_service_account(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	cod_autofree char *address = own_address(account);
	json_auto_t *accounts = json_array();
	if (!cod_gcp_list_service_accounts(account, accounts, err))
		return false;
	const json_t *own = cod_json_find(accounts, "email", address);
	cod_autofree char *number = cod_url_escape(cod_json_text(own, "uniqueId"));
	cod_autofree char *url = cod_format("/serviceAccounts/%s", number);
	*ret_found = own != NULL;
	return !own || delete_at(account, "delete the head's service account", url, err);
}

bool cod_gcp_remove_identity(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	bool expected = cod_account_grants_head(account), bound = false, has_role = false, has_account = false;
	*ret_found = false;
	if (account->cluster->folder && !expected)
		return true;
	if (!cod_gcp_note_identity_mark(account, err))
		return false;
	bool marked = cod_json_flag(account->facts, "identity_marked");
	if (!marked && !expected)
		return true;
	cod_autofree char *role = role_name(account);
	/* With no mark, a denial is that of a launch which ended before it made anything. */
	if (!cod_gcp_bind(account, role, NULL, &bound, err) || !remove_role(account, &has_role, err) ||
	    !remove_service_account(account, &has_account, err))
		return !marked && err->kind == COD_ERROR_PERMISSION;
	*ret_found = bound || has_role || has_account;
	return true;
}
