#include "head/slurm/test_job.h"

#include "common/clock.h"
#include "common/process.h"

#define JOB_NAME "cod-test"
#define EPILOG_PATIENCE_MS COD_MINUTE
#define TIMEOUT_MS (3 * COD_MINUTE)

static bool srun(const char *partition, const char *mode, struct cod_error *err)
{
	cod_autofree char *output = NULL;
	struct cod_command command = {
		.argv = COD_ARGV("srun", mode, "--partition", partition, "--job-name=" JOB_NAME, "--ntasks=1",
		                 "--time=1", "--chdir=/", "true"),
		.folder = "/",
		.timeout_ms = TIMEOUT_MS,
	};
	return cod_process_run(&command, &output, err);
}

static bool was_never_placed(const struct cod_error *err)
{
	return strstr(err->message, "allocation failure") || strstr(err->message, "Unable to allocate resources");
}

static bool blames_the_nodes(const struct cod_error *err)
{
	return strstr(err->message, "node configuration is not available") || strstr(err->message, "opology");
}

static bool passes(const char *partition, const char *mode, struct cod_error *err)
{
	if (srun(partition, mode, err))
		return true;
	return err->kind != COD_ERROR_INTERRUPTED && was_never_placed(err) && !blames_the_nodes(err);
}

/* An epilog runs after srun has returned. */
static void await_end(void)
{
	struct cod_command list = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--user=root",
		                                     "--name=" JOB_NAME) };
	struct cod_backoff backoff = { 20, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + EPILOG_PATIENCE_MS; cod_now_ms() < deadline;) {
		cod_autofree char *jobs = NULL;
		if (!cod_process_run(&list, &jobs, &(struct cod_error){ 0 }) || !*cod_trim(jobs) ||
		    !cod_backoff_sleep(&backoff))
			return;
	}
}

bool cod_slurm_test_partition(const char *partition, bool has_idle_node, struct cod_error *err)
{
	bool passed = passes(partition, has_idle_node ? "--immediate=5" : "--test-only", err);
	if (has_idle_node)
		await_end();
	return passed || cod_fail_within(err, "a job cannot run in partition %s", partition);
}
