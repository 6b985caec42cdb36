#include "discovery/discovery.h"

#include "common/clock.h"
#include "discovery/metadata_service.h"
#include "discovery/mdns.h"

#define MDNS_ATTEMPT_MS (4 * COD_SECOND)
#define TAG_ATTEMPT_MS (5 * COD_SECOND)

static bool find_static(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	if (!*platform->config.head_address)
		return cod_fail(err, COD_ERROR_INVALID, "static discovery needs the head's address in the node config");
	return cod_net_resolve(platform->config.head_address, address, err);
}

static bool find_by_mdns(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	return cod_mdns_find(platform->config.token.id, MDNS_ATTEMPT_MS, address, err);
}

/* No failure here is EINVAL, since a tag can be added or put right while the machine waits. */
static bool find_by_tag(struct cod_metadata *metadata, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	cod_autofree char *value = NULL;
	cod_metadata_allow(metadata, TAG_ATTEMPT_MS);
	if (!metadata->cloud->read_tag(metadata, COD_HEAD_TAG, &value, err))
		return false;
	if (!value || !*cod_trim(value))
		return cod_fail(err, COD_ERROR_NOT_FOUND, "nothing says where the head is: set " COD_HEAD_TAG " to its address %s",
		                metadata->cloud->tag_place);
	if (!cod_matches(value, COD_HEAD_ADDRESS_PATTERN))
		return cod_fail(err, COD_ERROR_UNREACHABLE, COD_HEAD_TAG " is '%.80s'; set it to an IPv4 address or a host name",
		                cod_printable(value));
	if (cod_net_resolve(value, address, err))
		return true;
	err->kind = COD_ERROR_UNREACHABLE;
	return cod_fail_within(err, COD_HEAD_TAG);
}

static bool find_in_metadata(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	const char *configured = platform->config.head_address;
	if (!platform->metadata && !*configured)
		return cod_fail(err, COD_ERROR_INVALID,
		                "metadata discovery needs a cloud, and this machine is on none; use static or mdns");
	if (platform->metadata && find_by_tag(platform->metadata, address, err))
		return true;
	return *configured && cod_net_resolve(configured, address, err);
}

static const struct {
	const char *name;
	bool (*find)(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err);
} methods[] = {
	{ "static", find_static },
	{ "metadata", find_in_metadata },
	{ "mdns", find_by_mdns },
};

bool cod_discovery_find_head(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	for (size_t i = 0; i < COD_COUNT(methods); i++)
		if (cod_equal(methods[i].name, platform->config.discovery))
			return methods[i].find(platform, address, err);
	return cod_fail(err, COD_ERROR_INVALID, "the node config names the unknown discovery method '%.40s'",
	                platform->config.discovery);
}
