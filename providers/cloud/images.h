/* cod's images in a cloud. They belong to no cluster, and are known by the hash of their file. */
#pragma once

#include "providers/cloud/driver.h"

/* Uploads the file unless it is there already. */
bool cod_cloud_publish(struct cod_account *account, const char *name, const struct cod_image_file *image_file,
                       char **ret_id, struct cod_error *err);
/* Tells the user which images stay, and how to remove them. */
void cod_cloud_mention_images(struct cod_account *account);
