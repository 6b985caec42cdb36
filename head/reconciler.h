/*
 * Keeps Slurm's node records in step with the roster: look, plan, act, and again. It is their only writer, and has a
 * thread of its own, so that a slow Slurm never holds up a join.
 */
#pragma once

#include "head/roster.h"
#include "head/slurm/view.h"

struct cod_reconciler;

/* What the latest pass saw. */
struct cod_outcome {
	int64_t pass;
	bool settled; /* it found nothing to do */
	struct cod_view view;
	char error[512]; /* "" if all went well */
};

/* Adds to the eventfd @notify after each pass, and whenever it has admitted members. */
bool cod_reconciler_start(const json_t *spec, struct cod_roster *roster, bool exports_home, int notify,
                          struct cod_reconciler **ret, struct cod_error *err);
void cod_reconciler_stop(struct cod_reconciler *reconciler);
COD_DEFINE_CLEANUP(struct cod_reconciler *, cod_reconciler_stop)

/* Asks for a pass now, and returns the number of the first one that will begin after this call. */
int64_t cod_reconciler_wake(struct cod_reconciler *reconciler);

/* The outcome stays as it is until it is released. */
const struct cod_outcome *cod_reconciler_hold(struct cod_reconciler *reconciler);
void cod_reconciler_release(struct cod_reconciler *reconciler);
