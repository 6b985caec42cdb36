#include "firstboot/resources.h"

#include "cluster/site.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "discovery/gpus.h"
#include "discovery/hardware.h"

#define SMT_CONTROL "/sys/devices/system/cpu/smt/control"
#define DRIVER_PATIENCE_MS (3 * COD_MINUTE)
#define STAND_IN_PATIENCE_MS (30 * COD_SECOND)

/* NVIDIA's driver makes its device files only when something asks for a card. */
static json_t *await_gpus(struct cod_host *machine, int promised, int *ret_expected)
{
	cod_autofree char *waker = machine->is_real ? cod_process_find("nvidia-smi") : NULL;
	int on_bus = machine->is_real ? cod_gpus_on_bus("") : 0;
	*ret_expected = promised ?: waker ? on_bus : 0;
	if (on_bus > 0 && *ret_expected == 0)
		cod_log("this machine has NVIDIA cards, but the image has no driver for them; launch with 'with = "
		        "nvidia'");
	if (*ret_expected > 0)
		cod_host_enter(machine, "gpus");
	struct cod_backoff backoff = { 100, 2 * COD_SECOND };
	for (int64_t deadline = cod_now_ms() + (machine->is_real ? DRIVER_PATIENCE_MS : STAND_IN_PATIENCE_MS);;) {
		if (waker && on_bus > 0)
			cod_run(&(struct cod_error){ 0 }, waker, "-L");
		json_t *gpus = cod_gpus_find("");
		if ((int)json_array_size(gpus) >= *ret_expected || cod_now_ms() >= deadline ||
		    !cod_backoff_sleep(&backoff))
			return gpus;
		json_decref(gpus);
	}
}

static void find_sockets(const json_t *gpus, struct cod_shape *shape)
{
	cod_autofree char *digits = cod_copy("");
	cod_json_each (gpu, shape->sockets > 1 ? gpus : NULL) {
		cod_autofree char *cpus = cod_gpu_near_cpus("", cod_json_text(gpu, "path"));
		cod_append(&digits, "%d", cpus ? cod_hardware_socket_of("", cpus) : -1);
	}
	cod_shape_set_gpu_sockets(shape, digits);
}

/* With these Slurm gives a job the cores beside its GPU. It takes only a whole socket's, by its own numbers. */
static void append_near_cores(char **text, size_t gpu, const struct cod_shape *shape)
{
	if (!*shape->gpu_sockets)
		return;
	int first = (shape->gpu_sockets[gpu] - '0') * shape->cores;
	cod_append(text, " Cores=%d-%d", first, first + shape->cores - 1);
}

static bool list_for_slurm(const json_t *gpus, const json_t *group, const struct cod_shape *shape,
                           struct cod_error *err)
{
	cod_autofree char *type = cod_group_gpu_type(group), *text = cod_copy("");
	cod_json_each (gpu, gpus) {
		cod_append(&text, "Name=gpu%s%s File=%s Flags=%s_gpu_env", type ? " Type=" : "", type ?: "",
		           cod_json_text(gpu, "path"), cod_json_text_at(gpus, "0.vendor"));
		append_near_cores(&text, gpu_index, shape);
		cod_append(&text, "\n");
	}
	return cod_file_put(COD_GPUS_PATH, text, 0644, err);
}

bool cod_resources_prepare(struct cod_host *machine, const json_t *group, struct cod_shape *ret,
                           struct cod_error *err)
{
	int threads = (int)cod_json_integer(group, "threads-per-core"), expected;
	/* Where the kernel cannot switch them off, Slurm is at least not told of them. */
	if (threads == 1 && machine->is_real && !machine->is_existing)
		cod_file_poke(SMT_CONTROL, "off", &(struct cod_error){ 0 });
	if (!cod_hardware_measure("", ret, err))
		return false;
	ret->threads = (int)cod_min(ret->threads, threads ?: ret->threads);

	json_auto_t *gpus = await_gpus(machine, cod_group_gpus(group), &expected);
	ret->gpus = (int)json_array_size(gpus);
	if (ret->gpus == 0 && expected > 0)
		return cod_fail(err, COD_ERROR_FAILED,
		                "none of its %d GPU%s has appeared; does the image have a driver ('with = nvidia')?",
		                expected, cod_plural(expected));
	if (ret->gpus < expected)
		cod_log("only %d of its %d GPUs have appeared; going on with those", ret->gpus, expected);
	find_sockets(gpus, ret);
	return list_for_slurm(gpus, group, ret, err);
}
