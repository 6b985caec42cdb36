/* What OCI must be told of an imported image before a cluster can use it. These change no image but cod's own. */
#pragma once

#include "providers/cloud/account.h"

/* An imported image is not allowed on every shape, so this adds the cluster's. */
bool cod_oci_allow_shapes(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
/* A volume can be given a device path only if the image allowed that when the instance was launched. */
bool cod_oci_allow_device_paths(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
