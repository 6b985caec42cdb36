#include "providers/gcp/network.h"

#define TAG_IDENTITY "cod-identity"

bool cod_gcp_owns_network(const struct cod_account *account)
{
	return !cod_account_setting(account, "subnet");
}

bool cod_gcp_wants_router(const struct cod_account *account)
{
	return cod_gcp_owns_network(account) && !cod_json_flag(account->settings, "no-outbound");
}

static bool note_given_subnet(struct cod_account *account, const char *given, struct cod_error *err)
{
	const char *name = strrchr(given, '/') ? strrchr(given, '/') + 1 : given;
	cod_autofree char *path = cod_gcp_path(account, &cod_gcp_subnets, name);
	if (!cod_account_log_in(account, err))
		return false;
	cod_autofree char *id = cod_format("projects/%s/%s", cod_account_setting(account, "project-id"), path);
	json_auto_t *subnet = NULL;
	if (cod_matches(name, "[a-z][a-z0-9-]*") &&
	    (name == given || cod_equal(given, path) || cod_equal(strstr(given, "projects/"), id)) &&
	    !cod_gcp_get(account, "look for the subnet", path, &subnet, err))
		return false;
	if (!subnet)
		return cod_fail_usage(
			err, "--subnet: the project %s has no subnet %s in %s; check --project-id and --zone",
			cod_account_setting(account, "project-id"), given, cod_account_setting(account, "region"));
	cod_json_set_text(account->facts, "subnet", path);
	cod_json_set_text(account->facts, "network", cod_gcp_path_in(cod_json_text(subnet, "network")));
	return true;
}

bool cod_gcp_note_network(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	if (!cod_gcp_owns_network(account))
		return note_given_subnet(account, cod_account_setting(account, "subnet"), err);
	cod_autofree char *network = cod_gcp_own_path(account, &cod_gcp_networks, NULL);
	cod_autofree char *subnet = cod_gcp_own_path(account, &cod_gcp_subnets, NULL);
	cod_json_set_text(account->facts, "network", network);
	cod_json_set_text(account->facts, "subnet", subnet);
	return true;
}

bool cod_gcp_create_network(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	return cod_gcp_create(account, &cod_gcp_networks, NULL, group,
	                      json_pack("{s:b}", "autoCreateSubnetworks", false), err);
}

bool cod_gcp_create_subnet(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_t *body = json_pack("{s:s, s:s}", "network", cod_account_fact(account, "network"), "ipCidrRange",
	                         COD_CLOUD_NETWORK);
	return cod_gcp_create(account, &cod_gcp_subnets, NULL, group, body, err);
}

/* By network tag rather than by range, since an existing subnet has other machines too. */
bool cod_gcp_create_inner_rule(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	cod_autofree char *all = cod_account_resource_name(account, NULL);
	json_t *body = json_pack("{s:s, s:[s], s:[s], s:[{s:s}]}", "network", cod_account_fact(account, "network"),
	                         "sourceTags", all, "targetTags", all, "allowed", "IPProtocol", "all");
	if (cod_account_grants_head(account))
		cod_json_set_text(body, "description", "{\"" TAG_IDENTITY "\":\"own\"}");
	return cod_gcp_create(account, &cod_gcp_firewalls, "inner", group, body, err);
}

bool cod_gcp_note_identity_mark(struct cod_account *account, struct cod_error *err)
{
	cod_autofree char *path = cod_gcp_own_path(account, &cod_gcp_firewalls, "inner");
	json_auto_t *rule = NULL;
	if (!cod_gcp_get(account, "look for the firewall rule", path, &rule, err))
		return false;
	json_auto_t *tags = cod_gcp_tags_of(rule);
	if (json_object_get(tags, TAG_IDENTITY))
		json_object_set(account->facts, "identity_marked", json_true());
	return true;
}

bool cod_gcp_create_ssh_rule(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	cod_autofree char *head = cod_account_resource_name(account, "head");
	json_t *body =
		json_pack("{s:s, s:[s], s:[s], s:[{s:s, s:[s]}]}", "network", cod_account_fact(account, "network"),
	                  "sourceRanges", cod_account_setting(account, "ssh-from") ?: "0.0.0.0/0", "targetTags", head,
	                  "allowed", "IPProtocol", "tcp", "ports", "22");
	return cod_gcp_create(account, &cod_gcp_firewalls, "ssh", group, body, err);
}

/* The fixed share of 64 ports for each node is too few for a parallel download. */
bool cod_gcp_create_router(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_t *body = json_pack("{s:s, s:[{s:s, s:s, s:s, s:b, s:b}]}", "network",
	                         cod_account_fact(account, "network"), "nats", "name", "nat", "natIpAllocateOption",
	                         "AUTO_ONLY", "sourceSubnetworkIpRangesToNat", "ALL_SUBNETWORKS_ALL_IP_RANGES",
	                         "enableDynamicPortAllocation", true, "enableEndpointIndependentMapping", false);
	return cod_gcp_create(account, &cod_gcp_routers, NULL, group, body, err);
}

/* Takes over @body. */
static bool reserve(struct cod_account *account, const char *suffix, json_t *body, const char *fact,
                    struct cod_error *err)
{
	cod_autofree char *path = cod_gcp_own_path(account, &cod_gcp_addresses, suffix);
	json_auto_t *address = NULL;
	if (!cod_gcp_create(account, &cod_gcp_addresses, suffix, NULL, body, err) ||
	    !cod_gcp_get(account, "read the head's address", path, &address, err))
		return false;
	cod_json_set_text(account->facts, fact, cod_json_text(address, "address"));
	return *cod_account_fact(account, fact) ||
	       cod_api_fail(account, COD_ERROR_TRANSIENT, "read the head's address", "it has none yet", err);
}

bool cod_gcp_reserve_private_address(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	json_t *body = json_pack("{s:s, s:s, s:s*}", "addressType", "INTERNAL", "subnetwork",
	                         cod_account_fact(account, "subnet"), "address",
	                         cod_gcp_owns_network(account) ? COD_CLOUD_HEAD_ADDRESS : NULL);
	return reserve(account, "private", body, "head_address", err);
}

bool cod_gcp_reserve_public_address(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	return reserve(account, "public", json_pack("{s:s}", "addressType", "EXTERNAL"), "public_address", err);
}
