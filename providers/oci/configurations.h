/* Finds the instance configurations of a node group, which has one for each of its types. The head calls these too. */
#pragma once

#include "providers/cloud/account.h"

char *cod_oci_configuration_role(const struct cod_group *group, const char *type);
/* Its id, or NULL unless it has been found or made. */
const char *cod_oci_known_configuration(const struct cod_account *account, const struct cod_group *group,
                                        const char *type);

bool cod_oci_find_configurations(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                                 struct cod_error *err);
/* The id of the newest for @type. */
bool cod_oci_configuration_for(struct cod_account *account, const struct cod_group *group, const char *type,
                               char **ret_id, struct cod_error *err);
