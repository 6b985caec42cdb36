/* What this node offers to jobs. The boot calls these in order. */
#pragma once

#include "system/host.h"

/* Measures the CPUs and the memory, with as many threads as @group wants. */
bool cod_resources_measure(const struct cod_host *host, const struct cod_group *group, struct cod_shape *ret,
                           struct cod_error *err);
int cod_resources_expected_gpus(const struct cod_host *host, const struct cod_group *group);
/* Waits for late ones. It fails only if none appears. */
bool cod_resources_await_gpus(const struct cod_host *host, int expected, struct cod_error *err);
/* Adds the GPUs that are there to @shape, and lists them for Slurm. */
bool cod_resources_list_gpus(const struct cod_group *group, struct cod_shape *shape, struct cod_error *err);
