#include "providers/oci/oci.h"

#include "providers/cloud/cloud.h"
#include "providers/cloud/homes.h"
#include "providers/oci/configurations.h"
#include "providers/oci/credentials.h"
#include "providers/oci/identity.h"
#include "providers/oci/images.h"
#include "providers/oci/machines.h"
#include "providers/oci/network.h"
#include "providers/oci/pools.h"
#include "providers/oci/profile.h"
#include "providers/oci/resources.h"
#include "providers/oci/shapes.h"
#include "providers/oci/volumes.h"

#define PART(part) .find = cod_oci_find_##part, .create = cod_oci_create_##part
#define OWN_PART(part) PART(part), .wanted = cod_oci_owns_network

/* Where two steps make things of one kind, the first removes both. */
static const struct cod_step steps[] = {
	{ .create = cod_oci_check_identity_access,
	  .wanted = cod_account_grants_head,
	  .remove = cod_oci_remove_identity },
	{ .create = cod_oci_allow_shapes },
	{ .create = cod_oci_allow_device_paths, .wanted = cod_home_is_wanted },
	{ "a virtual cloud network", OWN_PART(vcn), .remove = cod_oci_remove_vcn },
	{ "an internet gateway", OWN_PART(internet_gateway), .remove = cod_oci_remove_internet_gateway },
	{ "a NAT gateway", PART(nat_gateway), .wanted = cod_oci_wants_nat, .remove = cod_oci_remove_nat_gateway },
	{ "a route table for the head", OWN_PART(head_routes), .remove = cod_oci_remove_routes },
	{ "a route table for the nodes", PART(nodes_routes), .wanted = cod_oci_wants_nat },
	{ "a security list for the head", OWN_PART(head_rules), .remove = cod_oci_remove_rules },
	{ "a security list for the nodes", OWN_PART(nodes_rules) },
	{ "a public subnet", OWN_PART(head_subnet), .remove = cod_oci_remove_subnets },
	{ "a private subnet", OWN_PART(nodes_subnet) },
	{ .create = cod_oci_inspect_subnet, .wanted = cod_oci_borrows_subnet },
	{ "a security group for the head", PART(head_group), .wanted = cod_oci_borrows_subnet,
	  .remove = cod_oci_remove_groups },
	{ "a security group for the cluster", PART(cluster_group), .wanted = cod_oci_borrows_subnet },
	{ .create = cod_oci_fill_security_groups, .wanted = cod_oci_borrows_subnet },
	COD_HOME_STEP,
	{ "the head, with its boot volume and a public address", PART(head), .remove = cod_oci_remove_instances },
	{ "a dynamic group for the head", PART(dynamic_group), .wanted = cod_account_grants_head },
	{ "a policy that lets the head resize instance pools", PART(policy), .wanted = cod_account_grants_head },
	{ .create = cod_oci_mention_rule, .wanted = cod_oci_borrows_identity },
	{ .create = cod_oci_learn_head_address },
	{ "an instance configuration", PART(configurations), .per_group = true,
	  .remove = cod_oci_remove_configurations },
	{ "an instance pool", PART(pool), .per_group = true, .remove = cod_oci_remove_pools },
	{ .create = cod_oci_start_head },
	{ .create = cod_oci_attach_home, .wanted = cod_home_is_wanted },
	{ 0 },
};

static bool find_clusters(struct cod_account *account, json_t *clusters, struct cod_error *err)
{
	/* The rest is inside a VCN, which outlasts it. */
	static const char *const collections[] = { "vcns", "networkSecurityGroups", "instances",
		                                   "instanceConfigurations", "instancePools" };
	json_auto_t *resources = json_array();
	for (size_t i = 0; i < COD_COUNT(collections); i++) {
		json_auto_t *all = NULL;
		if (!cod_oci_list(account, collections[i], NULL, &all, err))
			return false;
		json_array_extend(resources, all);
	}
	if (!cod_oci_list_identities(account, resources, err))
		return false;
	cod_json_each (resource, resources)
		json_array_append_new(
			clusters, json_pack("{s:s, s:s}", "id", cod_json_text_at(resource, "freeformTags." COD_TAG_ID),
		                            "name", cod_json_text_at(resource, "freeformTags." COD_TAG_CLUSTER)));
	return true;
}

static const struct cod_stock_image stock_images[] = {
	{ "ubuntu2404", .owner = "Canonical Ubuntu", .name = "24.04" },
	{ 0 },
};

static const struct cod_cloud_driver driver = {
	.title = "OCI",
	.head_type = "VM.Standard.E5.Flex",
	.node_type = "VM.Standard.E5.Flex",
	.image_id_pattern = "ocid1\\.image\\..+",
	.why_no_spot = "OCI does not allow preemptible instances in an instance pool",
	.poll_ms = 3 * COD_SECOND,
	.interconnect = { .why_not = "RDMA on OCI needs a cluster network of bare-metal shapes, and cod makes instance "
	                             "pools of virtual machines; leave it out, and use --close-placement" },
	.stock_images = stock_images,
	.locate = cod_oci_locate,
	.log_in = cod_oci_log_in,
	.authorise = cod_oci_authorise,
	.classify = cod_oci_classify,
	.steps = steps,
	.list_machines = cod_oci_list_machines,
	.grow = cod_oci_grow,
	.remove_machines = cod_oci_remove_machines,
	.update_template = cod_oci_update_template,
	.remove_group = cod_oci_remove_group,
	.stop = cod_oci_stop,
	.console = cod_oci_console,
	.find_clusters = find_clusters,
	.list_homes = cod_oci_list_homes,
	.create_home = cod_oci_create_home,
	.claim_home = cod_oci_claim_home,
	.delete_home = cod_oci_delete_home,
	.list_types = cod_oci_list_types,
	.list_images = cod_oci_list_images,
	.publish = cod_oci_publish,
	.delete_image = cod_oci_delete_image,
	.find_stock_image = cod_oci_find_stock_image,
};

const struct cod_provider cod_provider_oci = {
	.name = "oci",
	.image = { COD_FORMAT_QCOW2, COD_ARGV("node", "boot"), COD_ARGV("common", "systemd", "disk", "oci") },
	.user_data_max = 23000, /* 32,000 bytes in base64, less room for the other keys */
	COD_CLOUD_PROVIDER(&driver),
};
