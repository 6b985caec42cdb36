/* One cluster file, checked and read into a layer. */
#pragma once

#include "cluster/layer.h"

/*
 * Reads a file into a new @layer. A file of defaults describes no cluster, so it has no groups, users or mounts.
 * @tables are the providers' options.
 */
bool cod_cluster_file_read(const char *path, bool is_defaults, const struct cod_option *const *tables,
                           struct cod_layer *layer, struct cod_error *err);
