/* The jobs that run on this node. They outlive slurmd. */
#pragma once

#include "common/base.h"

bool cod_jobs_exist(void);
/* Kills them without a word to slurmctld, which has given them to other nodes, and removes their /tmp. */
void cod_jobs_kill(void);
/* Waits until they have ended, or for @timeout_ms. */
void cod_jobs_await(int64_t timeout_ms);
