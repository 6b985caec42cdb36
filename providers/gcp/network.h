/* The steps that make a cluster's network. They note the network, the subnet and the head's addresses. */
#pragma once

#include "providers/cloud/account.h"

bool cod_gcp_owns_network(const struct cod_account *account);
bool cod_gcp_wants_router(const struct cod_account *account);

bool cod_gcp_note_network(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_create_network(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_create_subnet(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_create_inner_rule(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
/*
 * The inner rule has a tag if cod makes the head's identity. From it, a user with no record and no IAM rights can tell
 * whether there is an identity to remove. This sets identity_is_marked if the tag is there.
 */
bool cod_gcp_note_identity_mark(struct cod_account *account, struct cod_error *err);
bool cod_gcp_create_ssh_rule(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_create_router(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_reserve_private_address(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_reserve_public_address(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
