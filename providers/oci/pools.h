/* A node group is an instance pool. */
#pragma once

#include "providers/cloud/driver.h"

bool cod_oci_find_pool(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_oci_create_pool(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_oci_remove_pools(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_oci_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                  struct cod_error *err);
bool cod_oci_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err);
bool cod_oci_update_template(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_oci_remove_group(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_oci_stop(struct cod_account *account, struct cod_error *err);
