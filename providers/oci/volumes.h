/* The home volume: a block volume, and its attachment to the head. */
#pragma once

#include "providers/cloud/driver.h"

bool cod_oci_list_homes(struct cod_account *account, json_t *homes, struct cod_error *err);
bool cod_oci_create_home(struct cod_account *account, json_t **ret_home, struct cod_error *err);
bool cod_oci_claim_home(struct cod_account *account, const json_t *home, struct cod_error *err);
bool cod_oci_delete_home(struct cod_account *account, const json_t *home, struct cod_error *err);

/* A step for a head that runs. OCI detaches the volume, and keeps it, when the head is terminated. */
bool cod_oci_attach_home(struct cod_account *account, const json_t *group, struct cod_error *err);
