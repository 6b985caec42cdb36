/* The projects on the head: their gids, groups and folders, at its boot and when its spec changes. */
#pragma once

#include "cluster/spec.h"

/* In these two, the users of @wanted must have their uids. */

/* Completes @wanted with gids, or refuses it. Nothing else changes. */
bool cod_head_projects_check(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err);
/* Does that, notes the gids as used, and follows @wanted. */
bool cod_head_projects_admit(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err);
/* Makes the groups and the folders what @spec says. The folder of a project that it lacks is closed, and kept. */
bool cod_head_projects_follow(const struct cod_spec *spec, struct cod_error *err);
/* All of it for the boot, which has the lock on the head's config. The gids are stored there. */
bool cod_head_projects_boot(struct cod_error *err);
