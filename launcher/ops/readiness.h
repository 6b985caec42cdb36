/* Whether a cluster can do its work: what "ready", and the success of a start or an update, stand for. */
#pragma once

#include "launcher/ops/status.h"

/* Whether, by @status, each group that should have nodes now has one that takes jobs or that an admin has closed. */
bool cod_groups_are_usable(const struct cod_spec *spec, const struct cod_status *status);
/* Waits until that is so, and then tries a job. A failed node gets @recovery_ms to come right. */
bool cod_check_partitions(const struct cod_remote *remote, int64_t recovery_ms, struct cod_error *err);
/* Tries a job in each partition that can have one now, if the user has changed Slurm's configuration. */
bool cod_test_partitions(const struct cod_remote *remote, const struct cod_status *status, struct cod_error *err);

/*
 * Waits until the running nodes have taken the head's users, files, mounts and hook. If it @stops_at_failure, it fails
 * when one has failed that had not in the status @before. *@ret_waiting counts those that must first finish their jobs.
 */
bool cod_await_change(const struct cod_remote *remote, const struct cod_status *before, bool stops_at_failure,
                      size_t *ret_waiting, struct cod_error *err);
/* Gives the nodes that worked in the status @before some time to work again, and fails if one then has failed. */
bool cod_await_returning_nodes(const struct cod_remote *remote, const struct cod_status *before, struct cod_error *err);
