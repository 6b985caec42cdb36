/* Takes users into and out of Slurm's accounts, and loses none of their jobs or limits on the way. */
#pragma once

#include "head/slurm/accounting_state.h"
#include "head/slurm/associations.h"
#include "head/slurm/user_batches.h"

/* What is to be done before the users' own settings are loaded, and after. Zero is nothing. */
struct cod_slurm_moves {
	struct cod_user_batches reopened, defaults;
	char *copies;               /* lines for cod_associations_load() */
	struct cod_strings leavers; /* the users who leave an account */
};

void cod_slurm_moves_free(struct cod_slurm_moves *moves);

/* Notes that @user joins the account @to, and brings the limits that they have in @from, unless that is NULL. */
void cod_slurm_moves_join(struct cod_slurm_moves *moves, const struct cod_associations *database,
                          struct cod_accounted_user *user, const char *from, const char *to);
/* Notes @account as one of the user's closed ones. */
void cod_slurm_moves_leave(struct cod_slurm_moves *moves, struct cod_accounted_user *user, const char *account);
/* Notes that the user's first account is to be their default. */
void cod_slurm_moves_choose_default(struct cod_slurm_moves *moves, const struct cod_associations *database,
                                    const struct cod_user *user);

/* Opens the accounts that users join, with the limits that they bring. */
bool cod_slurm_moves_begin(const struct cod_slurm_moves *moves, const char *cluster, struct cod_error *err);
/* Sets the defaults, and submits the leavers' scrontabs again under those. */
bool cod_slurm_moves_settle(const struct cod_slurm_moves *moves, struct cod_error *err);
