/* A raw disk becomes a snapshot, block by block, and that an AMI. It takes no bucket and no import role. */
#pragma once

#include "providers/aws/resources.h"

bool cod_aws_list_images(struct cod_account *account, struct cod_published_images *images, struct cod_error *err);
bool cod_aws_publish(struct cod_account *account, const char *path, const struct cod_pairs *tags, char **ret_id,
                     struct cod_error *err);
bool cod_aws_delete_image(struct cod_account *account, const struct cod_published_image *image, struct cod_error *err);
bool cod_aws_find_stock_image(struct cod_account *account, const struct cod_stock_image *image, char **ret_id,
                              struct cod_error *err);
