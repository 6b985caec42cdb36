#include "discovery/discovery.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "discovery/mdns.h"

#define MDNS_ATTEMPT_MS (4 * COD_SECOND)

bool cod_platform_learn(struct cod_platform *ret, struct cod_error *err)
{
	cod_cleanup(cod_platform_free) struct cod_platform platform = { 0 };
	if (!cod_node_config_load(COD_SEED_PATH, &platform.config, err))
		return false;
	const char *instance = cod_json_text(platform.config.json, "instance");
	if (*instance && !cod_instance_is_valid(instance))
		return cod_fail(err, EINVAL, COD_SEED_PATH ": \"instance\" may hold only letters, digits and . _ -");
	platform.instance = *instance ? cod_copy(instance) : NULL;
	*ret = platform;
	platform = (struct cod_platform){ 0 };
	return true;
}

void cod_platform_free(struct cod_platform *platform)
{
	cod_node_config_free(&platform->config);
	free(cod_take(platform->instance));
}

static bool find_static(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	if (!*platform->config.head_address)
		return cod_fail(err, EINVAL, "static discovery needs the head's address in the node config");
	return cod_net_resolve(platform->config.head_address, address, err);
}

static bool find_by_mdns(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	return cod_mdns_find(platform->config.token.id, MDNS_ATTEMPT_MS, address, err);
}

static const struct {
	const char *name;
	bool (*find)(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err);
} methods[] = {
	{ "static", find_static },
	{ "mdns", find_by_mdns },
};

bool cod_discovery_find_head(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	for (size_t i = 0; i < COD_COUNT(methods); i++)
		if (cod_equal(methods[i].name, platform->config.discovery))
			return methods[i].find(platform, address, err);
	return cod_fail(err, EINVAL, "the node config names the unknown discovery method '%.40s'",
	                platform->config.discovery);
}
