/* What a machine offers to jobs. */
#pragma once

#include "common/schema.h"

#define COD_GPUS_MAX 64

struct cod_shape {
	int sockets, cores, threads; /* cores per socket, threads per core */
	int64_t memory_mib;
	int gpus;
	/* A digit for each GPU, in the order of their devices. Empty with one socket, or if any is unknown. */
	char gpu_sockets[COD_GPUS_MAX + 1];
};

/* Reading refuses a shape that Slurm could not have. */
extern const struct cod_schema cod_shape_schema;

static inline int cod_shape_cpus(const struct cod_shape *shape)
{
	return shape->sockets * shape->cores * shape->threads;
}

/* Leaves them empty unless @digits names one of the shape's sockets for each of its GPUs. */
void cod_shape_set_gpu_sockets(struct cod_shape *shape, const char *digits);
/* Whether a Slurm node of the shape @declared can stand for a machine. Machines of one type differ a little in memory.
 */
bool cod_shape_suits(const struct cod_shape *declared, const struct cod_shape *machine);
bool cod_shape_falls_short(const struct cod_shape *machine, const struct cod_shape *declared);
int cod_shape_compare(const struct cod_shape *a, const struct cod_shape *b);
