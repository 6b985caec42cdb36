/* Which of a user's limits slurmdbd has to be given, in each of their accounts. */
#pragma once

#include "common/map.h"
#include "head/slurm/accounting_state.h"

struct cod_user_change {
	const struct cod_user *user;
	struct cod_accounted_user *last;
	/* Each struct cod_slurm_account by its name: as the spec has it, and as it was last given. */
	const struct cod_map *sections, *last_sections;
};

/* Whether the setting that is this @member of the user is to be given again, changed or not. */
bool cod_user_change_restates(const struct cod_user_change *change, const void *member);

/* These give settings for a line of `sacctmgr load`, or "". First, for an account that the user is in already. */
char *cod_user_limits_changed(const struct cod_user_change *change, const char *account);
/* For one that they join, with the limits that they had in @from, unless that is NULL. */
char *cod_user_limits_on_arrival(const struct cod_user_change *change, const char *account, const char *from);

/* Notes the user's own limits as given. */
void cod_user_limits_remember(const struct cod_user_change *change);
