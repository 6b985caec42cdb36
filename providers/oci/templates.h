/* A node group has an instance configuration for each of its types. None can be edited, so they are replaced. */
#pragma once

#include "providers/cloud/account.h"

bool cod_oci_find_configurations(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                                 struct cod_error *err);
/* Makes those that were not found. */
bool cod_oci_create_configurations(struct cod_account *account, const struct cod_group *group, struct cod_error *err);

/* The id of the newest for @type. The head calls this too. */
bool cod_oci_configuration_for(struct cod_account *account, const struct cod_group *group, const char *type,
                               char **ret_id, struct cod_error *err);

/* Makes a new one for each type, and gives the id of the one that takes the place of @present. */
bool cod_oci_renew_configurations(struct cod_account *account, const struct cod_group *group, const char *present,
                                  char **ret_id, struct cod_error *err);
/* Deletes all of @group's but those new ones. */
bool cod_oci_prune_configurations(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
