/*
 * Keeps Slurm's nodes and the provider's groups in step with the roster and the queue, pass after pass. It is
 * the Slurm nodes' only writer, and has a thread of its own, so that a slow Slurm never holds up a join.
 */
#pragma once

#include "head/pass.h"

struct cod_reconciler;

struct cod_reconciler *cod_reconciler_new(void);
/* It takes over @context, whose eventfd is also added to after each pass. */
bool cod_reconciler_start(struct cod_reconciler *reconciler, const struct cod_pass_context *context, bool exports_home,
                          struct cod_error *err);
/* It can still be woken after this, to no effect. */
void cod_reconciler_stop(struct cod_reconciler *reconciler);
void cod_reconciler_free(struct cod_reconciler *reconciler);

/* Asks for a pass now, and returns the number of the first one that will begin after this call. */
int64_t cod_reconciler_wake(struct cod_reconciler *reconciler);

/* The latest outcome, which stays as it is until it is released. */
const struct cod_outcome *cod_reconciler_hold(struct cod_reconciler *reconciler);
void cod_reconciler_release(struct cod_reconciler *reconciler);
