/* The cluster's own network, or its firewall in the user's subnet. Steps note "head-subnet" and "nodes-subnet". */
#pragma once

#include "providers/cloud/driver.h"

bool cod_oci_owns_network(const struct cod_account *account);
bool cod_oci_borrows_subnet(const struct cod_account *account);
bool cod_oci_wants_nat(const struct cod_account *account);
/* The interface of a node of @group, or of the head if that is NULL. */
json_t *cod_oci_vnic_details(const struct cod_account *account, const json_t *group);

/* Each part of the network has the functions of a step. */
#define COD_OCI_DECLARE_PART(part)                                                                                     \
	bool cod_oci_find_##part(struct cod_account *account, const json_t *group, bool *ret_found,                    \
	                         struct cod_error *err);                                                               \
	bool cod_oci_create_##part(struct cod_account *account, const json_t *group, struct cod_error *err)

COD_OCI_DECLARE_PART(vcn);
COD_OCI_DECLARE_PART(internet_gateway);
COD_OCI_DECLARE_PART(nat_gateway);
COD_OCI_DECLARE_PART(head_routes);
COD_OCI_DECLARE_PART(nodes_routes);
COD_OCI_DECLARE_PART(head_rules);
COD_OCI_DECLARE_PART(nodes_rules);
COD_OCI_DECLARE_PART(head_subnet);
COD_OCI_DECLARE_PART(nodes_subnet);
COD_OCI_DECLARE_PART(head_group);
COD_OCI_DECLARE_PART(cluster_group);

bool cod_oci_remove_vcn(struct cod_account *account, bool *ret_found, struct cod_error *err);
bool cod_oci_remove_internet_gateway(struct cod_account *account, bool *ret_found, struct cod_error *err);
bool cod_oci_remove_nat_gateway(struct cod_account *account, bool *ret_found, struct cod_error *err);
bool cod_oci_remove_routes(struct cod_account *account, bool *ret_found, struct cod_error *err);
bool cod_oci_remove_rules(struct cod_account *account, bool *ret_found, struct cod_error *err);
bool cod_oci_remove_subnets(struct cod_account *account, bool *ret_found, struct cod_error *err);
bool cod_oci_remove_groups(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_oci_inspect_subnet(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_oci_fill_security_groups(struct cod_account *account, const json_t *group, struct cod_error *err);
