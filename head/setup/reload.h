#pragma once

#include "common/error.h"

/* Has slurmdbd follow the head's config, and unless @accounts_only, the daemon and through it the nodes. */
bool cod_reload(bool accounts_only, struct cod_error *err);
