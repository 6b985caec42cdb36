/*
 * The daemon serves the metrics, and a chore collects them, as that needs root and waits for Slurm. The daemon asks by
 * making one file, and the chore answers with another. So nothing is collected on a cluster that nobody scrapes.
 */
#pragma once

#include "cluster/protocol.h"

#define COD_METRICS_FOLDER COD_MACHINE_RUN "/metrics"
#define COD_METRICS_REQUEST COD_METRICS_FOLDER "/request"
#define COD_METRICS_PATH COD_METRICS_FOLDER "/text"
