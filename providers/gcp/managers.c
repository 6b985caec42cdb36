#include "providers/gcp/managers.h"

#include "cluster/spec.h"
#include "common/clock.h"
#include "providers/gcp/templates.h"

#define REMOVE_TIMEOUT_MS (15 * COD_MINUTE)
#define CLEAN_LOOKS 3 /* a list may miss what is new */

/* A group's own name may end in a hyphen, which a resource's may not. There is room for four more characters. */
static char *suffix_of(const json_t *group, size_t index)
{
	const char *name = cod_json_text(group, "name");
	return index == 0 ? cod_format("%s-mig", name) : cod_format("%s-m%zu", name, index + 1);
}

static char *path_of(const struct cod_account *account, const json_t *group, size_t index)
{
	cod_autofree char *suffix = suffix_of(group, index);
	return cod_gcp_own_path(account, &cod_gcp_groups, suffix);
}

/* The type of each of @group's managers. */
static json_t *types_of(const struct cod_account *account, const json_t *group)
{
	return cod_spec_autoscales(account->settings) ? cod_account_types(account, group)
	                                              : json_pack("[s]", cod_account_type(account, group));
}

/* A member that is brought back must not come with a token that has since been replaced. */
static json_t *repair_policy(void)
{
	return json_pack("{s:{s:s}}", "instanceLifecyclePolicy", "forceUpdateOnRepair", "YES");
}

static bool create_manager(struct cod_account *account, const json_t *group, size_t index, const char *template,
                           struct cod_error *err)
{
	cod_autofree char *suffix = suffix_of(group, index);
	cod_autofree char *base = cod_account_resource_name(account, cod_json_text(group, "name"));
	/* Opportunistic, so that a change of template replaces no node; paginated, or it would stop at 1000. */
	json_t *body = json_pack("{s:s, s:s, s:i, s:{s:s}, s:s}", "baseInstanceName", base, "instanceTemplate",
	                         template, "targetSize", 0, "updatePolicy", "type", "OPPORTUNISTIC",
	                         "listManagedInstancesResults", "PAGINATED");
	json_object_update_new(body, repair_policy());
	return cod_gcp_create(account, &cod_gcp_groups, suffix, group, body, err);
}

/* Fails with ENOENT if there is no manager at @path. */
static bool use_template(struct cod_account *account, const char *path, const char *template, struct cod_error *err)
{
	json_auto_t *manager = NULL, *body = json_pack("{s:s}", "instanceTemplate", template),
		    *policy = repair_policy();
	if (!cod_gcp_get(account, "read the group", path, &manager, err) || !manager)
		return false;
	/* An earlier cod made its managers without. */
	if (!cod_equal(cod_json_text_at(manager, "instanceLifecyclePolicy.forceUpdateOnRepair"), "YES") &&
	    !cod_gcp_patch(account, "change how the group repairs", path, policy, err))
		return false;
	return cod_equal(cod_gcp_path_in(cod_json_text(manager, "instanceTemplate")), template) ||
	       cod_gcp_act(account, "change the group's template", path, "setInstanceTemplate", body, err);
}

/* Adds the path of each manager's template to @templates. */
static bool ensure_templates(struct cod_account *account, const json_t *group, json_t *templates, struct cod_error *err)
{
	json_auto_t *types = types_of(account, group);
	cod_json_each (type, types) {
		cod_autofree char *path = NULL;
		if (!cod_gcp_ensure_template(account, group, json_string_value(type), &path, err))
			return false;
		json_array_append_new(templates, json_string(path));
	}
	return true;
}

static bool ensure_managers(struct cod_account *account, const json_t *group, const json_t *templates,
                            struct cod_error *err)
{
	cod_json_each (template, templates) {
		cod_autofree char *path = path_of(account, group, template_index);
		if (!use_template(account, path, json_string_value(template), err) &&
		    !(err->kind == COD_ERROR_NOT_FOUND &&
		      create_manager(account, group, template_index, json_string_value(template), err)))
			return false;
	}
	return true;
}

bool cod_gcp_create_templates(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_auto_t *templates = json_array();
	return ensure_templates(account, group, templates, err);
}

bool cod_gcp_create_managers(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_auto_t *templates = json_array();
	return ensure_templates(account, group, templates, err) && ensure_managers(account, group, templates, err);
}

bool cod_gcp_update_template(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_auto_t *templates = json_array();
	if (!ensure_templates(account, group, templates, err) || !ensure_managers(account, group, templates, err))
		return false;
	/* The managers of types that are no longer listed may still have nodes. They take the first type. */
	for (size_t index = json_array_size(templates);; index++) {
		cod_autofree char *path = path_of(account, group, index);
		if (!use_template(account, path, json_string_value(json_array_get(templates, 0)), err))
			return err->kind == COD_ERROR_NOT_FOUND &&
			       cod_gcp_prune_templates(account, group, templates, err);
	}
}

struct removal {
	const json_t *group;
	int clean_looks;
};

static bool try_removal(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	static const struct cod_gcp_kind *const kinds[] = { &cod_gcp_groups, &cod_gcp_templates, &cod_gcp_policies };
	struct removal *removal = context;
	bool found = false;
	for (size_t i = 0; i < COD_COUNT(kinds) && !found; i++)
		if (!cod_gcp_remove_of(account, kinds[i], removal->group, &found, err) &&
		    !(found && (err->kind == COD_ERROR_BUSY || err->kind == COD_ERROR_NOT_FOUND)))
			return false;
	removal->clean_looks = found ? 0 : removal->clean_looks + 1;
	*ret_done = removal->clean_looks >= CLEAN_LOOKS;
	return true;
}

bool cod_gcp_remove_group(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	return cod_api_await(account, "the removal of the group", REMOVE_TIMEOUT_MS, try_removal,
	                     &(struct removal){ group, 0 }, err);
}

/*
 * A spec knows them even when GCP's list does not yet. The list also has those of former types, and those from when
 * the cluster autoscaled.
 */
bool cod_gcp_find_managers(struct cod_account *account, const json_t *group, json_t *managers, struct cod_error *err)
{
	json_auto_t *listed = json_array();
	if (!cod_gcp_list(account, &cod_gcp_groups, listed, err))
		return false;
	const char *wanted = json_string_value(json_object_get(group, "name"));
	cod_json_each (each, cod_spec_groups(account->settings)) {
		const char *name = cod_json_text(each, "name");
		json_auto_t *types = types_of(account, each);
		for (size_t index = 0; index < json_array_size(types) && cod_equal(wanted ?: name, name); index++) {
			cod_autofree char *path = path_of(account, each, index);
			cod_json_set_text(managers, path, name);
		}
	}
	cod_json_each (manager, listed) {
		json_auto_t *tags = cod_gcp_tags_of(manager);
		const char *name = cod_json_text(tags, COD_TAG_GROUP);
		if (cod_equal(wanted ?: name, name))
			cod_json_set_text(managers, cod_gcp_path_in(cod_json_text(manager, "selfLink")), name);
	}
	return true;
}

bool cod_gcp_choose_manager(struct cod_account *account, const json_t *group, const char *type, char **ret_path,
                            struct cod_error *err)
{
	json_auto_t *types = types_of(account, group);
	size_t index = 0;
	cod_json_each (each, types)
		if (cod_equal(json_string_value(each), type))
			index = each_index;
	*ret_path = path_of(account, group, index);
	cod_autofree char *template = NULL;
	return account->on_head || cod_spec_autoscales(account->settings) ||
	       (cod_gcp_ensure_template(account, group, type, &template, err) &&
	        use_template(account, *ret_path, template, err));
}
