/* Makes out a cluster whose record is damaged beyond repair, well enough to list, stop and delete it. */
#pragma once

#include "launcher/ops/remote.h"

/*
 * Finds the provider and the id of @remote's cluster, which is as cod_cluster_open_even_damaged() gave it. @cloud is
 * the one that the user named, or NULL. If the cluster is known to be elsewhere, only its provider is set.
 */
bool cod_salvage(struct cod_remote *remote, const char *cloud, struct cod_error *err);
