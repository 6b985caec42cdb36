/* The head decides which gid each project has, as it does for the users' uids. */
#pragma once

#include "system/used_ids.h"

/*
 * Gives each project of @spec that has no gid the one that was its own, or else one that was never anyone's. Refuses a
 * gid or a name that is another's. The users must have their uids. The outcome is added to @ids, for the caller to
 * store.
 */
bool cod_gids_settle(struct cod_spec *spec, struct cod_used_ids *ids, struct cod_error *err);
