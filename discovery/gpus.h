/* This machine's NVIDIA and AMD GPUs. @root is "" but in tests. */
#pragma once

#include "common/list.h"

enum cod_gpu_vendor {
	COD_GPU_NVIDIA,
	COD_GPU_AMD,
};

struct cod_gpu {
	char *path; /* of its device file */
	enum cod_gpu_vendor vendor;
};

struct cod_gpus {
	struct cod_gpu *items;
	size_t count;
};

/* Lists them in the order of their device files. */
void cod_gpus_find(const char *root, struct cod_gpus *ret);
void cod_gpus_free(struct cod_gpus *gpus);
/* The CPUs that are nearest to the one with the device file @path, as a list such as "0-15,32-47". NULL if unknown. */
char *cod_gpu_near_cpus(const char *root, const char *path);
/* How many NVIDIA cards the PCI bus has, whether or not a driver has taken them. */
int cod_gpus_on_bus(const char *root);
