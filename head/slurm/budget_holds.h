/*
 * Keeps the jobs of an account from starting while one of its budgets is spent.
 *
 * Slurm's own GrpTRESMins does not serve for a budget. The usage that it counts decays with fair share and begins only
 * when it is set, and it either kills running jobs or never starts one that has no time limit. So cod does the
 *counting, and then sets the account's GrpTRESRunMins to 0, which Slurm looks at only before it starts a job. squeue
 *then gives one of these reasons:
 *
 *	AssocGrpCPURunMinutesLimit	for CPU-hours
 *	AssocGrpGRESRunMinutes		for GPU-hours, and only to jobs that ask for a GPU
 *	AssocGrpBillingRunMinutes	for dollars
 */
#pragma once

#include "cluster/budget_use.h"
#include "cluster/spec.h"

/* Whether any account is held. It is cheap. */
bool cod_budget_holds_exist(void);
/* Holds the accounts that have spent one of @uses, and lets go of the others. An admin's own limit is put back then. */
bool cod_budget_holds_follow(const struct cod_spec *spec, const struct cod_budget_uses *uses, struct cod_error *err);
