#include "head/slurm/test_job.h"

#include "common/clock.h"
#include "common/process.h"
#include "head/slurm/partitions.h"

#define JOB_NAME "cod-test"
#define EPILOG_PATIENCE_MS COD_MINUTE
#define TIMEOUT_MS (3 * COD_MINUTE)

/* What srun's error stream has said. */
struct complaints {
	bool was_never_placed;
	bool blames_the_nodes;
};

static void classify_line(const char *line, void *context)
{
	struct complaints *complaints = context;
	if (strstr(line, "allocation failure") || strstr(line, "Unable to allocate resources"))
		complaints->was_never_placed = true;
	if (strstr(line, "node configuration is not available") || strcasestr(line, "topology"))
		complaints->blames_the_nodes = true;
}

static bool passes(const char *partition, const char *mode, struct cod_error *err)
{
	cod_autofree char *output = NULL;
	struct complaints complaints = { 0 };
	struct cod_command command = {
		.argv = COD_ARGV("srun", mode, "--partition", partition, "--job-name=" JOB_NAME, "--ntasks=1",
		                 "--time=1", "--chdir=/", "true"),
		.folder = "/",
		.on_line = classify_line,
		.context = &complaints,
		.timeout_ms = TIMEOUT_MS,
	};
	if (cod_process_run(&command, &output, err))
		return true;

	return err->kind != COD_ERROR_INTERRUPTED && complaints.was_never_placed && !complaints.blames_the_nodes;
}

/* An epilog runs after srun has returned. */
static void await_end(void)
{
	struct cod_command list = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--user=root",
		                                     "--name=" JOB_NAME) };
	struct cod_backoff backoff = { 20, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + EPILOG_PATIENCE_MS; cod_now_ms() < deadline;) {
		cod_autofree char *jobs = NULL;
		if (!cod_process_run(&list, &jobs, &(struct cod_error){ 0 }))
			return;
		if (!*cod_trim(jobs) || !cod_backoff_sleep(&backoff))
			return;
	}
}

bool cod_slurm_test_partition(const char *partition, bool has_idle_node, struct cod_error *err)
{
	/* The node may have got a job meanwhile, which a test is not to end. */
	bool runs_job = has_idle_node && !cod_partitions_may_preempt(partition);
	bool passed = passes(partition, runs_job ? "--immediate=5" : "--test-only", err);
	if (runs_job)
		await_end();
	return passed || cod_fail_within(err, "a job cannot run in partition %s", partition);
}
