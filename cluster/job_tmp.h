#pragma once

#include "cluster/protocol.h"

/* Where a node that is no container keeps each running job's own /tmp and /var/tmp. */
#define COD_JOB_TMP_FOLDER COD_MACHINE_STATE "/job-tmp"
