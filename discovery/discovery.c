#include "discovery/discovery.h"

#include "common/clock.h"
#include "discovery/mdns.h"
#include "discovery/metadata_service.h"

#define MDNS_ATTEMPT_MS (4 * COD_SECOND)
#define TAG_ATTEMPT_MS (5 * COD_SECOND)

static bool find_static(const struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	if (cod_is_empty(platform->config.head_address))
		return cod_fail(err, COD_ERROR_INVALID, "static discovery needs the head's address in the node config");
	return cod_net_resolve(platform->config.head_address, address, err);
}

/* No failure here is COD_ERROR_INVALID, since a tag can be added or put right while the machine waits. */
static bool find_by_tag(struct cod_metadata *metadata, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	cod_autofree char *value = NULL;
	cod_metadata_allow(metadata, TAG_ATTEMPT_MS);
	if (!metadata->service->read_tag(metadata, COD_HEAD_TAG, &value, err))
		return false;

	if (!value || !*cod_trim(value))
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "nothing says where the head is: set " COD_HEAD_TAG " to its address %s",
		                metadata->service->tag_place);
	if (!cod_matches(value, COD_HEAD_ADDRESS_PATTERN))
		return cod_fail(err, COD_ERROR_UNREACHABLE,
		                COD_HEAD_TAG " is '%.80s'; set it to an IPv4 address or a host name",
		                cod_printable(value));

	if (!cod_net_resolve(value, address, err))
		return cod_fail_within(err, COD_HEAD_TAG);
	return true;
}

static bool find_in_metadata(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	const char *configured = platform->config.head_address;
	if (!platform->metadata && cod_is_empty(configured))
		return cod_fail(err, COD_ERROR_INVALID,
		                "metadata discovery needs a cloud, and this machine is on none; use static or mdns");

	if (platform->metadata && find_by_tag(platform->metadata, address, err))
		return true;
	if (cod_is_empty(configured))
		return false;

	return cod_net_resolve(configured, address, err);
}

bool cod_discovery_find_head(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	switch (platform->config.discovery) {
	case COD_DISCOVERY_STATIC:
		return find_static(platform, address, err);
	case COD_DISCOVERY_METADATA:
		return find_in_metadata(platform, address, err);
	case COD_DISCOVERY_MDNS:
		return cod_mdns_find(platform->config.token.id, MDNS_ATTEMPT_MS, address, err);
	case COD_DISCOVERY_AUTO:
		break;
	}
	/* A machine does not know its provider's preference, so whoever writes a node config has to choose. */
	return cod_fail(err, COD_ERROR_INVALID, "the node config names the unknown discovery method '%s'",
	                cod_discovery_names[platform->config.discovery]);
}
