/* A cluster whose record is damaged beyond repair, made out well enough to be listed, stopped and deleted. */
#pragma once

#include "launcher/remote.h"

/*
 * Finds the provider and the id of @remote's cluster, which is as cod_cluster_open_even_damaged() gave it. @cloud is
 * the one that the user named, or NULL. If the cluster is known to be elsewhere, only its provider is set.
 */
bool cod_salvage(struct cod_remote *remote, const char *cloud, struct cod_error *err);
