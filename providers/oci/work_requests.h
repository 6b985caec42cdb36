/* Work requests, in which OCI says why something that it had accepted did not come about. */
#pragma once

#include "providers/cloud/api.h"

/* Those of @resource. Each has an id and a status. */
bool cod_oci_list_work(struct cod_account *account, const char *resource, json_t **ret, struct cod_error *err);
/* Fails with the first error of a work request, if it has one. */
bool cod_oci_check_work(struct cod_account *account, const char *id, const char *what, struct cod_error *err);
/* Fails with whatever the work requests of @resource say of why it is gone. */
bool cod_oci_explain(struct cod_account *account, const char *resource, const char *what, struct cod_error *err);
