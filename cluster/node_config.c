#include "cluster/node_config.h"

#include "cluster/section_secrets.h"
#include "cluster/ssh_keys.h"
#include "common/json.h"

#define SPEC_IN_USER_DATA_MAX (6 * COD_KIB)

static const char *const role_names[] = { [COD_ROLE_NODE] = "compute", [COD_ROLE_HEAD] = "head", NULL };

static bool read_role(const struct cod_field *field, const json_t *value, void *config, struct cod_error *err)
{
	if (!cod_field_from_json(field, value, config, err))
		return cod_fail(err, COD_ERROR_INVALID, "\"role\" should be head or compute");
	return true;
}

static bool read_discovery(const struct cod_field *field, const json_t *value, void *config, struct cod_error *err)
{
	if (!cod_field_from_json(field, value, config, err))
		return cod_fail(err, COD_ERROR_INVALID, "the node config names the unknown discovery method '%.40s'",
		                json_string_value(value) ?: "");
	return true;
}

/* A node has no use for a spec, so one that it is given cannot keep it from booting. */
static bool read_spec(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	const struct cod_node_config *config = object;
	return config->role != COD_ROLE_HEAD || cod_field_from_json(field, value, object, err);
}

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_node_config, cluster, "cluster"),
	COD_ENUM(struct cod_node_config, role, "role", role_names, .required = true, .read = read_role),
	COD_FIELD(struct cod_node_config, token_text, "token"),
	COD_FIELD(struct cod_node_config, lasting_pin, "lasting_pin"),
	COD_ENUM(struct cod_node_config, discovery, "discovery", cod_discovery_names, .read = read_discovery),
	COD_FIELD(struct cod_node_config, group, "group"),
	COD_FIELD(struct cod_node_config, head_address, "head"),
	COD_FIELD(struct cod_node_config, awaited_spec, "awaited_spec"),
	COD_POINTER(struct cod_node_config, spec, "spec", &cod_spec_schema, .read = read_spec),
	COD_INLINE(struct cod_node_config, keys, &cod_head_keys_schema),
	COD_FIELD(struct cod_node_config, resumed_pin, "resumes"),
	COD_FIELD(struct cod_node_config, restores_saved_state, "restores_saved_state"),
	COD_FIELD(struct cod_node_config, serial, "serial"),
	COD_FIELD(struct cod_node_config, home_devices, "home_devices"),
	COD_FIELD(struct cod_node_config, instance, "instance"),
	COD_FIELD(struct cod_node_config, is_existing, "existing"),
	COD_FIELD(struct cod_node_config, mounts_home, "mount_home"),
	{ 0 },
};

static bool check_head(const struct cod_node_config *config, struct cod_error *err)
{
	if (!cod_ssh_keys_check(&config->keys.admin_keys, err))
		return false;
	return config->spec || cod_fail_usage(err, "the cluster has no node group");
}

static bool check_node(const struct cod_node_config *config, struct cod_error *err)
{
	if (!cod_matches(config->head_address ?: "", COD_HEAD_ADDRESS_PATTERN))
		return cod_fail(err, COD_ERROR_INVALID, "\"head\" should be an IPv4 address or a host name");
	return cod_name_check("a group", config->group, err);
}

static bool complete(void *object, struct cod_error *err)
{
	struct cod_node_config *config = object;
	if (!cod_name_check("a cluster", config->cluster, err))
		return false;

	if (config->role == COD_ROLE_HEAD && config->resumed_pin)
		config->token = cod_token_of_pin(config->resumed_pin);
	else if (!cod_token_parse(config->token_text ?: "", &config->token, err))
		return false;
	return config->role == COD_ROLE_HEAD ? check_head(config, err) : check_node(config, err);
}

const struct cod_schema cod_node_config_schema = {
	.size = sizeof(struct cod_node_config),
	.fields = fields,
	.version = COD_NODE_CONFIG_VERSION,
	.what = "the node config",
	.complete = complete,
};

/* A cluster with no launcher has nobody to send the spec, so there it has to fit. */
bool cod_spec_travels_apart(const struct cod_cluster *cluster)
{
	cod_autospec struct cod_spec *spec = cod_spec_for_head(cluster->spec);
	cod_autofree char *text = cod_schema_dump(&cod_spec_schema, spec);
	bool suits_user_data = strlen(text) <= SPEC_IN_USER_DATA_MAX && !cod_section_secrets_exist(spec);
	return cod_cluster_was_launched(cluster) && !suits_user_data;
}

