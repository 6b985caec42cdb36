/*
 * Slurm would never start the jobs of an association that is gone. So an account that a user has left is at first only
 * closed to further jobs of theirs, and they are taken out of it once they have none there.
 */
#pragma once

#include "head/slurm/accounting_state.h"
#include "head/slurm/associations.h"

/* Slurm looks at this limit only when a job is submitted. */
#define COD_ACCOUNT_CLOSED "GrpSubmitJobs=0"
#define COD_ACCOUNT_REOPENED "GrpSubmitJobs=-1"

/*
 * Closes them, moves the jobs that wait there to their users' default accounts, and forgets those that users could be
 * taken out of. It is to be called again for as long as one of @users has any.
 */
bool cod_closed_accounts_follow(const struct cod_associations *database, const struct cod_accounted_users *users,
                                struct cod_error *err);
