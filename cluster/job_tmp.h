#pragma once

#include "cluster/protocol.h"

/* Where a real node keeps each running job's own /tmp and /var/tmp. */
#define COD_JOB_TMP_FOLDER COD_MACHINE_STATE "/job-tmp"
