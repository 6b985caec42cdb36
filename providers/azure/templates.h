/* A scale set's model, from which its new members are made. */
#pragma once

#include "providers/azure/api.h"

json_t *cod_azure_network_profile(const struct cod_account *account, bool accelerated);
bool cod_azure_update_template(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
