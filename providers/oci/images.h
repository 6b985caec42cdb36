/* Custom images, which OCI imports from a bucket that exists only meanwhile. */
#pragma once

#include "providers/cloud/account.h"

bool cod_oci_list_images(struct cod_account *account, struct cod_published_images *images, struct cod_error *err);
bool cod_oci_publish(struct cod_account *account, const char *path, const struct cod_pairs *tags, char **ret_id,
                     struct cod_error *err);
bool cod_oci_delete_image(struct cod_account *account, const struct cod_published_image *image, struct cod_error *err);
bool cod_oci_find_stock_image(struct cod_account *account, const struct cod_stock_image *image, char **ret_id,
                              struct cod_error *err);
