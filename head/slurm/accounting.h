/*
 * slurmdbd's configuration, and the users' accounts and caps in its database. An admin may change those with sacctmgr
 * too, so cod remembers what it has given the database, and passes on only what has changed in the spec since.
 */
#pragma once

#include "common/json.h"

bool cod_accounting_configure(const json_t *spec, struct cod_error *err);
/* Waits for slurmctld, and has slurmdbd follow @spec. Of the users that it has besides, only former ones are removed.
 */
bool cod_accounting_follow(const json_t *spec, struct cod_error *err);
/* Has the next of those pass on what @restated ({name, keys}, or NULL) names, changed or not. */
bool cod_accounting_restate(const json_t *restated, struct cod_error *err);
/* Whether a user is still in an account that they have left, which one of those will end once its jobs have. */
bool cod_accounting_has_closed_accounts(void);
