/* The steps that make a cluster's network and its head's addresses. */
#pragma once

#include "providers/aws/resources.h"

#define COD_AWS_ANYWHERE "0.0.0.0/0"
/* The flags of a call that changes what has just been made, and may be repeated. */
#define COD_AWS_ADJUSTS (COD_AWS_AWAITS_SIGHT | COD_AWS_MAY_EXIST)

bool cod_aws_makes_network(const struct cod_account *account);
const char *cod_aws_subnet_id(const struct cod_account *account);

bool cod_aws_find_vpc(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                      struct cod_error *err);
bool cod_aws_create_vpc(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_aws_remove_vpc(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_find_subnet(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                         struct cod_error *err);
bool cod_aws_create_subnet(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_aws_remove_subnet(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_find_gateway(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                          struct cod_error *err);
bool cod_aws_create_gateway(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_aws_remove_gateway(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_create_route(struct cod_account *account, const struct cod_group *group, struct cod_error *err);

bool cod_aws_find_interface(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                            struct cod_error *err);
bool cod_aws_create_interface(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_aws_remove_interface(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_find_address(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                          struct cod_error *err);
bool cod_aws_create_address(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_aws_remove_address(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_aws_create_association(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
