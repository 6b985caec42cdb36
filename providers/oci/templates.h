/* Makes a group's instance configurations. None can be edited, so they are replaced. */
#pragma once

#include "providers/cloud/account.h"

/* Makes those that were not found. */
bool cod_oci_create_configurations(struct cod_account *account, const struct cod_group *group, struct cod_error *err);

/* Makes the one for @type anew if someone has deleted it. */
bool cod_oci_use_type(struct cod_account *account, const struct cod_group *group, const char *type,
                      struct cod_error *err);

/* Makes a new one for each type, and gives the id of the one that takes the place of @present. */
bool cod_oci_renew_configurations(struct cod_account *account, const struct cod_group *group, const char *present,
                                  char **ret_id, struct cod_error *err);
/* Deletes all of @group's but those new ones. */
bool cod_oci_prune_configurations(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
