/* Which of Azure's clouds, region and subscription: from flags, the environment and the files of Azure's CLI. */
#pragma once

#include "providers/azure/state.h"

/* What the id of a subscription, a tenant or a client must match to go into a URL. */
#define COD_AZURE_ID_PATTERN "[A-Za-z0-9][A-Za-z0-9.-]{0,254}"

/* It also sets the base URLs and the token's audience in the account's state. */
bool cod_azure_locate(struct cod_account *account, struct cod_error *err);
