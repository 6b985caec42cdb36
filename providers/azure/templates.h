/* A scale set's model, from which its new members are made. */
#pragma once

#include "providers/azure/api.h"

/* Adds to the scale set's @tags what the head has to know of @group's types. */
bool cod_azure_tag_types(struct cod_account *account, const struct cod_group *group, json_t *tags,
                         struct cod_error *err);
json_t *cod_azure_network_profile(const struct cod_account *account, bool accelerated);
/* Adds to @patch what makes the new members of @set be of @type, if they are not. */
bool cod_azure_change_type(struct cod_account *account, const json_t *set, const char *type, json_t *patch,
                           struct cod_error *err);
bool cod_azure_update_template(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
