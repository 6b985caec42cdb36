#include "head/slurm/scontrol.h"

#include "cluster/site.h"
#include "common/clock.h"
#include "common/net.h"
#include "common/process.h"
#include "head/slurm/job_settings.h"

#define NO_ADDRESS "0.0.0.0"
#define CALL_TIMEOUT_MS (30 * COD_SECOND)

static bool scontrol(const char *const *words, char **ret_output, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "scontrol", "--all", "--future", "--oneliner");
	cod_strings_extend(&argv, words);
	struct cod_command command = { .argv = cod_strings_argv(&argv),
		                       .environment = COD_ARGV("SLURM_TIME_FORMAT=%s"),
		                       .timeout_ms = CALL_TIMEOUT_MS };
	return cod_process_run(&command, ret_output, err);
}

bool cod_slurm_is_listening(void)
{
	return cod_net_port_is_open(COD_SLURMCTLD_PORT);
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

bool cod_slurm_create(const char *names, enum cod_record_kind kind, const json_t *group, const struct cod_shape *shape,
                      struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings words = { 0 };
	cod_strings_add(&words, "create");
	cod_strings_addf(&words, "NodeName=%s", names);
	cod_strings_add(&words, kind == COD_STAND_IN ? "State=FUTURE" : "State=CLOUD");
	cod_autofree char *features = cod_group_features(group), *gres = cod_group_gres(group, shape->gpus);
	if (kind != COD_UNOPENED)
		cod_strings_addf(&words, "Feature=%s", features);
	if (*gres)
		cod_strings_addf(&words, "Gres=%s", gres);
	cod_strings_addf(&words, "CPUs=%d", cod_shape_cpus(shape));
	cod_strings_addf(&words, "Sockets=%d", shape->sockets);
	cod_strings_addf(&words, "CoresPerSocket=%d", shape->cores);
	cod_strings_addf(&words, "ThreadsPerCore=%d", shape->threads);
	cod_strings_addf(&words, "RealMemory=%lld", (long long)shape->memory_mib);
	cod_strings_addf(&words, "TmpDisk=%lld", (long long)cod_job_settings_tmp_disk_mib(group));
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
	cod_autofree char *why = reason ? cod_printable(cod_format("Reason=" COD_REASON_MARK "%.250s", reason)) : NULL;
	/* A provider's words must not read as further fields or lines when the record is shown. */
	for (char *at = why ? why + strlen("Reason=") : ""; (at = strpbrk(at, "=[]\"'\t\n"));)
		*at = ' ';
	return scontrol(COD_ARGV("update", nodes, new_state, why), NULL, err);
}

/* Slurm puts a node back into service if anything answers at its address, which may be another machine's by then. */
bool cod_slurm_park(const char *names, const char *reason, struct cod_error *err)
{
	cod_autofree char *nodes = cod_format("NodeName=%s", names), *nowhere = cod_copy("NodeAddr=" NO_ADDRESS);
	for (const char *at = names; (at = strchr(at, ',')); at++)
		cod_append(&nowhere, "," NO_ADDRESS);
	return scontrol(COD_ARGV("update", nodes, nowhere), NULL, err) &&
	       cod_slurm_set_state(names, "DOWN", reason, err);
}

/*
 * A record that takes the place of a deleted one in slurmctld's table is never chosen for a job until it has been down.
 * Setting it down would end a job that had claimed it, so that is done while it is in no partition.
 * RESUME would mark it as not responding, and after a reconfigure Slurm would then never choose it either.
 */
bool cod_slurm_open(const char *names, const json_t *settings, struct cod_error *err)
{
	const char *group = cod_json_text(settings, "name");
	cod_autofree char *features = cod_group_features(settings);
	cod_autofree char *nodes = cod_format("NodeName=%s", names),
			  *feature = cod_format("AvailableFeatures=%s", features);
	cod_autofree char *partition = cod_format("PartitionName=%s", group),
			  *set = cod_format("Nodes=" COD_NODESET_PREFIX "%s", group);
	return cod_slurm_set_state(names, "DOWN", "new", err) &&
	       scontrol(COD_ARGV("update", nodes, "State=IDLE", feature), NULL, err) &&
	       scontrol(COD_ARGV("update", partition, set), NULL, err);
}

bool cod_slurm_evict(const char *names, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	struct cod_command list = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%i",
		                                     "--states=RUNNING,SUSPENDED,CONFIGURING", "--nodelist", names),
		                    .timeout_ms = CALL_TIMEOUT_MS };
	if (!cod_process_run(&list, &jobs, err))
		return false;
	bool all_done = true;
	for (char *rest = cod_trim(jobs), *job; (job = strsep(&rest, "\n")) && *job;) {
		if (scontrol(COD_ARGV("requeue", job), NULL, err))
			continue;
		/* Only a job that Slurm says it cannot requeue is given up. */
		all_done &= (strstr(err->message, "Only batch jobs") || strstr(err->message, "presently disabled")) &&
		            cod_run(err, "scancel", job);
	}
	return all_done;
}

bool cod_slurm_reconfigure(struct cod_error *err)
{
	return scontrol(COD_ARGV("reconfigure"), NULL, err);
}

bool cod_slurm_notify_jobs(const char *text, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	struct cod_command list = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%A",
		                                     "--states=RUNNING"),
		                    .timeout_ms = CALL_TIMEOUT_MS };
	if (!cod_process_run(&list, &jobs, err))
		return false;
	/* One may have ended meanwhile. */
	for (char *rest = cod_trim(jobs), *job; (job = strsep(&rest, "\n")) && *job;)
		scontrol(COD_ARGV("notify", job, text), NULL, &(struct cod_error){ 0 });
	return true;
}

bool cod_slurm_expand(const char *host_list, json_t **ret_names, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (strchr(host_list, '[') && !scontrol(COD_ARGV("show", "hostnames", host_list), &text, err))
		return false;
	text = text ?: cod_copy(host_list);
	*ret_names = json_array();
	for (char *rest = cod_trim(text), *name; (name = strsep(&rest, ",\n"));)
		json_array_append_new(*ret_names, json_string(name));
	return true;
}

bool cod_slurm_set_default_memory(const char *partition, int64_t mib_per_cpu, struct cod_error *err)
{
	cod_autofree char *name = cod_format("PartitionName=%s", partition);
	cod_autofree char *memory = cod_format("DefMemPerCPU=%lld", (long long)mib_per_cpu);
	return scontrol(COD_ARGV("update", name, memory), NULL, err);
}
