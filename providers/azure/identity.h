/* The machines' managed identities, and the head's role. */
#pragma once

#include "providers/azure/api.h"

/* The head's "identity"; NULL if it is to have none. */
json_t *cod_azure_head_identity(const struct cod_account *account);
/* Gives @body, which creates or patches a scale set and has its "tags", the identity of @group. @set may be NULL. */
void cod_azure_set_job_identity(const struct cod_group *group, const json_t *set, json_t *body);

bool cod_azure_find_role(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                         struct cod_error *err);
bool cod_azure_create_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_azure_remove_role(struct cod_account *account, bool *ret_found, struct cod_error *err);
/* Adds the cluster of each role that cod has made, if roles may be read. */
bool cod_azure_find_role_owners(struct cod_account *account, struct cod_found_clusters *clusters,
                                struct cod_error *err);

bool cod_azure_assign_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_azure_remove_assignment(struct cod_account *account, bool *ret_found, struct cod_error *err);
