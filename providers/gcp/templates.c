#include "providers/gcp/templates.h"

#include "common/crypto.h"
#include "providers/gcp/machines.h"
#include "providers/gcp/network.h"

bool cod_gcp_ensure_template(struct cod_account *account, const json_t *group, const char *type, char **ret_path,
                             struct cod_error *err)
{
	/* A command other than a launch has run no step, and so lacks their facts. */
	if (!*cod_account_fact(account, "head_address") &&
	    !(cod_gcp_note_network(account, NULL, err) && cod_gcp_reserve_private_address(account, NULL, err)))
		return false;
	json_t *properties;
	if (!cod_gcp_describe_machine(account, group, type, &properties, err))
		return false;
	json_auto_t *tags = cod_account_tags(account, group);
	cod_autofree char *description = cod_json_dump(tags);
	cod_json_set_text(properties, "description", description);
	cod_autofree char *text = cod_json_dump(properties);
	char hash[COD_SHA256_HEX];
	cod_sha256(text, strlen(text), hash);
	cod_autofree char *suffix = cod_format("%.16s", hash);
	*ret_path = cod_gcp_own_path(account, &cod_gcp_templates, suffix);
	return cod_gcp_create(account, &cod_gcp_templates, suffix, group, json_pack("{s:o}", "properties", properties),
	                      err);
}

bool cod_gcp_prune_templates(struct cod_account *account, const json_t *group, const json_t *kept,
                             struct cod_error *err)
{
	json_auto_t *templates = json_array();
	if (!cod_gcp_list(account, &cod_gcp_templates, templates, err))
		return false;
	cod_json_each (template, templates) {
		json_auto_t *tags = cod_gcp_tags_of(template);
		const char *path = cod_gcp_path_in(cod_json_text(template, "selfLink"));
		if (cod_equal(cod_json_text(tags, COD_TAG_GROUP), cod_json_text(group, "name")) &&
		    !cod_json_contains(kept, path) && !cod_gcp_delete(account, &cod_gcp_templates, path, err) &&
		    err->kind != COD_ERROR_BUSY && err->kind != COD_ERROR_NOT_FOUND)
			return false;
	}
	return true;
}
