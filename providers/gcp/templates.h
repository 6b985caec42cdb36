/* Instance templates. They cannot be edited, so each is named after a hash of what it holds. */
#pragma once

#include "providers/cloud/account.h"

/* Creates the template for @group's nodes of @type as the account now has them, unless it exists. */
bool cod_gcp_ensure_template(struct cod_account *account, const struct cod_group *group, const char *type,
                             char **ret_path, struct cod_error *err);
/* Deletes @group's templates, but for the paths in @kept and any that GCP says is in use. */
bool cod_gcp_prune_templates(struct cod_account *account, const struct cod_group *group, const struct cod_strings *kept,
                             struct cod_error *err);
