#include "firstboot/resources.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "discovery/gpus.h"
#include "discovery/hardware.h"

#define SMT_CONTROL "/sys/devices/system/cpu/smt/control"
#define DRIVER_PATIENCE_MS (3 * COD_MINUTE)
#define STAND_IN_PATIENCE_MS (30 * COD_SECOND)

bool cod_resources_measure(const struct cod_host *host, const struct cod_group *group, struct cod_shape *ret,
                           struct cod_error *err)
{
	/* Where the kernel cannot switch the other threads off, Slurm is at least not told of them. */
	if (group->threads_per_core == 1 && host->kind == COD_MACHINE_VM)
		cod_file_poke(SMT_CONTROL, "off", &(struct cod_error){ 0 });
	if (!cod_hardware_measure("", ret, err))
		return false;

	if (group->threads_per_core > 0)
		ret->threads = (int)cod_min(ret->threads, group->threads_per_core);
	return true;
}

/* A container sees the bus of the machine around it, whose cards are not its own. */
static int count_nvidia_cards(const struct cod_host *host)
{
	return host->kind == COD_MACHINE_CONTAINER ? 0 : cod_gpus_on_bus("");
}

int cod_resources_expected_gpus(const struct cod_host *host, const struct cod_group *group)
{
	int promised = cod_group_gpus(group);
	if (promised > 0)
		return promised;

	int cards = count_nvidia_cards(host);
	if (cards == 0)
		return 0;

	cod_autofree char *tool = cod_process_find("nvidia-smi");
	if (tool)
		return cards;
	cod_log("this machine has NVIDIA cards, but the image has no driver for them; launch with 'with = nvidia'");
	return 0;
}

/* NVIDIA's driver makes its device files only when something, here the @waker, asks for a card. */
static int count_gpus(const char *waker)
{
	if (waker)
		cod_run(&(struct cod_error){ 0 }, waker, "-L");

	cod_cleanup(cod_gpus_free) struct cod_gpus gpus = { 0 };
	cod_gpus_find("", &gpus);
	return (int)gpus.count;
}

bool cod_resources_await_gpus(const struct cod_host *host, int expected, struct cod_error *err)
{
	cod_autofree char *waker = count_nvidia_cards(host) > 0 ? cod_process_find("nvidia-smi") : NULL;
	int64_t patience_ms = host->kind == COD_MACHINE_CONTAINER ? STAND_IN_PATIENCE_MS : DRIVER_PATIENCE_MS;
	int64_t deadline = cod_now_ms() + patience_ms;
	struct cod_backoff backoff = { 100, 2 * COD_SECOND };
	int count = count_gpus(waker);
	while (count < expected && cod_now_ms() < deadline) {
		if (!cod_backoff_sleep(&backoff))
			break;
		count = count_gpus(waker);
	}

	if (count == 0)
		return cod_fail(err, COD_ERROR_FAILED,
		                "none of its %d GPU%s has appeared; does the image have a driver ('with = nvidia')?",
		                expected, cod_plural(expected));
	if (count < expected)
		cod_log("only %d of its %d GPUs have appeared; going on with those", count, expected);
	return true;
}

static void find_sockets(const struct cod_gpus *gpus, struct cod_shape *shape)
{
	cod_autofree char *digits = cod_copy("");
	cod_each (gpu, *gpus) {
		cod_autofree char *cpus = cod_gpu_near_cpus("", gpu->path);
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

bool cod_resources_list_gpus(const struct cod_group *group, struct cod_shape *shape, struct cod_error *err)
{
	cod_cleanup(cod_gpus_free) struct cod_gpus gpus = { 0 };
	cod_gpus_find("", &gpus);
	shape->gpus = (int)gpus.count;
	if (shape->sockets > 1)
		find_sockets(&gpus, shape);

	cod_autofree char *type = cod_group_gpu_type(group);
	cod_autofree char *text = cod_copy("");
	for (size_t i = 0; i < gpus.count; i++) {
		const char *vendor = gpus.items[0].vendor == COD_GPU_AMD ? "amd" : "nvidia";
		cod_append(&text, "Name=gpu%s%s File=%s Flags=%s_gpu_env", type ? " Type=" : "", type ?: "",
		           gpus.items[i].path, vendor);
		append_near_cores(&text, i, shape);
		cod_append(&text, "\n");
	}
	return cod_file_put(COD_GPUS_PATH, text, 0644, err);
}
