/* Custom images, which OCI imports from a bucket that exists only meanwhile. */
#pragma once

#include "providers/cloud/driver.h"

bool cod_oci_list_images(struct cod_account *account, json_t *images, struct cod_error *err);
bool cod_oci_publish(struct cod_account *account, const char *path, const json_t *tags, char **ret_id,
                     struct cod_error *err);
bool cod_oci_delete_image(struct cod_account *account, const json_t *image, struct cod_error *err);
/* An imported image is not allowed on every shape; this adds the cluster's, if the image is cod's. */
bool cod_oci_allow_shapes(struct cod_account *account, const json_t *group, struct cod_error *err);
/* Nor can a volume be given a device path, unless the image allowed that when the instance was launched. */
bool cod_oci_allow_device_paths(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_oci_find_stock_image(struct cod_account *account, const struct cod_stock_image *image, char **ret_id,
                              struct cod_error *err);
