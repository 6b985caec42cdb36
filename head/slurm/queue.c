#include "head/slurm/queue.h"

#include "common/clock.h"
#include "common/process.h"

#define COMPLETING_PATIENCE_MS (20 * COD_SECOND)

/* With a job that runs, the answer is that there are jobs, however long one waits for the others. */
static bool is_worth_waiting_for(const char *jobs)
{
	return strstr(jobs, "COMPLETING ") && !strstr(jobs, "RUNNING ");
}

bool cod_slurm_list_queue(const char *selector, char **ret_jobs, struct cod_error *err)
{
	struct cod_command list = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%T %A", selector) };
	struct cod_backoff backoff = { 20, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + COMPLETING_PATIENCE_MS;;) {
		cod_autofree char *jobs = NULL;
		if (!cod_process_run(&list, &jobs, err))
			return false;

		if (!is_worth_waiting_for(jobs) || cod_now_ms() >= deadline) {
			*ret_jobs = cod_take(jobs);
			return true;
		}
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
}

bool cod_slurm_list_job_owners(struct cod_map *ret, struct cod_error *err)
{
	cod_autofree char *names = NULL;
	struct cod_command list = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%u") };
	if (!cod_process_run(&list, &names, err))
		return false;

	for (char *rest = names, *name; (name = strsep(&rest, "\n"));)
		cod_map_put(ret, name, ret);
	return true;
}

bool cod_slurm_has_jobs(const char *partition, bool *ret, struct cod_error *err)
{
	cod_autofree char *selector = partition ? cod_format("--partition=%s", partition) : NULL;
	cod_autofree char *jobs = NULL;
	if (!cod_slurm_list_queue(selector, &jobs, err))
		return false;

	*ret = *cod_trim(jobs);
	return true;
}
