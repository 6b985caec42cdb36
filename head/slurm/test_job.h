/* Finds out whether a partition can run a job, in the only sure way. */
#pragma once

#include "common/error.h"

/*
 * Asks slurmctld whether it could place a job in @partition, and with @has_idle_node runs a small one there. A job that
 * is turned away by a limit or an admin's own rule, or that finds the nodes busy, says nothing against the partition.
 */
bool cod_slurm_test_partition(const char *partition, bool has_idle_node, struct cod_error *err);
