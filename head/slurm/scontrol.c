#include "head/slurm/scontrol.h"

#include "common/clock.h"
#include "common/map.h"
#include "common/net.h"
#include "common/process.h"
#include "head/slurm/gpu_sockets.h"
#include "head/slurm/job_settings.h"
#include "head/slurm/node_traits.h"
#include "head/slurm/partition_lines.h"
#include "head/slurm/partitions.h"
#include "system/daemon_watch.h"

#define NO_ADDRESS "0.0.0.0"
#define ARGUMENT_MAX (100 * COD_KIB) /* Linux limits one to 128 KiB */
#define START_PATIENCE_MS (10 * COD_MINUTE)
#define CALL_TIMEOUT_MS (30 * COD_SECOND)

/* @on_line, if it is not NULL, gets each line of scontrol's error stream. */
static bool run_scontrol(const char *const *words, void (*on_line)(const char *line, void *context), void *context,
                         char **ret_output, struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "scontrol", "--all", "--future", "--oneliner");
	cod_strings_extend(&argv, words);
	struct cod_command command = { .argv = cod_strings_argv(&argv),
		                       .environment = COD_ARGV("SLURM_TIME_FORMAT=%s"),
		                       .on_line = on_line,
		                       .context = context,
		                       .timeout_ms = CALL_TIMEOUT_MS };
	return cod_process_run(&command, ret_output, err);
}

static bool scontrol(const char *const *words, char **ret_output, struct cod_error *err)
{
	return run_scontrol(words, NULL, NULL, ret_output, err);
}

/* Adds the words of @text, which it cuts up. */
static void add_words(char *text, const char *separators, struct cod_strings *words)
{
	while (text) {
		const char *word = strsep(&text, separators);
		if (*word)
			cod_strings_add(words, word);
	}
}

static bool squeue(const char *const *words, char **ret_output, struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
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

bool cod_slurm_await(struct cod_error *err)
{
	struct cod_backoff backoff = { 20, 500 };
	int64_t deadline = cod_now_ms() + START_PATIENCE_MS;
	do {
		if (cod_slurm_is_listening() && cod_run(err, "scontrol", "ping"))
			return true;

		if (!cod_daemon_watch_check(err))
			return false;
	} while (cod_now_ms() < deadline && cod_backoff_sleep(&backoff));

	if (!cod_check_interrupt(err))
		return false;
	return cod_fail(err, COD_ERROR_TIMEOUT, "slurmctld does not come up; see 'cod logs'");
}

bool cod_slurm_read_nodes(struct cod_view *ret, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!scontrol(COD_ARGV("show", "node"), &text, err))
		return false;

	cod_view_parse(text, ret);
	if (!cod_node_traits_recall(ret, err))
		return false;

	return cod_gpu_sockets_recall(ret, err);
}

bool cod_slurm_read_partitions(struct cod_partitions *ret, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!scontrol(COD_ARGV("show", "partition"), &text, err))
		return false;

	cod_partitions_parse(text, ret);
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

bool cod_slurm_read_job_ids(struct cod_strings *ret, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!squeue(COD_ARGV("--states=all", "--format=%A %F"), &text, err))
		return false;

	*ret = (struct cod_strings){ 0 };
	add_words(text, " \n", ret);
	return true;
}

bool cod_slurm_read_node_versions(struct cod_strings *versions, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	struct cod_command list = { .argv = COD_ARGV("sinfo", "--all", "--noheader", "--Node", "--format=%v %T") };
	if (!cod_process_run(&list, &text, err))
		return false;

	/* A Slurm node keeps the version of a machine that is off or silent, and its state then has one of these marks.
	 */
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (cod_matches(line, "[0-9]+\\.[^~#%*]*"))
			cod_strings_add_once(versions, strsep(&line, " "));
	return true;
}

static bool list_named_nodes(struct cod_strings *host_lists, struct cod_error *err)
{
	cod_autofree char *of_jobs = NULL;
	if (!squeue(COD_ARGV("--format=%n %x"), &of_jobs, err))
		return false;
	add_words(of_jobs, " \n", host_lists);

	cod_autofree char *reservations = NULL;
	if (!scontrol(COD_ARGV("show", "reservation"), &reservations, err))
		return false;
	for (char *rest = reservations; rest;) {
		const char *list = cod_after(strsep(&rest, " \n"), "Nodes=");
		if (!cod_is_empty(list))
			cod_strings_add(host_lists, list);
	}

	return cod_partitions_list_named_nodes(host_lists, err);
}

