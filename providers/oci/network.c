#include "providers/oci/network.h"

#include "providers/oci/resources.h"

/* A subnet has one route table, and an internet gateway serves only public addresses: hence two subnets. */
#define HEAD_RANGE "10.77.0.0/24"
#define NODES_RANGE "10.77.64.0/18"
#define ANYWHERE "0.0.0.0/0"

bool cod_oci_borrows_subnet(const struct cod_account *account)
{
	return cod_account_setting(account, "subnet");
}

bool cod_oci_owns_network(const struct cod_account *account)
{
	return !cod_oci_borrows_subnet(account);
}

static bool has_outbound(const struct cod_account *account)
{
	return !cod_json_flag(account->settings, "no-outbound");
}

bool cod_oci_wants_nat(const struct cod_account *account)
{
	return cod_oci_owns_network(account) && has_outbound(account);
}

json_t *cod_oci_vnic_details(const struct cod_account *account, const json_t *group)
{
	/* The user's subnet is a public one, from which only a public address leads out. */
	bool borrowed = cod_oci_borrows_subnet(account);
	json_t *details = json_pack("{s:b}", "assignPublicIp", !group || (borrowed && has_outbound(account)));
	if (borrowed)
		json_object_set_new(details, "nsgIds",
		                    json_pack("[s, s*]", cod_account_fact(account, "cluster-firewall"),
		                              group ? NULL : cod_account_fact(account, "head-firewall")));
	if (!group) {
		cod_json_set_text(details, "subnetId", cod_account_fact(account, "head-subnet"));
		cod_json_set_text(details, "privateIp", borrowed ? NULL : COD_CLOUD_HEAD_ADDRESS);
	}
	return details;
}

static json_t *in_vcn(const struct cod_account *account, json_t *details)
{
	cod_json_set_text(details, "vcnId", cod_account_fact(account, "network"));
	return details;
}

static json_t *route_table(const struct cod_account *account, const char *gateway)
{
	return in_vcn(account,
	              json_pack("{s:[{s:s, s:s, s:s}]}", "routeRules", "destination", ANYWHERE, "destinationType",
	                        "CIDR_BLOCK", "networkEntityId", cod_account_fact(account, gateway)));
}

static json_t *ssh_rule(const struct cod_account *account)
{
	return json_pack("{s:s, s:s, s:{s:{s:i, s:i}}}", "protocol", "6", "source",
	                 cod_account_setting(account, "ssh-from") ?: ANYWHERE, "tcpOptions", "destinationPortRange",
	                 "min", 22, "max", 22);
}

/* "Fragmentation needed": without it, connections from OCI's large frames to the internet hang. */
static json_t *path_mtu_rule(void)
{
	return json_pack("{s:s, s:s, s:{s:i, s:i}}", "protocol", "1", "source", ANYWHERE, "icmpOptions", "type", 3,
	                 "code", 4);
}

static json_t *security_list(const struct cod_account *account, bool head)
{
	return in_vcn(account,
	              json_pack("{s:[{s:s, s:s}], s:[{s:s, s:s}, o, o*]}", "egressSecurityRules", "protocol", "all",
	                        "destination", ANYWHERE, "ingressSecurityRules", "protocol", "all", "source",
	                        COD_CLOUD_NETWORK, path_mtu_rule(), head ? ssh_rule(account) : NULL));
}

/* With no route table of its own it gets the VCN's, which is empty. */
static json_t *subnet(const struct cod_account *account, bool head)
{
	const char *routes = cod_account_fact(account, head ? "head-routes" : "nodes-routes");
	return in_vcn(account,
	              json_pack("{s:s, s:s, s:s*, s:[s], s:b}", "cidrBlock", head ? HEAD_RANGE : NODES_RANGE,
	                        "dnsLabel", head ? "head" : "nodes", "routeTableId", *routes ? routes : NULL,
	                        "securityListIds", cod_account_fact(account, head ? "head-rules" : "nodes-rules"),
	                        "prohibitPublicIpOnVnic", !head));
}

#define PART(part, collection, role, details)                                                                          \
	bool cod_oci_find_##part(struct cod_account *account, const json_t *group, bool *ret_found,                    \
	                         struct cod_error *err)                                                                \
	{                                                                                                              \
		(void)group;                                                                                           \
		return cod_oci_find(account, collection, role, ret_found, err);                                        \
	}                                                                                                              \
	bool cod_oci_create_##part(struct cod_account *account, const json_t *group, struct cod_error *err)            \
	{                                                                                                              \
		return cod_oci_create(account, collection, role, group, details, err);                                 \
	}

