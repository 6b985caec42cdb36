/* Only the head can see the homes, so it decides which uid each user has. */
#pragma once

#include "system/used_ids.h"

/*
 * Gives each user of @spec who has no uid the one that was theirs, or else one that was never anyone's. Refuses a uid
 * that is another's. The outcome is added to @ids, for the caller to store.
 */
bool cod_uids_settle(struct cod_spec *spec, struct cod_used_ids *ids, struct cod_error *err);
