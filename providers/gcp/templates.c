#include "providers/gcp/templates.h"

#include "common/crypto.h"
#include "providers/gcp/machines.h"
#include "providers/gcp/network.h"
#include "providers/gcp/resources.h"

/* A command other than a launch has run no step, and so knows neither the subnet nor the head's address. */
static bool recall_network(struct cod_account *account, struct cod_error *err)
{
	if (account->head_address)
		return true;

	if (!cod_gcp_note_network(account, NULL, err))
		return false;
	return cod_gcp_reserve_private_address(account, NULL, err);
}

bool cod_gcp_ensure_template(struct cod_account *account, const struct cod_group *group, const char *type,
                             char **ret_path, struct cod_error *err)
{
	if (!recall_network(account, err))
		return false;

	json_t *properties;
	if (!cod_gcp_describe_machine(account, group, type, &properties, err))
		return false;

	json_auto_t *tags = cod_gcp_tags(account, group);
	cod_autofree char *description = cod_json_dump(tags);
	cod_json_set_text(properties, "description", description);

	cod_autofree char *text = cod_json_dump(properties);
	char hash[COD_SHA256_HEX];
	cod_sha256(text, strlen(text), hash);
	cod_autofree char *suffix = cod_format("%.16s", hash);

	if (!cod_gcp_create(account, &cod_gcp_templates, suffix, group, json_pack("{s:o}", "properties", properties),
	                    err))
		return false;

	*ret_path = cod_gcp_own_path(account, &cod_gcp_templates, suffix);
	return true;
}

bool cod_gcp_prune_templates(struct cod_account *account, const struct cod_group *group, const struct cod_strings *kept,
                             struct cod_error *err)
{
	json_auto_t *templates = json_array();
	if (!cod_gcp_list(account, &cod_gcp_templates, group, templates, err))
		return false;

	cod_json_each (template, templates) {
		const char *path = cod_gcp_path_in(cod_json_text(template, "selfLink"));
		if (cod_strings_contain(kept, path))
			continue;

		if (cod_gcp_delete(account, &cod_gcp_templates, path, err))
			continue;
		if (err->kind != COD_ERROR_BUSY && err->kind != COD_ERROR_NOT_FOUND)
			return false;
	}
	return true;
}