#define REMOVAL(part, collection)                                                                                      \
	bool cod_oci_remove_##part(struct cod_account *account, bool *ret_found, struct cod_error *err)                \
	{                                                                                                              \
		return cod_oci_remove(account, collection, ret_found, err);                                            \
	}

PART(vcn, "vcns", "network", json_pack("{s:[s], s:s}", "cidrBlocks", COD_CLOUD_NETWORK, "dnsLabel", "cod"))
PART(internet_gateway, "internetGateways", "internet", in_vcn(account, json_pack("{s:b}", "isEnabled", true)))
PART(nat_gateway, "natGateways", "nat", in_vcn(account, json_object()))
PART(head_routes, "routeTables", "head-routes", route_table(account, "internet"))
PART(nodes_routes, "routeTables", "nodes-routes", route_table(account, "nat"))
PART(head_rules, "securityLists", "head-rules", security_list(account, true))
PART(nodes_rules, "securityLists", "nodes-rules", security_list(account, false))
PART(head_subnet, "subnets", "head-subnet", subnet(account, true))
PART(nodes_subnet, "subnets", "nodes-subnet", subnet(account, false))
PART(head_group, "networkSecurityGroups", "head-firewall", in_vcn(account, json_object()))
PART(cluster_group, "networkSecurityGroups", "cluster-firewall", in_vcn(account, json_object()))

REMOVAL(vcn, "vcns")
REMOVAL(internet_gateway, "internetGateways")
REMOVAL(nat_gateway, "natGateways")
REMOVAL(routes, "routeTables")
REMOVAL(rules, "securityLists")
REMOVAL(subnets, "subnets")
REMOVAL(groups, "networkSecurityGroups")

bool cod_oci_inspect_subnet(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	const char *id = cod_account_setting(account, "subnet");
	json_auto_t *found = NULL;
	if (!cod_oci_json(account, &(struct cod_oci_call){ "read the subnet", .collection = "subnets", .id = id },
	                  &found, err))
		return false;
	if (cod_json_flag(found, "prohibitPublicIpOnVnic"))
		return cod_fail_usage(err, "--subnet: the head needs a public address, so choose a public subnet");
	cod_json_set_text(account->facts, "network", cod_json_text(found, "vcnId"));
	cod_json_set_text(account->facts, "head-subnet", id);
	cod_json_set_text(account->facts, "nodes-subnet", id);
	/* An old kind of subnet lies in one availability domain. */
	cod_account_default(account, "zone", cod_json_text(found, "availabilityDomain"));
	return true;
}

/* Takes over @rules. A group that has rules is left as it is: they are added all at once, or not at all. */
static bool fill(struct cod_account *account, const char *role, json_t *rules, struct cod_error *err)
{
	json_auto_t *body = json_pack("{s:o}", "securityRules", rules), *present = NULL;
	cod_json_each (rule, rules)
		cod_json_set_text(rule, "direction", json_object_get(rule, "source") ? "INGRESS" : "EGRESS");
	struct cod_oci_call call = {
		.what = "set the firewall's rules",
		.collection = "networkSecurityGroups",
		.id = cod_account_fact(account, role),
		.rest = "/securityRules",
		.awaits_sight = true,
	};
	if (!cod_oci_pages(account, &call, &present, err))
		return false;
	call.method = "POST";
	call.rest = "/actions/addSecurityRules";
	call.json = body;
	return json_array_size(present) > 0 || cod_oci_json(account, &call, NULL, err);
}

bool cod_oci_fill_security_groups(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	json_auto_t *out = json_pack("{s:s, s:s}", "protocol", "all", "destination", ANYWHERE);
	const char *cluster = cod_account_fact(account, "cluster-firewall"), *kind = "NETWORK_SECURITY_GROUP";
	return fill(account, "head-firewall", json_pack("[o, O]", ssh_rule(account), out), err) &&
	       fill(account, "cluster-firewall",
	            json_pack("[{s:s, s:s, s:s}, {s:s, s:s, s:s}, o, O*]", "protocol", "all", "source", cluster,
	                      "sourceType", kind, "protocol", "all", "destination", cluster, "destinationType", kind,
	                      path_mtu_rule(), has_outbound(account) ? out : NULL),
	            err);
}
