/*
 * What the head does again and again as root, beside its daemon. Each run is a process of its own with a deadline, so
 * a server that does not answer holds up no other chore, and no join. A chore is to be level-triggered, as any run may
 * be cut short. Every chore that is wanted also runs as soon as the head is up, and whenever its spec has changed.
 */
#pragma once

#include "cluster/spec.h"

struct cod_chore {
	const char *name;
	int64_t period_ms; /* from the end of one run to the start of the next */
	int64_t timeout_ms;
	/* It changes what a change of settings also does, so it has that lock while it runs, and waits its turn. */
	bool needs_lock;
	/* It is asked about once a second while the chore is due, so it must be cheap. */
	bool (*is_wanted)(const struct cod_spec *spec);
	bool (*run)(const struct cod_spec *spec, struct cod_error *err);
};

/* It ends with NULL. */
extern const struct cod_chore *const cod_chores[];
