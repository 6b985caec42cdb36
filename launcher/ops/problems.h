/* What is amiss in a cluster that its machines' states do not show. */
#pragma once

#include "launcher/ops/status.h"

/* Fills in the problems of @status from its other members. */
void cod_problems_add(const struct cod_cluster *cluster, struct cod_status *status);
