#include "head/slurm/earlier_queue.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/map.h"
#include "common/process.h"
#include "head/slurm/locked_jobs.h"
#include "head/slurm/partitions.h"
#include "head/slurm/saving.h"
#include "head/slurm/scontrol.h"
#include "head/slurm/scrontabs.h"

#define PATIENCE_MS (10 * COD_MINUTE)
#define ITEMS_PER_CALL 1000
#define WHY "its cluster is gone"

/* Adds each word of what squeue prints, once. */
static bool list(const char *states, const char *format, struct cod_strings *ret, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--states", states, "--format",
		                                        format),
		                       .timeout_ms = PATIENCE_MS };
	cod_autofree char *text = NULL;
	if (!cod_process_run(&command, &text, err))
		return false;

	cod_automap struct cod_map seen = { 0 };
	for (char *rest = text, *word; (word = strsep(&rest, "\n"));) {
		if (*word && !cod_map_get(&seen, word))
			cod_strings_add(ret, word);
		cod_map_put(&seen, word, word);
	}
	return true;
}

/* Adds @items as lists with commas, each short enough for one argument. */
static void join_in_batches(const struct cod_strings *items, struct cod_strings *ret)
{
	for (size_t i = 0; i < items->count; i++) {
		if (i % ITEMS_PER_CALL == 0)
			cod_strings_add(ret, "");
		cod_append_item(&ret->items[ret->count - 1], ",", items->items[i]);
	}
}

/* Slurm then requeues their jobs. One that cannot be requeued ends as NODE_FAIL. */
static bool set_busy_nodes_down(struct cod_error *err)
{
	cod_autostrings struct cod_strings host_lists = { 0 };
	if (!list("RUNNING,SUSPENDED,CONFIGURING,COMPLETING", "%N", &host_lists, err))
		return false;

	cod_autostrings struct cod_strings names = { 0 };
	cod_each (host_list, host_lists)
		if (!cod_slurm_expand(*host_list, &names, err))
			return false;

	cod_autostrings struct cod_strings batches = { 0 };
	join_in_batches(&names, &batches);
	cod_each (batch, batches)
		if (!cod_slurm_set_state(*batch, "DOWN", WHY, err))
			return false;
	return true;
}

/* The ids of the jobs, or of the arrays, that could start or have started. A held job has the priority 0. */
static bool list_unheld(struct cod_strings *ret, struct cod_error *err)
{
	cod_autostrings struct cod_strings jobs = { 0 };
	if (!list("PENDING,RUNNING,SUSPENDED,CONFIGURING,COMPLETING", "%F %Q %t", &jobs, err))
		return false;

	cod_each (job, jobs)
		if (!cod_matches(*job, "[0-9]+ 0 PD"))
			cod_strings_addf(ret, "%.*s", (int)strcspn(*job, " "), *job);
	return true;
}

/* scontrol fails if it cannot hold one of them, such as an array's task that has ended, but it does hold the rest. */
static void hold(const struct cod_strings *jobs)
{
	cod_autostrings struct cod_strings batches = { 0 };
	join_in_batches(jobs, &batches);
	cod_each (batch, batches) {
		struct cod_command command = { .argv = COD_ARGV("scontrol", "uhold", *batch),
			                       .timeout_ms = PATIENCE_MS };
		cod_process_run(&command, NULL, &(struct cod_error){ 0 });
	}
}

/* Slurm cannot hold an entry of a scrontab. It keeps the line of one that is cancelled, commented out. */
static void disable_scrontab_entries(const struct cod_strings *jobs)
{
	cod_each (job, *jobs)
		if (cod_scrontab_has_job(*job))
			cod_run(&(struct cod_error){ 0 }, "scancel", "--cron", *job);
}

static bool hold_all(struct cod_error *err)
{
	struct cod_backoff backoff = { 20, COD_SECOND };
	int64_t deadline = cod_now_ms() + PATIENCE_MS;
	for (int round = 0;; round++) {
		if (!set_busy_nodes_down(err))
			return false;

		cod_autostrings struct cod_strings jobs = { 0 };
		if (!list_unheld(&jobs, err))
			return false;
		if (jobs.count == 0)
			return true;
		if (cod_now_ms() >= deadline)
			return cod_fail(err, COD_ERROR_TIMEOUT, "job %s stays as it is; end it with scancel",
			                jobs.items[0]);

		if (round > 0)
			disable_scrontab_entries(&jobs);
		hold(&jobs);
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
}

/* Those that a job or a reservation names have to stay. */
static bool delete_nodes(struct cod_error *err)
{
	cod_cleanup(cod_view_free) struct cod_view view = { 0 };
	if (!cod_slurm_read_nodes(&view, err))
		return false;

	cod_autostrings struct cod_strings named = { 0 };
	if (!cod_slurm_read_named_nodes(&named, err))
		return false;
	cod_automap struct cod_map is_named = { 0 };
	cod_map_put_strings(&is_named, &named);

	cod_autostrings struct cod_strings unneeded = { 0 };
	cod_each (node, view)
		if (!cod_map_get(&is_named, node->name))
			cod_strings_add(&unneeded, node->name);

	/* The planner sees to any that is left. */
	cod_autostrings struct cod_strings batches = { 0 };
	join_in_batches(&unneeded, &batches);
	cod_each (batch, batches)
		if (!cod_slurm_delete(*batch, err))
			cod_log("%s", err->message);
	return true;
}

/* Slurm refuses to delete a partition that a job is in. */
static bool delete_empty_partitions(struct cod_error *err)
{
	cod_autostrings struct cod_strings names = { 0 };
	if (!cod_partitions_list_earlier(&names, err))
		return false;

	cod_each (name, names) {
		cod_autofree char *partition = cod_format("PartitionName=%s", *name);
		bool is_deleted = cod_run(&(struct cod_error){ 0 }, "scontrol", "delete", partition);
		if (is_deleted && !cod_partitions_forget(*name, err))
			return false;
	}
	return true;
}

bool cod_earlier_queue_hold(struct cod_error *err)
{
	if (!cod_slurm_await(err))
		return false;
	if (!hold_all(err))
		return false;
	if (!cod_locked_jobs_disown(err))
		cod_log("an unlock may release jobs that the earlier cluster's locks held: %s", err->message);
	if (!delete_nodes(err))
		return false;
	if (!delete_empty_partitions(err))
		return false;

	/* After a crash before that, the jobs would be back as they were. */
	cod_autostrings struct cod_strings held = { 0 };
	if (!list("PENDING", "%F", &held, err))
		return false;
	if (held.count > 0)
		cod_log("holding %zu job%s of the earlier cluster", held.count, cod_plural((int64_t)held.count));
	return cod_slurm_await_save(err);
}
