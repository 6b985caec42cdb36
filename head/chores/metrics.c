/* Collects the metrics when the daemon has asked for them; see head/metrics/files.h. */
#include "head/chores/metrics.h"

#include "cluster/head_api.h"
#include "common/clock.h"
#include "common/file.h"
#include "head/api/status.h"
#include "head/metrics/files.h"
#include "head/metrics/page.h"

/* A series that comes and goes with the jobs would be hard to graph. */
static void add_zeros(struct cod_job_counts *jobs, const char *partition)
{
	cod_job_counts_need(jobs, partition, "pending");
	cod_job_counts_need(jobs, partition, "running");
}

static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	cod_auto(cod_head_status, status);
	if (!cod_head_api_run_status(&(struct cod_status_request){ 0 }, &status, err))
		return false;

	cod_cleanup(cod_job_counts_free) struct cod_job_counts jobs = { 0 };
	cod_each (group, spec->groups)
		add_zeros(&jobs, group->name);
	cod_each (partition, spec->partitions)
		add_zeros(&jobs, partition->name);
	bool has_jobs = status.slurm_answers && cod_job_counts_read(&jobs, err);
	if (!cod_check_interrupt(err))
		return false;

	cod_autofree char *page = cod_metrics_page(spec, &status, has_jobs ? &jobs : NULL);
	bool is_written = cod_file_put(COD_METRICS_PATH, page, 0644, err);
	unlink(COD_METRICS_REQUEST);
	return is_written;
}

static bool is_wanted(const struct cod_spec *spec)
{
	(void)spec;
	return cod_file_exists(COD_METRICS_REQUEST);
}

const struct cod_chore cod_metrics_chore = {
	.name = "metrics",
	.period_ms = 5 * COD_SECOND,
	.timeout_ms = 2 * COD_MINUTE,
	.is_wanted = is_wanted,
	.run = run,
};
