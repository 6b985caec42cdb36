/* Creates, changes and removes the instance pool of a group of nodes. */
#pragma once

#include "providers/cloud/account.h"

bool cod_oci_find_pool(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                       struct cod_error *err);
bool cod_oci_create_pool(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_oci_update_template(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_oci_remove_group(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
