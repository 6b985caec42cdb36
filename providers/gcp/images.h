/* Images, which reach Compute Engine through a bucket that lasts as long as the import. */
#pragma once

#include "providers/cloud/driver.h"

bool cod_gcp_list_images(struct cod_account *account, json_t *images, struct cod_error *err);
bool cod_gcp_publish(struct cod_account *account, const char *path, const json_t *tags, char **ret_id,
                     struct cod_error *err);
bool cod_gcp_delete_image(struct cod_account *account, const json_t *image, struct cod_error *err);
bool cod_gcp_find_stock_image(struct cod_account *account, const struct cod_stock_image *image, char **ret_id,
                              struct cod_error *err);