void cod_spec_hash(const struct cod_spec *spec, char ret_hash[COD_SHA256_HEX])
{
	json_auto_t *json = cod_schema_to_json(&cod_spec_schema, spec);
	cod_autofree char *text = cod_must(json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS));
	cod_sha256(text, strlen(text), ret_hash);
}

/* All that a head needs until the whole spec has come. */
static struct cod_spec *bare_spec(const struct cod_spec *whole)
{
	struct cod_spec *spec = cod_spec_new();
	cod_spec_copy_member(spec, whole, name);
	cod_spec_copy_member(spec, whole, password_hash);
	cod_group_init(cod_list_add(&spec->groups), COD_DEFAULT_GROUP);
	return spec;
}

static void set_spec(struct cod_node_config *config, const struct cod_cluster *cluster)
{
	const struct cod_pending_migration *migration = cluster->record.migration;
	if (migration && migration->step == COD_MIGRATION_MAKING_HEAD) {
		config->awaited_spec = cod_copy(COD_AWAITED_STATE);
		config->spec = bare_spec(cluster->spec);
		return;
	}

	cod_autospec struct cod_spec *spec = cod_spec_for_head(cluster->spec);
	if (!cod_spec_travels_apart(cluster)) {
		config->spec = cod_take(spec);
		return;
	}

	char hash[COD_SHA256_HEX];
	cod_spec_hash(spec, hash);
	config->awaited_spec = cod_copy(hash);
	config->spec = bare_spec(spec);
}

static void resume(struct cod_node_config *config, const struct cod_cluster *cluster)
{
	const struct cod_pending_upgrade *upgrade = cluster->record.definition.upgrade;
	cod_set_text(&config->token_text, NULL);
	config->token = cod_token_of_pin(cluster->token.pin);
	config->resumed_pin = cod_copy(cluster->token.pin);
	config->restores_saved_state = cod_pending_upgrade_is_going_back(upgrade);
	cod_set_text(&config->serial, cod_pending_upgrade_next_serial(upgrade));
	config->spec = bare_spec(cluster->spec);
}

static void set_keys(struct cod_node_config *config, const struct cod_record *record)
{
	cod_schema_copy(&cod_head_keys_schema, &record->keys, &config->keys);
	if (!record->key_change.first_host_key.private_key)
		return;

	cod_key_pair_set(&config->keys.ssh_host_key, &record->key_change.first_host_key);
	/* A migrated cluster's TLS key is its lasting one, and comes with the old head's state. */
	if (!record->definition.lasting_pin)
		cod_set_text(&config->keys.tls_key, NULL);
}

void cod_node_config_make(const struct cod_cluster *cluster, const char *group, enum cod_discovery_method discovery,
                          const char *head_address, struct cod_node_config *ret)
{
	const struct cod_definition *definition = &cluster->record.definition;
	*ret = (struct cod_node_config){
		.cluster = cod_copy(cluster->name),
		.role = group ? COD_ROLE_NODE : COD_ROLE_HEAD,
		.token_text = cod_definition_join_token(definition),
		.discovery = discovery,
	};
	cod_token_parse(ret->token_text, &ret->token, &(struct cod_error){ 0 });
	if (group) {
		ret->group = cod_copy(group);
		cod_set_text(&ret->head_address, head_address);
		if (!cod_definition_is_on_head(definition))
			cod_set_text(&ret->lasting_pin, definition->lasting_pin);
		return;
	}

	if (cod_definition_is_on_head(definition)) {
		resume(ret, cluster);
		return;
	}

	set_spec(ret, cluster);
	set_keys(ret, &cluster->record);
}

bool cod_node_config_load(const char *path, struct cod_node_config *ret, struct cod_error *err)
{
	return cod_schema_load(&cod_node_config_schema, path, ret, err);
}

bool cod_node_config_store(const struct cod_node_config *config, const char *path, struct cod_error *err)
{
	return cod_schema_store(&cod_node_config_schema, config, path, 0600, err);
}

struct cod_cluster *cod_node_config_cluster(const struct cod_node_config *config)
{
	struct cod_cluster *cluster = cod_new(1, sizeof(*cluster));
	*cluster = (struct cod_cluster){
		.source = COD_FROM_HEAD_CONFIG,
		.record = { .state = COD_CLUSTER_RUNNING, .definition.token = cod_copy(config->token_text) },
		.name = cod_copy(config->spec->name),
		.token = config->token,
		.lock = -1,
	};
	cod_schema_copy(&cod_head_keys_schema, &config->keys, &cluster->record.keys);
	cod_cluster_set_spec(cluster, cod_spec_copy(config->spec));
	return cluster;
}
