/* Checks that a node still has its GPUs, and that NVIDIA's driver knows of no fault in them. */
#pragma once

#include "cluster/health.h"

/* What one check leaves for the next. It starts as zeros. */
struct cod_gpu_watch {
	int listed; /* the most that nvidia-smi has listed */
	pid_t stuck;
};

/* @expected is how many Slurm was told of. */
bool cod_gpus_check(struct cod_gpu_watch *watch, int expected, int64_t timeout_ms, struct cod_health *health);

/* These judge, and cut up, what nvidia-smi has printed for the two queries. */
bool cod_gpus_judge_errors(struct cod_gpu_watch *watch, int status, char *output, struct cod_health *health);
bool cod_gpus_judge_remaps(char *output, struct cod_health *health);
