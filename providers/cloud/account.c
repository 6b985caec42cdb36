#include "providers/cloud/account.h"

#include "cluster/node_config.h"
#include "cluster/spec.h"
#include "cluster/stock.h"
#include "cluster/user_data.h"
#include "providers/cloud/driver.h"

static _Thread_local struct cod_account *kept;

void cod_account_free(struct cod_account *account)
{
	json_decref(account->settings);
	json_decref(account->facts);
	json_decref(account->session);
	cod_http_free(account->http);
	free(account);
}

bool cod_account_open(const struct cod_provider *provider, const json_t *spec, struct cod_account **ret,
                      struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = cod_new(1, sizeof(*account));
	*account = (struct cod_account){
		.provider = provider,
		.driver = provider->driver,
		.settings = json_deep_copy(spec) ?: json_object(),
		.facts = json_object(),
		.session = json_object(),
		.http = cod_http_new(),
		.poll_ms = cod_provider_poll_ms(provider),
	};
	json_object_update(account->settings, cod_access_options());
	if (cod_spec_groups(spec))
		json_object_set_new(account->settings, "groups", cod_spec_own_groups(account->settings));
	if (!account->driver->locate(account, err))
		return false;
	*ret = cod_take(account);
	return true;
}

bool cod_account_of(const struct cod_cluster *cluster, struct cod_account **ret, struct cod_error *err)
{
	const struct cod_provider *provider;
	if (!kept || !cod_equal(cod_account_fact(kept, "cluster_id"), cluster->token.id) ||
	    json_object_get(kept->facts, "spec") != cluster->spec) {
		cod_account_freep(&kept);
		kept = NULL;
		if (!cod_provider_of_groups(cluster->spec, &provider, err) ||
		    !cod_account_open(provider, cluster->spec, &kept, err))
			return false;
		cod_json_set_text(kept->facts, "cluster_id", cluster->token.id);
		json_object_set(kept->facts, "spec", cluster->spec);
	}
	kept->cluster = cluster;
	kept->on_head = cluster->on_head;
	kept->id = cluster->token.id;
	kept->name = cluster->name;
	json_object_set(kept->facts, "image_id", json_object_get(cluster->record, "image_id"));
	*ret = kept;
	return true;
}

bool cod_account_log_in(struct cod_account *account, struct cod_error *err)
{
	return account->logged_in || (account->logged_in = account->driver->log_in(account, err));
}

const char *cod_account_setting(const struct cod_account *account, const char *name)
{
	return json_string_value(json_object_get(account->settings, name));
}

void cod_account_default(struct cod_account *account, const char *name, const char *value)
{
	if (value && *value && !cod_account_setting(account, name))
		cod_json_set_text(account->settings, name, value);
}

const char *cod_account_fact(const struct cod_account *account, const char *name)
{
	return cod_json_text(account->facts, name);
}

bool cod_account_grants_head(const struct cod_account *account)
{
	return cod_spec_empowers_head(account->settings) && !cod_account_setting(account, "head-identity");
}

bool cod_account_places_all(const struct cod_account *account)
{
	return cod_json_flag(account->settings, "close-placement");
}

bool cod_account_places_group(const struct cod_account *account, const json_t *group)
{
	return cod_json_flag(group, "interconnect") && !cod_account_places_all(account);
}

json_t *cod_account_tags(const struct cod_account *account, const json_t *group)
{
	json_t *tags = json_pack("{s:s, s:s, s:O*}", COD_TAG_ID, account->id, COD_TAG_CLUSTER, account->name,
	                         COD_TAG_GROUP, json_object_get(group, "name"));
	cod_json_each (tag, json_object_get(account->settings, "tag")) {
		const char *text = json_string_value(tag);
		size_t length = strcspn(text, "=");
		json_object_setn_new(tags, text, length, json_string(text + length + 1));
	}
	return tags;
}

char *cod_account_resource_name(const struct cod_account *account, const char *suffix)
{
	return cod_format("cod-%s-%s%s%s", account->name, account->id, suffix ? "-" : "", suffix ?: "");
}

const char *cod_account_type(const struct cod_account *account, const json_t *group)
{
	if (!group)
		return cod_account_setting(account, "head-node-type") ?: account->driver->head_type;
	return json_string_value(json_array_get(json_object_get(group, "node-type"), 0)) ?: account->driver->node_type;
}

json_t *cod_account_types(const struct cod_account *account, const json_t *group)
{
	return json_incref(json_object_get(group, "node-type")) ?: json_pack("[s]", cod_account_type(account, group));
}

const struct cod_stock_image *cod_account_stock_image(const struct cod_account *account)
{
	return cod_provider_stock_image(account->provider, cod_account_setting(account, "stock"));
}

bool cod_account_user_data(const struct cod_account *account, const json_t *group, char **ret_base64,
                           struct cod_error *err)
{
	const struct cod_provider *provider = account->provider;
	json_auto_t *config = cod_node_config_make(account->cluster, json_string_value(json_object_get(group, "name")),
	                                           cod_provider_discovery(provider, account->cluster),
	                                           cod_account_fact(account, "head_address"));
	if (!group)
		json_object_set(config, COD_HOME_DEVICES, cod_json_at(account->facts, "home.devices"));
	cod_cleanup(cod_bytes_free) struct cod_bytes user_data = { 0 };
	struct cod_stock_machine machine = {
		.cluster = account->cluster,
		.config = config,
		.parts = json_object_get(account->cluster->spec, "user-data"),
		.distribution = cod_account_setting(account, "stock"),
		.package_url = cod_account_setting(account, "package-url"),
		.lacks_cloud_init = cod_account_stock_image(account)->script_key,
		.limit = cod_provider_user_data_max(provider, cod_account_setting(account, "stock")),
		.provider_name = provider->name,
	};
	if (machine.distribution
	            ? !cod_stock_user_data(&machine, &user_data, &(bool){ false }, err)
	            : !cod_user_data_make(config, machine.parts, machine.limit, provider->name, &user_data, err))
		return false;
	*ret_base64 = cod_base64(user_data.data, user_data.size);
	return true;
}
