/* Checks that a node's mounts answer and that its disks have room, in a thread that a dead server may hold for ever. */
#pragma once

#include "cluster/health.h"

/* Each list has paths. */
struct cod_file_systems {
	struct cod_strings mounts;  /* something must be mounted there, and answer */
	struct cod_strings folders; /* they must answer if they exist */
	struct cod_strings disks;   /* they must have room if they exist */
};

void cod_file_systems_free(struct cod_file_systems *systems);

struct cod_probe;

/* *@stuck, NULL at first, holds a look that has not returned. While that lasts, the check fails at once. */
bool cod_file_systems_check(const struct cod_file_systems *systems, int64_t timeout_ms, struct cod_probe **stuck,
                            struct cod_health *health);
