#include "firstboot/health/gpus.h"

#include "discovery/gpus.h"
#include "firstboot/brief_run.h"

/* The volatile count starts again with the driver, so a card that has been reset is not blamed for its past. */
#define ERRORS_QUERY "--query-gpu=pci.bus_id,ecc.errors.uncorrected.volatile.total"
#define REMAPS_QUERY "--query-remapped-rows=gpu_bus_id,remapped_rows.pending,remapped_rows.failure"

/* From nvidia-smi's manual. */
enum smi_status {
	SMI_INVALID_ARGUMENT = 2,
	SMI_NOT_AVAILABLE = 3,
	SMI_CORRUPT_INFOROM = 14, /* a warning; the card still computes */
	SMI_GPU_LOST = 15,
};

/* A value that a card cannot give is in brackets, as in [N/A]. */
struct row {
	char bus_id[24], first[32], second[32];
};

/* False at the end. It passes over warnings. */
static bool next_row(char **rest, struct row *ret)
{
	for (const char *line; (line = strsep(rest, "\n"));) {
		*ret = (struct row){ 0 };
		if (sscanf(line, "%23[0-9A-Fa-f:.], %31[^,], %31[^,]", ret->bus_id, ret->first, ret->second) >= 2)
			return true;
	}
	return false;
}

/* Drivers write a flag as a word or as a digit. */
static bool is_set(const char *flag)
{
	return cod_equal(flag, "Yes") || cod_equal(flag, "1");
}

bool cod_gpus_judge_errors(struct cod_gpu_watch *watch, int status, char *output, struct cod_health *health)
{
	if (status == SMI_INVALID_ARGUMENT || status == SMI_NOT_AVAILABLE)
		return true;
	if (status == COD_NOT_FINISHED)
		return cod_health_fail(health, COD_HEALTH_GPU, "nvidia-smi does not answer");
	if (status == SMI_GPU_LOST || strstr(output, "GPU is lost"))
		return cod_health_fail(health, COD_HEALTH_GPU, "a GPU has fallen off the bus");
	if (status != 0 && status != SMI_CORRUPT_INFOROM)
		return cod_health_fail(health, COD_HEALTH_GPU, "nvidia-smi fails with status %d: %s", status, output);

	int count = 0;
	for (struct row row; next_row(&output, &row); count++) {
		if (strtoll(row.first, NULL, 10) > 0)
			return cod_health_fail(health, COD_HEALTH_GPU, "GPU %s has uncorrectable ECC errors",
			                       row.bus_id);
		if (strstr(row.first, "requires reset"))
			return cod_health_fail(health, COD_HEALTH_GPU, "GPU %s needs a reset", row.bus_id);
	}

	if (count < watch->listed)
		return cod_health_fail(health, COD_HEALTH_GPU, "nvidia-smi finds only %d of its %d GPUs", count,
		                       watch->listed);
	watch->listed = count;
	return true;
}

bool cod_gpus_judge_remaps(char *output, struct cod_health *health)
{
	for (struct row row; next_row(&output, &row);) {
		if (is_set(row.second))
			return cod_health_fail(health, COD_HEALTH_GPU, "GPU %s has failed to remap a row of its memory",
			                       row.bus_id);
		if (is_set(row.first))
			return cod_health_fail(health, COD_HEALTH_GPU,
			                       "GPU %s needs a reset to remap a row of its memory", row.bus_id);
	}
	return true;
}

static int ask_driver(struct cod_gpu_watch *watch, const char *query, int64_t timeout_ms, char **ret_output)
{
	struct cod_brief_run run = { .argv = COD_ARGV("nvidia-smi", query, "--format=csv,noheader"),
		                     .timeout_ms = timeout_ms,
		                     .stuck = &watch->stuck };
	return cod_brief_run(&run, ret_output);
}

bool cod_gpus_check(struct cod_gpu_watch *watch, int expected, int64_t timeout_ms, struct cod_health *health)
{
	if (expected == 0)
		return true;

	cod_cleanup(cod_gpus_free) struct cod_gpus gpus = { 0 };
	cod_gpus_find("", &gpus);
	if ((int)gpus.count < expected)
		return cod_health_fail(health, COD_HEALTH_GPU, "it has only %zu of its %d GPUs", gpus.count, expected);

	bool has_nvidia = false;
	cod_each (gpu, gpus)
		has_nvidia |= gpu->vendor == COD_GPU_NVIDIA;
	cod_autofree char *tool = has_nvidia ? cod_process_find("nvidia-smi") : NULL;
	if (!tool)
		return true;

	cod_autofree char *errors = NULL;
	int status = ask_driver(watch, ERRORS_QUERY, timeout_ms, &errors);
	if (!cod_gpus_judge_errors(watch, status, errors, health))
		return false;

	/* It is asked apart, as an older driver refuses this query. */
	cod_autofree char *remaps = NULL;
	ask_driver(watch, REMAPS_QUERY, timeout_ms, &remaps);
	return cod_gpus_judge_remaps(remaps, health);
}
