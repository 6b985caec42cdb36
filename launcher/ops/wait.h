/* Waits for machines to boot. */
#pragma once

#include "launcher/ops/status.h"

/*
 * Waits, showing progress, until Slurm answers and @count nodes can take jobs, not counting the @ignored instances. A
 * failure names the machines that are missing, and why. @ignored and @ret_status may be NULL.
 */
bool cod_wait_for_nodes(const struct cod_remote *remote, int64_t count, const struct cod_strings *ignored,
                        struct cod_status *ret_status, struct cod_error *err);