bool cod_slurm_read_named_nodes(struct cod_strings *names, struct cod_error *err)
{
	cod_autostrings struct cod_strings host_lists = { 0 };
	if (!list_named_nodes(&host_lists, err))
		return false;

	cod_automap struct cod_map seen = { 0 };
	cod_autofree char *joined = NULL;
	size_t size = 0;
	cod_each (item, host_lists) {
		const char *list = *item;
		bool is_none = !*list || cod_equal(list, "(null)");
		if (is_none || cod_map_get(&seen, list) || strlen(list) > ARGUMENT_MAX)
			continue;
		cod_map_put(&seen, list, list);

		size += strlen(list) + 1;
		if (joined && size > ARGUMENT_MAX) {
			if (!cod_slurm_expand(joined, names, err))
				return false;
			free(cod_take(joined));
			size = strlen(list);
		}
		cod_append_item(&joined, ",", list);
	}

	if (!joined)
		return true;
	return cod_slurm_expand(joined, names, err);
}

bool cod_slurm_create(const char *names, enum cod_slurm_node_kind kind, const struct cod_group *group,
                      const struct cod_shape *shape, struct cod_error *err)
{
	if (!cod_gpu_sockets_note(names, group, shape, err))
		return false;

	cod_autostrings struct cod_strings words = { 0 };
	cod_strings_add(&words, "create");
	cod_strings_addf(&words, "NodeName=%s", names);
	cod_strings_add(&words, kind == COD_STAND_IN ? "State=FUTURE" : "State=CLOUD");

	cod_autofree char *features = cod_group_features(group);
	cod_autofree char *gres = cod_group_gres(group, shape->gpus);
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
	if (!scontrol(cod_strings_argv(&words), NULL, err))
		return false;

	return cod_node_traits_note_made(names, err);
}

bool cod_slurm_set_features(const char *names, const struct cod_group *group, struct cod_error *err)
{
	cod_autofree char *nodes = cod_format("NodeName=%s", names);
	cod_autofree char *features = cod_group_features(group);
	cod_autofree char *available = cod_format("AvailableFeatures=%s", features);
	cod_autofree char *active = cod_format("ActiveFeatures=%s", features);
	return scontrol(COD_ARGV("update", nodes, available, active), NULL, err);
}

bool cod_slurm_delete(const char *names, struct cod_error *err)
{
	cod_autofree char *nodes = cod_format("NodeName=%s", names);
	return scontrol(COD_ARGV("delete", nodes), NULL, err);
}

static char *reason_argument(const char *reason)
{
	char *argument = cod_printable(cod_format("Reason=" COD_REASON_MARK "%.250s", reason));

	/* A provider's words must not read as further fields or lines when the node is shown. */
	for (char *at = argument + strlen("Reason="); *at; at++)
		if (strchr("=[]\"'\t\n", *at))
			*at = ' ';
	return argument;
}

bool cod_slurm_set_state(const char *names, const char *state, const char *reason, struct cod_error *err)
{
	cod_autofree char *nodes = cod_format("NodeName=%s", names);
	cod_autofree char *new_state = cod_format("State=%s", state);
	cod_autofree char *why = reason ? reason_argument(reason) : NULL;
	return scontrol(COD_ARGV("update", nodes, new_state, why), NULL, err);
}

/*
 * Without accounting, Slurm leaves a node its reason until it gives it another job. A drain by Slurm itself in that
 * time would keep the reason, and so pass for cod's. No command removes one, but "none" is what sinfo prints for no
 * reason.
 */
bool cod_slurm_undrain(const char *names, struct cod_error *err)
{
	cod_autofree char *nodes = cod_format("NodeName=%s", names);
	return scontrol(COD_ARGV("update", nodes, "State=UNDRAIN", "Reason=none"), NULL, err);
}

/* Slurm puts a node back into service if anything answers at its address, which may be another machine's by then. */
bool cod_slurm_park(const char *names, const char *reason, struct cod_error *err)
{
	cod_autofree char *nodes = cod_format("NodeName=%s", names);
	cod_autofree char *nowhere = cod_copy("NodeAddr=" NO_ADDRESS);
	for (const char *at = strchr(names, ','); at; at = strchr(at + 1, ','))
		cod_append(&nowhere, "," NO_ADDRESS);

	if (!scontrol(COD_ARGV("update", nodes, nowhere), NULL, err))
		return false;
	return cod_slurm_set_state(names, "DOWN", reason, err);
}

