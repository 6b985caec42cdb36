#include "providers/gcp/identity.h"

#include "common/progress.h"
#include "providers/gcp/api.h"
#include "providers/gcp/iam.h"
#include "providers/gcp/network.h"

/* These ids have no room for the cluster's name. */
#define ACCOUNT_ID "cod-%s-head"
#define ROLE_ID "cod_%s_head"

/* The head may not list instances or templates: that cannot be narrowed, and would show other clusters' user-data. */
#define PERMISSIONS                                                                                                    \
	COD_ARGV("compute.instanceGroupManagers.get", "compute.instanceGroupManagers.list",                            \
	         "compute.instanceGroupManagers.update", "compute.instances.get", "compute.zoneOperations.get")
#define STOP_PERMISSION "compute.instances.stop"

/* The project example.com:lab has its accounts at lab.example.com. */
static char *own_address(const struct cod_account *account)
{
	const char *project = cod_gcp_state(account)->project;
	const char *colon = strchr(project, ':');
	cod_autofree char *domain =
		colon ? cod_format("%s.%.*s", colon + 1, (int)(colon - project), project) : cod_copy(project);
	return cod_format(ACCOUNT_ID "@%s.iam.gserviceaccount.com", account->id, domain);
}

static char *role_name(const struct cod_account *account)
{
	return cod_format("projects/%s/roles/" ROLE_ID, cod_gcp_state(account)->project, account->id);
}

char *cod_gcp_head_identity(const struct cod_account *account)
{
	if (!cod_spec_empowers_head(account->spec))
		return NULL;

	const char *given = account->spec->head_identity;
	return given ? cod_copy(given) : own_address(account);
}

static bool fail_with_remedy(struct cod_error *err)
{
	if (err->kind == COD_ERROR_PERMISSION || err->kind == COD_ERROR_QUOTA)
		cod_error_append(err, " Or give the head an existing service account with --head-identity.");
	return false;
}

static bool find_role(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	cod_autofree char *url = cod_format("/roles/" ROLE_ID, account->id);
	struct cod_api_request request = { .what = "look for the head's role", .url = url };
	json_auto_t *role = NULL;
	if (!cod_gcp_call_iam(account, request, &role, err) && err->kind != COD_ERROR_NOT_FOUND)
		return false;

	/* A deleted role can still be read for a week. */
	*ret_found = role && !cod_json_flag(role, "deleted");
	return true;
}

bool cod_gcp_check_iam(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	json_auto_t *policy = NULL;
	if (!cod_gcp_read_policy(account, &policy, err))
		return fail_with_remedy(err);

	if (!find_role(account, &(bool){ false }, err))
		return fail_with_remedy(err);

	json_auto_t *accounts = json_array();
	if (!cod_gcp_list_service_accounts(account, accounts, err))
		return fail_with_remedy(err);
	return true;
}

/* It leaves out the user's tags, which might not fit in 256 bytes. */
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
	if (!cod_gcp_call_iam(account, request, NULL, err) && err->kind != COD_ERROR_EXISTS)
		return fail_with_remedy(err);
	return true;
}

bool cod_gcp_create_service_account(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *title = cod_account_resource_name(account, "head");
	json_auto_t *body = json_pack("{s:o, s:{s:s, s:o}}", "accountId", json_sprintf(ACCOUNT_ID, account->id),
	                              "serviceAccount", "displayName", title, "description", description(account));
	return create(account, "create the head's service account", "/serviceAccounts", body, err);
}

bool cod_gcp_grants_stop(const struct cod_account *account)
{
	return cod_account_grants_head(account) && account->spec->stop_after_s > 0;
}

bool cod_gcp_create_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	json_t *permissions = json_array();
	for (const char *const *name = PERMISSIONS; *name; name++)
		json_array_append_new(permissions, json_string(*name));
	if (cod_gcp_grants_stop(account))
		json_array_append_new(permissions, json_string(STOP_PERMISSION));

	cod_autofree char *title = cod_account_resource_name(account, "head");
	json_auto_t *body = json_pack("{s:o, s:{s:s, s:o, s:s, s:o}}", "roleId", json_sprintf(ROLE_ID, account->id),
	                              "role", "title", title, "description", description(account), "stage", "GA",
	                              "includedPermissions", permissions);
	return create(account, "create the head's role", "/roles", body, err);
}

