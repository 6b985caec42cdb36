/* A cloud's own images of Debian and Ubuntu. */
#pragma once

#include "providers/cloud/driver.h"

/* Whether the cloud's image is to be looked up: "stock" is set, and "image" does not name one of that distribution. */
bool cod_cloud_wants_stock_image(const struct cod_account *account);
/* It uses no network. */
bool cod_cloud_check_stock(const struct cod_account *account, struct cod_error *err);
bool cod_cloud_find_stock_image(struct cod_account *account, char **ret_id, struct cod_error *err);