/*
 * A Slurm node that takes the place of a deleted one in slurmctld's table is never chosen for a job until it has been
 * down. Setting it down would end a job that had claimed it, so that is done while it is in no partition. RESUME would
 * mark it as not responding, and after a reconfigure Slurm would then never choose it either.
 *
 * Further partitions take the nodes in when their stand-ins are deleted, as Slurm then fills every partition anew.
 */
bool cod_slurm_open(const char *names, const struct cod_group *group, struct cod_error *err)
{
	if (!cod_slurm_set_state(names, "DOWN", "new", err))
		return false;

	cod_autofree char *nodes = cod_format("NodeName=%s", names);
	cod_autofree char *features = cod_group_features(group);
	cod_autofree char *available = cod_format("AvailableFeatures=%s", features);
	if (!scontrol(COD_ARGV("update", nodes, "State=IDLE", available), NULL, err))
		return false;

	cod_autofree char *set = cod_format(COD_NODESET_PREFIX "%s", group->name);
	return cod_slurm_set_partition(group->name, "Nodes", set, err);
}

bool cod_slurm_cancel(const char *job, struct cod_error *err)
{
	return cod_run(err, "scancel", job);
}

bool cod_slurm_release(const char *job, struct cod_error *err)
{
	return scontrol(COD_ARGV("release", job), NULL, err);
}

/* scontrol exits with 1 whatever went wrong, so only its words tell that the job is one that cannot be requeued. */
static void note_refusal(const char *line, void *is_refused)
{
	if (strstr(line, "Only batch jobs") || strstr(line, "presently disabled"))
		*(bool *)is_refused = true;
}

bool cod_slurm_requeue(const char *job, bool *ret_cancelled, struct cod_error *err)
{
	*ret_cancelled = false;
	bool is_refused = false;
	if (run_scontrol(COD_ARGV("requeue", job), note_refusal, &is_refused, NULL, err))
		return true;
	if (!is_refused)
		return false;

	*ret_cancelled = true;
	return cod_slurm_cancel(job, err);
}

static bool list_jobs(const char *const *words, struct cod_strings *ret, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!squeue(words, &text, err))
		return false;

	add_words(cod_trim(text), "\n", ret);
	return true;
}

bool cod_slurm_evict(const char *names, struct cod_error *err)
{
	cod_autostrings struct cod_strings jobs = { 0 };
	if (!list_jobs(COD_ARGV("--format=%i", "--states=RUNNING,SUSPENDED,CONFIGURING", "--nodelist", names), &jobs,
	               err))
		return false;

	bool all_done = true;
	cod_each (job, jobs) {
		bool cancelled;
		all_done &= cod_slurm_requeue(*job, &cancelled, err);
	}
	return all_done;
}

bool cod_slurm_reconfigure(struct cod_error *err)
{
	return scontrol(COD_ARGV("reconfigure"), NULL, err);
}

bool cod_slurm_notify_jobs(const char *text, struct cod_error *err)
{
	cod_autostrings struct cod_strings jobs = { 0 };
	if (!list_jobs(COD_ARGV("--format=%A", "--states=RUNNING"), &jobs, err))
		return false;

	/* One may have ended meanwhile. */
	cod_each (job, jobs)
		scontrol(COD_ARGV("notify", *job, text), NULL, &(struct cod_error){ 0 });
	return true;
}

bool cod_slurm_expand(const char *host_list, struct cod_strings *names, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	if (!strchr(host_list, '['))
		text = cod_copy(host_list);
	else if (!scontrol(COD_ARGV("show", "hostnames", host_list), &text, err))
		return false;

	add_words(cod_trim(text), ",\n", names);
	return true;
}

bool cod_slurm_set_partition(const char *name, const char *key, const char *value, struct cod_error *err)
{
	cod_autofree char *partition = cod_format("PartitionName=%s", name);
	cod_autofree char *setting = cod_format("%s=%s", key, value);
	return scontrol(COD_ARGV("update", partition, setting), NULL, err);
}
