/* Moves a user from one of Slurm's accounts to another, and loses none of their jobs or limits on the way. */
#pragma once

#include "head/slurm/accounting_state.h"
#include "head/slurm/associations.h"

/* The account that @user has, or else the default one. */
const char *cod_slurm_account_of(const struct cod_user *user);

/*
 * Gives the user the account @to, with the limits that they have now, and notes the old one in @last as closed.
 * @database is read again if that has changed it.
 */
bool cod_slurm_move_begin(const char *cluster, struct cod_associations *database, struct cod_accounted_user *last,
                          const char *to, struct cod_error *err);
/* Has Slurm take the user's account as their default. */
bool cod_slurm_move_default(const struct cod_associations *database, const struct cod_user *user,
                            struct cod_error *err);
/* Submits their scrontab again, under that default. */
void cod_slurm_move_scrontab(const char *name);
/* Takes the user out of each of their closed accounts in which they have no job left. */
bool cod_slurm_move_finish(const struct cod_associations *database, struct cod_accounted_user *user,
                           struct cod_error *err);
