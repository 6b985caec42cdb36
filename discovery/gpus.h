/* This machine's NVIDIA and AMD GPUs. @root is "" but in tests. */
#pragma once

#include "common/json.h"

/* The "path" of each one's device file, and its "vendor": nvidia or amd. */
json_t *cod_gpus_find(const char *root);
/* The CPUs that are nearest to the one with the device file @path, as a list such as "0-15,32-47". NULL if unknown. */
char *cod_gpu_near_cpus(const char *root, const char *path);
/* How many NVIDIA cards the PCI bus has, whether or not a driver has taken them. */
int cod_gpus_on_bus(const char *root);
