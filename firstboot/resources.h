#pragma once

#include "cluster/protocol.h"
#include "system/host.h"

/* Measures what this node offers to jobs as one of @group, and lists its GPUs for Slurm. It waits for late ones. */
bool cod_resources_prepare(struct cod_host *machine, const json_t *group, struct cod_shape *ret,
                           struct cod_error *err);
