#include "head/slurm/scontrol.h"

#include "cluster/site.h"
#include "common/clock.h"
#include "common/net.h"
#include "common/process.h"
#include "head/slurm/gpu_sockets.h"
#include "head/slurm/job_settings.h"
#include "head/slurm/partition_lines.h"
#include "head/slurm/partitions.h"

#define NO_ADDRESS "0.0.0.0"
#define ARGUMENT_MAX (100 * COD_KIB) /* Linux limits one to 128 KiB */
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

static bool squeue(const char *const *words, char **ret_output, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "squeue", "--all", "--noheader");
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
	return cod_gpu_sockets_recall(ret, err);
}

bool cod_slurm_read_partitions(json_t **ret_by_name, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!scontrol(COD_ARGV("show", "partition"), &text, err))
		return false;
	*ret_by_name = cod_partitions_parse(text);
	return true;
}

bool cod_slurm_read_jobs(struct cod_jobs *ret, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!squeue(COD_ARGV("--Format=" COD_JOBS_FORMAT), &text, err))
		return false;
	cod_jobs_parse(text, ret);
	return true;
}

bool cod_slurm_read_job_ids(json_t **ret_ids, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!squeue(COD_ARGV("--states=all", "--format=%A %F"), &text, err))
		return false;

	*ret_ids = json_object();
	for (char *rest = text, *id; (id = strsep(&rest, " \n"));)
		json_object_set_new(*ret_ids, id, json_true());
	return true;
}

static bool list_named_nodes(struct cod_strings *host_lists, struct cod_error *err)
{
	cod_autofree char *of_jobs = NULL, *reservations = NULL;
	if (!squeue(COD_ARGV("--format=%n %x"), &of_jobs, err))
		return false;
	for (char *rest = of_jobs, *word; (word = strsep(&rest, " \n"));)
		if (*word)
			cod_strings_add(host_lists, word);

	if (!scontrol(COD_ARGV("show", "reservation"), &reservations, err))
		return false;
	for (char *rest = reservations, *word; (word = strsep(&rest, " \n"));)
		if (cod_after(word, "Nodes="))
			cod_strings_add(host_lists, cod_after(word, "Nodes="));

	return cod_partitions_list_named_nodes(host_lists, err);
}

static bool add_expanded(const char *host_list, json_t *names, struct cod_error *err)
{
	json_auto_t *expanded = NULL;
	if (!host_list)
		return true;
	return cod_slurm_expand(host_list, &expanded, err) && json_array_extend(names, expanded) == 0;
}

bool cod_slurm_read_named_nodes(json_t **ret_names, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings host_lists = { 0 };
	if (!list_named_nodes(&host_lists, err))
		return false;

	json_auto_t *seen = json_pack("{s:b, s:b}", "", true, "(null)", true), *names = json_array();
	cod_autofree char *joined = NULL;
	for (size_t i = 0, size = 0; i < host_lists.count; i++) {
		const char *list = host_lists.items[i];
		if (json_object_get(seen, list) || strlen(list) > ARGUMENT_MAX)
			continue;
		json_object_set_new(seen, list, json_true());

		size += strlen(list) + 1;
		if (size > ARGUMENT_MAX) {
			if (!add_expanded(joined, names, err))
				return false;
			free(cod_take(joined));
			size = strlen(list);
		}
		cod_append_item(&joined, ",", list);
	}
	if (!add_expanded(joined, names, err))
		return false;

	*ret_names = cod_take(names);
	return true;
}

bool cod_slurm_create(const char *names, enum cod_record_kind kind, const json_t *group, const struct cod_shape *shape,
                      struct cod_error *err)
{
	if (!cod_gpu_sockets_note(names, group, shape, err))
		return false;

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

bool cod_slurm_cancel(const char *job, struct cod_error *err)
{
	return cod_run(err, "scancel", job);
}

bool cod_slurm_release(const char *job, struct cod_error *err)
{
	return scontrol(COD_ARGV("release", job), NULL, err);
}

bool cod_slurm_requeue(const char *job, bool *ret_cancelled, struct cod_error *err)
{
	*ret_cancelled = false;
	if (scontrol(COD_ARGV("requeue", job), NULL, err))
		return true;

	/* Only a job that Slurm says it cannot requeue is given up. */
	*ret_cancelled = strstr(err->message, "Only batch jobs") || strstr(err->message, "presently disabled");
	return *ret_cancelled && cod_slurm_cancel(job, err);
}

bool cod_slurm_evict(const char *names, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	if (!squeue(COD_ARGV("--format=%i", "--states=RUNNING,SUSPENDED,CONFIGURING", "--nodelist", names), &jobs, err))
		return false;

	bool all_done = true, cancelled;
	for (char *rest = cod_trim(jobs), *job; (job = strsep(&rest, "\n")) && *job;)
		all_done &= cod_slurm_requeue(job, &cancelled, err);
	return all_done;
}

bool cod_slurm_reconfigure(struct cod_error *err)
{
	return scontrol(COD_ARGV("reconfigure"), NULL, err);
}

bool cod_slurm_notify_jobs(const char *text, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	if (!squeue(COD_ARGV("--format=%A", "--states=RUNNING"), &jobs, err))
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

bool cod_slurm_set_partition(const char *name, const char *key, const char *value, struct cod_error *err)
{
	cod_autofree char *partition = cod_format("PartitionName=%s", name);
	cod_autofree char *setting = cod_format("%s=%s", key, value);
	return scontrol(COD_ARGV("update", partition, setting), NULL, err);
}
