#include "cluster/shape.h"

#define CPUS_MAX 65533 /* Slurm counts them in 16 bits */
#define MEMORY_MAX_MIB ((int64_t)1 << 32)

void cod_shape_set_gpu_sockets(struct cod_shape *shape, const char *digits)
{
	char sockets[] = "0123456789";
	sockets[cod_min(shape->sockets, (int)strlen(sockets))] = '\0';
	size_t count = strlen(digits);
	bool fits = shape->sockets > 1 && count == (size_t)shape->gpus && strspn(digits, sockets) == count;
	snprintf(shape->gpu_sockets, sizeof(shape->gpu_sockets), "%s", fits ? digits : "");
}

/* Whether @less is within a fiftieth of @more, or above it. */
static bool has_nearly(int64_t less, int64_t more)
{
	return less * 50 >= more * 49;
}

bool cod_shape_suits(const struct cod_shape *declared, const struct cod_shape *machine)
{
	if (declared->sockets != machine->sockets || declared->cores != machine->cores ||
	    declared->threads != machine->threads)
		return false;
	if (declared->gpus != machine->gpus || !cod_equal(declared->gpu_sockets, machine->gpu_sockets))
		return false;
	return declared->memory_mib <= machine->memory_mib && has_nearly(declared->memory_mib, machine->memory_mib);
}

bool cod_shape_falls_short(const struct cod_shape *machine, const struct cod_shape *declared)
{
	if (cod_shape_cpus(machine) < cod_shape_cpus(declared) || machine->gpus < declared->gpus)
		return true;
	return !has_nearly(machine->memory_mib, declared->memory_mib);
}

int cod_shape_compare(const struct cod_shape *a, const struct cod_shape *b)
{
	if (a->gpus != b->gpus)
		return a->gpus - b->gpus;
	if (cod_shape_cpus(a) != cod_shape_cpus(b))
		return cod_shape_cpus(a) - cod_shape_cpus(b);
	if (a->memory_mib != b->memory_mib)
		return a->memory_mib > b->memory_mib ? 1 : -1;
	if (a->sockets != b->sockets)
		return a->sockets - b->sockets;
	if (a->threads != b->threads)
		return a->threads - b->threads;
	return strcmp(a->gpu_sockets, b->gpu_sockets);
}

static bool within(int64_t value, int64_t max)
{
	return value >= 1 && value <= max;
}

static bool has_possible_cpus(const struct cod_shape *shape)
{
	if (!within(shape->sockets, CPUS_MAX) || !within(shape->cores, CPUS_MAX) || !within(shape->threads, CPUS_MAX))
		return false;
	return within((int64_t)shape->sockets * shape->cores * shape->threads, CPUS_MAX);
}

static bool complete(void *object, struct cod_error *err)
{
	struct cod_shape *shape = object;
	if (!has_possible_cpus(shape) || !within(shape->memory_mib, MEMORY_MAX_MIB))
		return cod_fail(err, COD_ERROR_INVALID,
		                "the shape needs sockets, cores and threads that make 1 to %d CPUs, and memory_mib",
		                CPUS_MAX);

	shape->gpus = (int)cod_min(cod_max(shape->gpus, 0), COD_GPUS_MAX);
	cod_autofree char *digits = cod_copy(shape->gpu_sockets);
	cod_shape_set_gpu_sockets(shape, digits);
	return true;
}

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_shape, gpus, "gpus", .always = true),
	COD_FIELD(struct cod_shape, sockets, "sockets", .always = true),
	COD_FIELD(struct cod_shape, cores, "cores", .always = true),
	COD_FIELD(struct cod_shape, threads, "threads", .always = true),
	COD_FIELD(struct cod_shape, memory_mib, "memory_mib", .always = true),
	COD_FIELD(struct cod_shape, gpu_sockets, "gpu_sockets"),
	{ 0 },
};

const struct cod_schema cod_shape_schema = { .size = sizeof(struct cod_shape), .fields = fields, .complete = complete };
