#pragma once

#include "launcher/remote.h"

/*
 * Waits, showing progress, until Slurm answers and @count nodes can take jobs, not counting the instances in the array
 * @ignored. A failure names the machines that are missing, and why.
 */
bool cod_wait_for_nodes(const struct cod_remote *remote, int64_t count, const json_t *ignored, json_t **ret_status,
                        struct cod_error *err);
