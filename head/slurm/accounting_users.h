#pragma once

#include "cluster/spec.h"
#include "head/slurm/accounting_state.h"

/* Gives slurmdbd what has changed of @spec's accounts and users since @state, and brings that up to date for the caller
 * to store. */
bool cod_accounting_users_follow(const struct cod_spec *spec, struct cod_accounting_state *state,
                                 struct cod_error *err);
