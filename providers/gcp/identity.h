/* The service account with which the head resizes its groups or stops the cluster, and its rights. */
#pragma once

#include "providers/cloud/account.h"

/* The address of the head's service account, or NULL if it is to have none. */
char *cod_gcp_head_identity(const struct cod_account *account);

/* Makes the reads that a removal would, so that a user who could not clean up is stopped before anything exists. */
bool cod_gcp_check_iam(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_create_service_account(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_create_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
bool cod_gcp_grant_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
/* Whether cod's role must let the head stop itself. */
bool cod_gcp_grants_stop(const struct cod_account *account);
/* Adds that right to a role that was made before the cluster had stop-after. */
bool cod_gcp_extend_role(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
/* Removes the grant, the role and the service account. It asks IAM nothing about a cluster that never had them. */
bool cod_gcp_remove_identity(struct cod_account *account, bool *ret_found, struct cod_error *err);
