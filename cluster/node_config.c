#include "cluster/node_config.h"

#include "cluster/admin.h"
#include "cluster/protocol.h"
#include "cluster/spec.h"
#include "cluster/users.h"

#define SPEC_IN_USER_DATA_MAX (6 * COD_KIB)

json_t *cod_node_config_spec(const json_t *spec)
{
	json_t *lean = cod_spec_for_head(spec);
	json_object_del(lean, COD_FILE_USERS);
	return lean;
}

/* With no launcher there is nobody to send it, so then it has to fit. */
bool cod_spec_travels_apart(const struct cod_cluster *cluster)
{
	json_auto_t *spec = cod_node_config_spec(cluster->spec);
	return cod_cluster_was_launched(cluster) && json_dumpb(spec, NULL, 0, JSON_COMPACT) > SPEC_IN_USER_DATA_MAX;
}

void cod_spec_hash(const json_t *spec, char ret_hash[COD_SHA256_HEX])
{
	cod_autofree char *text = cod_must(json_dumps(spec, JSON_COMPACT | JSON_SORT_KEYS));
	cod_sha256(text, strlen(text), ret_hash);
}

static void set_spec(json_t *config, const struct cod_cluster *cluster)
{
	json_auto_t *spec = cod_node_config_spec(cluster->spec);
	if (!cod_spec_travels_apart(cluster)) {
		json_object_set(config, "spec", spec);
		return;
	}
	char hash[COD_SHA256_HEX];
	cod_spec_hash(spec, hash);
	cod_json_set_text(config, COD_AWAITED_SPEC, hash);
	json_object_set_new(config, "spec",
	                    json_pack("{s:s, s:O*, s:[{s:s}]}", "name", cluster->name, "cluster-password",
	                              json_object_get(spec, "cluster-password"), "groups", "name", COD_DEFAULT_GROUP));
}

json_t *cod_node_config_make(const struct cod_cluster *cluster, const char *group, const char *discovery,
                             const char *head_address)
{
	json_t *config = json_pack("{s:i, s:s, s:s, s:s, s:s}", "version", COD_NODE_CONFIG_VERSION, "cluster",
	                           cluster->name, "role", group ? "compute" : "head", "token",
	                           cod_json_text(cluster->record, "token"), "discovery", discovery);
	if (group) {
		cod_json_set_text(config, "group", group);
		cod_json_set_text(config, "head", head_address);
		return config;
	}
	set_spec(config, cluster);
	for (const char *const *key = COD_ARGV("tls_key", "ssh_host_key", "admin_keys"); *key; key++)
		json_object_set(config, *key, json_object_get(cluster->record, *key));
	return config;
}

static bool check_head(struct cod_node_config *config, struct cod_error *err)
{
	return cod_admin_check_keys(json_object_get(config->json, "admin_keys"), err) &&
	       cod_spec_complete(config->spec, err);
}

static bool check_node(const struct cod_node_config *config, struct cod_error *err)
{
	if (!cod_matches(config->head_address, COD_HEAD_ADDRESS_PATTERN))
		return cod_fail(err, COD_ERROR_INVALID, "\"head\" should be an IPv4 address or a host name");
	return cod_name_check("a group", config->group, err);
}

bool cod_node_config_parse(json_t *json, struct cod_node_config *ret, struct cod_error *err)
{
	const char *role = cod_json_text(json, "role");
	struct cod_node_config config = {
		.json = json,
		.is_head = cod_equal(role, "head"),
		.cluster = cod_json_text(json, "cluster"),
		.discovery = cod_json_text(json, "discovery"),
		.group = cod_json_text(json, "group"),
		.head_address = cod_json_text(json, "head"),
		.spec = json_object_get(json, "spec"),
	};
	if (!cod_json_check_version(json, COD_NODE_CONFIG_VERSION, "the node config", err))
		return false;
	if (!config.is_head && !cod_equal(role, "compute"))
		return cod_fail(err, COD_ERROR_INVALID, "\"role\" should be head or compute");
	if (!cod_name_check("a cluster", config.cluster, err) ||
	    !cod_token_parse(cod_json_text(json, "token"), &config.token, err) ||
	    !(config.is_head ? check_head(&config, err) : check_node(&config, err)))
		return false;
	json_incref(json);
	*ret = config;
	return true;
}

bool cod_node_config_load(const char *path, struct cod_node_config *ret, struct cod_error *err)
{
	json_auto_t *json = NULL;
	return cod_json_load(path, COD_NODE_CONFIG_VERSION, &json, err) &&
	       (cod_node_config_parse(json, ret, err) || cod_fail_within(err, "%s", path));
}

struct cod_cluster *cod_node_config_cluster(const struct cod_node_config *config)
{
	struct cod_cluster *cluster = cod_new(1, sizeof(*cluster));
	*cluster = (struct cod_cluster){
		.record = json_deep_copy(config->json), .token = config->token, .lock = -1, .on_head = true
	};
	cluster->spec = json_object_get(cluster->record, "spec");
	cluster->name = cod_copy(cod_json_text(cluster->spec, "name"));
	return cluster;
}

void cod_node_config_free(struct cod_node_config *config)
{
	json_decref(config->json);
	*config = (struct cod_node_config){ 0 };
}
