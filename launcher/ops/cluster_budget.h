/* The cluster's own budget, as the commands that start machines heed it. The head heeds it when it autoscales. */
#pragma once

#include "cluster/diff.h"
#include "launcher/ops/remote.h"

/*
 * Asks the head whether the budget of @spec, which need not be in force yet, is spent. If so, *@ret_reason says that
 * and how to raise it, as part of a sentence. Otherwise, and if there is no budget, it is NULL.
 */
bool cod_cluster_budget_ask(const struct cod_remote *remote, const struct cod_spec *spec, char **ret_reason,
                            struct cod_error *err);
/* Fails with COD_ERROR_QUOTA if it is spent. */
bool cod_cluster_budget_check(const struct cod_remote *remote, const struct cod_spec *spec, struct cod_error *err);
/* The same for an update to @wanted, but only if that asks for new machines. Any other may go on without them. */
bool cod_cluster_budget_check_update(const struct cod_remote *remote, const struct cod_spec *wanted,
                                     const struct cod_diff *diff, struct cod_error *err);
/* The same for an upgrade, but only if that would remove nodes which the cluster is meant to keep. */
bool cod_cluster_budget_check_upgrade(const struct cod_remote *remote, struct cod_error *err);

/* Refuses a budget in dollars that nothing could ever count against, and warns of one that misses some machines. */
bool cod_cluster_budget_check_prices(const struct cod_provider *provider, const struct cod_spec *spec,
                                     struct cod_error *err);
