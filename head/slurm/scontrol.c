#include "head/slurm/scontrol.h"

#include "common/clock.h"
#include "common/net.h"
#include "common/process.h"

#define SLURMCTLD_PORT 6817

static bool scontrol(const char *const *words, char **ret_output, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "scontrol", "--all", "--oneliner");
	cod_strings_extend(&argv, words);
	struct cod_command command = { .argv = cod_strings_argv(&argv), .timeout_ms = 30 * COD_SECOND };
	return cod_process_run(&command, ret_output, err);
}

bool cod_slurm_is_listening(void)
{
	return cod_net_port_is_open(SLURMCTLD_PORT);
}

bool cod_slurm_read_nodes(struct cod_view *ret, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!scontrol(COD_ARGV("show", "node"), &text, err))
		return false;
	cod_view_parse(text, ret);
	return true;
}

bool cod_slurm_read_default_memory(json_t **ret_by_partition, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!scontrol(COD_ARGV("show", "partition"), &text, err))
		return false;
	*ret_by_partition = cod_view_parse_default_memory(text);
	return true;
}

bool cod_slurm_create(const char *names, const char *group, const struct cod_shape *shape, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings words = { 0 };
	cod_strings_add(&words, "create");
	cod_strings_addf(&words, "NodeName=%s", names);
	cod_strings_add(&words, "State=CLOUD");
	cod_strings_addf(&words, "Feature=%s", group);
	cod_strings_addf(&words, "CPUs=%d", cod_shape_cpus(shape));
	cod_strings_addf(&words, "Sockets=%d", shape->sockets);
	cod_strings_addf(&words, "CoresPerSocket=%d", shape->cores);
	cod_strings_addf(&words, "ThreadsPerCore=%d", shape->threads);
	cod_strings_addf(&words, "RealMemory=%lld", (long long)shape->memory_mib);
	return scontrol(cod_strings_argv(&words), NULL, err);
}

bool cod_slurm_delete(const char *names, struct cod_error *err)
{
	cod_autofree char *nodes = cod_format("NodeName=%s", names);
	return scontrol(COD_ARGV("delete", nodes), NULL, err);
}

bool cod_slurm_set_state(const char *names, const char *state, const char *reason, struct cod_error *err)
{
	cod_autofree char *nodes = cod_format("NodeName=%s", names), *new_state = cod_format("State=%s", state);
	cod_autofree char *why = reason ? cod_format("Reason=" COD_REASON_MARK "%s", reason) : NULL;
	return scontrol(COD_ARGV("update", nodes, new_state, why), NULL, err);
}

bool cod_slurm_set_default_memory(const char *partition, int64_t mib_per_cpu, struct cod_error *err)
{
	cod_autofree char *name = cod_format("PartitionName=%s", partition);
	cod_autofree char *memory = cod_format("DefMemPerCPU=%lld", (long long)mib_per_cpu);
	return scontrol(COD_ARGV("update", name, memory), NULL, err);
}
