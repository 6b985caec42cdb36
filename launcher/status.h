/* A cluster's status: what its provider says of the machines, joined with what its head says of them. */
#pragma once

#include "launcher/remote.h"

/*
 * As `cod status --json` prints it. @machines is the provider's list, and @roster the head's answer, or NULL if there
 * was none.
 */
json_t *cod_status_merge(const struct cod_cluster *cluster, const json_t *machines, const json_t *roster);
/* A head that cannot be reached is a state, not a failure. */
bool cod_status_read(const struct cod_remote *remote, json_t **ret, struct cod_error *err);

/* The machine that has @wanted as its name or instance id; NULL is the head. */
bool cod_status_find_machine(const struct cod_remote *remote, const char *wanted, json_t **ret, struct cod_error *err);
/* False for the head of release 0.1.0, which cannot test a partition or put a change off. */
bool cod_head_is_current(const json_t *status);

/* A machine's name, or before it has one, its instance id. */
const char *cod_machine_label(const json_t *machine);
bool cod_machine_is(const json_t *machine, const char *state);
