/*
 * slurmdbd's configuration, and the users' accounts and caps in its database. An admin may change those with sacctmgr
 * too, so cod remembers what it has given the database, and passes on only what has changed in the spec since.
 */
#pragma once

#include "cluster/head_api.h"

bool cod_accounting_configure(const struct cod_spec *spec, struct cod_error *err);
/*
 * Waits for slurmctld, and has slurmdbd follow @spec. Of the users that it has besides, only former ones are removed.
 */
bool cod_accounting_follow(const struct cod_spec *spec, struct cod_error *err);
/* Has the next call of that pass on the settings that @restated names, changed or not. */
bool cod_accounting_restate(const struct cod_restated_user *restated, struct cod_error *err);
/* Whether a user is still in an account that they have left, which following ends once their jobs there have. */
bool cod_accounting_has_closed_accounts(void);