bool cod_gcp_extend_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;
	cod_autofree char *url = cod_format("/roles/" ROLE_ID, account->id);
	struct cod_api_request read = { .what = "read the head's role", .url = url, .awaits_sight = true };
	json_auto_t *role = NULL;
	if (!cod_gcp_call_iam(account, read, &role, err)) {
		if (err->kind != COD_ERROR_PERMISSION)
			return false;

		/* A restart needs no IAM rights. */
		cod_note("Warning: cannot check that the head's role has " STOP_PERMISSION
		         ", which stop-after needs: %s",
		         err->message);
		return true;
	}

	json_t *permissions = json_object_get(role, "includedPermissions");
	if (cod_json_contains(permissions, STOP_PERMISSION))
		return true;

	json_auto_t *body = json_pack("{s:[s]}", "includedPermissions", STOP_PERMISSION);
	json_array_extend(json_object_get(body, "includedPermissions"), permissions);
	cod_autofree char *masked = cod_format("%s?updateMask=includedPermissions", url);
	struct cod_api_request patch = {
		.what = "let the head stop itself", .method = "PATCH", .url = masked, .json = body
	};
	return cod_gcp_call_iam(account, patch, NULL, err);
}

bool cod_gcp_grant_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err)
{
	(void)group;

	/* A condition can name instances, but neither groups nor operations. */
	cod_autofree char *prefix = cod_gcp_own_path(account, &cod_gcp_instances, "");
	cod_autofree char *expression = cod_format(
		"resource.type != 'compute.googleapis.com/Instance' || resource.name.startsWith('projects/%s/%s')",
		cod_gcp_state(account)->project, prefix);

	cod_autofree char *role = role_name(account);
	cod_autofree char *address = own_address(account);
	cod_autofree char *title = cod_account_resource_name(account, "head");
	json_auto_t *binding =
		json_pack("{s:s, s:[s+], s:{s:s, s:s}}", "role", role, "members", "serviceAccount:", address,
	                  "condition", "title", title, "expression", expression);
	if (!cod_gcp_bind(account, role, binding, &(bool){ false }, err))
		return fail_with_remedy(err);
	return true;
}

static bool delete_at(struct cod_account *account, const char *what, const char *url, struct cod_error *err)
{
	struct cod_api_request request = { .what = what, .method = "DELETE", .url = url };
	return cod_gcp_call_iam(account, request, NULL, err);
}

static bool remove_role(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	if (!find_role(account, ret_found, err))
		return false;
	if (!*ret_found)
		return true;

	cod_autofree char *url = cod_format("/roles/" ROLE_ID, account->id);
	if (delete_at(account, "delete the head's role", url, err))
		return true;
	if (err->kind != COD_ERROR_INVALID)
		return false;

	/* GCP refuses a second deletion, such as the repeat after a lost reply, as invalid. */
	bool is_left = true;
	if (!find_role(account, &is_left, &(struct cod_error){ 0 }))
		return false;
	return !is_left;
}

/* It goes by the list and by number, since GCP answers "permission denied" for an address that it does not know. */
static bool remove_service_account(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	json_auto_t *accounts = json_array();
	if (!cod_gcp_list_service_accounts(account, accounts, err))
		return false;

	cod_autofree char *address = own_address(account);
	const json_t *own = cod_json_find(accounts, "email", address);
	*ret_found = own != NULL;
	if (!own)
		return true;

	const char *number;
	if (!cod_api_need_text(account, "list the service accounts", own, "uniqueId", &number, err))
		return false;

	cod_autofree char *escaped = cod_url_escape(number);
	cod_autofree char *url = cod_format("/serviceAccounts/%s", escaped);
	return delete_at(account, "delete the head's service account", url, err);
}

static bool remove_all_three(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	cod_autofree char *role = role_name(account);
	bool was_bound = false;
	if (!cod_gcp_bind(account, role, NULL, &was_bound, err))
		return false;

	bool had_role = false;
	if (!remove_role(account, &had_role, err))
		return false;

	bool had_account = false;
	if (!remove_service_account(account, &had_account, err))
		return false;

	*ret_found = was_bound || had_role || had_account;
	return true;
}

bool cod_gcp_remove_identity(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	bool is_expected = cod_account_grants_head(account);
	*ret_found = false;
	if (!is_expected && !cod_account_lacks_record(account))
		return true;

	if (!cod_gcp_note_identity_mark(account, err))
		return false;
	bool is_marked = cod_gcp_state(account)->identity_is_marked;
	if (!is_marked && !is_expected)
		return true;

	if (remove_all_three(account, ret_found, err))
		return true;

	/* With no mark, the launch was denied too, and ended before it made anything. */
	return !is_marked && err->kind == COD_ERROR_PERMISSION;
}
