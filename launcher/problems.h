/* What is amiss in a cluster that its machines' states do not show. */
#pragma once

#include "cluster/cluster.h"

/* An array of sentences, each with its remedy. */
json_t *cod_status_problems(const struct cod_cluster *cluster, const json_t *status);
