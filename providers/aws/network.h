/* The steps that make a cluster's network, its firewall and its head's addresses. */
#pragma once

#include "providers/aws/resources.h"

/* Values of COD_AWS_TAG_PART. */
#define COD_AWS_CLUSTER "cluster"
#define COD_AWS_HEAD "head"

bool cod_aws_makes_network(const struct cod_account *account);
const char *cod_aws_subnet_id(const struct cod_account *account);

bool cod_aws_find_vpc(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_aws_create_vpc(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_aws_remove_vpc(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_find_subnet(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_aws_create_subnet(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_aws_remove_subnet(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_find_gateway(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_aws_create_gateway(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_aws_remove_gateway(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_create_route(struct cod_account *account, const json_t *group, struct cod_error *err);

bool cod_aws_find_firewall(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_aws_create_firewall(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_aws_remove_firewall(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_find_head_firewall(struct cod_account *account, const json_t *group, bool *ret_found,
                                struct cod_error *err);
bool cod_aws_create_head_firewall(struct cod_account *account, const json_t *group, struct cod_error *err);

bool cod_aws_create_rules(struct cod_account *account, const json_t *group, struct cod_error *err);

bool cod_aws_find_interface(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_aws_create_interface(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_aws_remove_interface(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_find_address(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_aws_create_address(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_aws_remove_address(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_create_association(struct cod_account *account, const json_t *group, struct cod_error *err);
