/* Has slurmdbd's accounts follow the spec's [account] sections. */
#pragma once

#include "cluster/spec.h"
#include "head/slurm/accounting_state.h"
#include "head/slurm/associations.h"

/*
 * Passes on what has changed of the sections since @state. It also adds those of @needed, the accounts that users are
 * about to join, which are missing.
 */
bool cod_accounting_accounts_give(const struct cod_spec *spec, const struct cod_strings *needed,
                                  const struct cod_associations *database, struct cod_accounting_state *state,
                                  struct cod_error *err);
/* Notes the sections in @state. Call it once the users have been given too, as their default caps are among that. */
void cod_accounting_accounts_remember(const struct cod_spec *spec, struct cod_accounting_state *state);
/* Deletes each account that a section has made, once the spec no longer names it and it is empty. */
bool cod_accounting_accounts_tidy(const struct cod_spec *spec, struct cod_accounting_state *state,
                                  struct cod_error *err);
