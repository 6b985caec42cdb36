#include "head/slurm/job_usage.h"

#include "cluster/slurm_settings.h"
#include "common/clock.h"
#include "common/process.h"
#include "head/setup/accounting_database.h"
#include "head/slurm/job_records.h"
#include "head/slurm/saving.h"

#define HOUR_S 3600.0

struct reading {
	struct cod_period period;
	cod_job_run_visitor *visit;
	void *context;

	char *queue; /* what squeue has printed; the running jobs point into it */
	struct {
		struct cod_job_run *items; /* sorted by id */
		size_t count;
	} running;
};

static void reading_free(struct reading *self)
{
	free(self->queue);
	free(self->running.items);
}

static int by_id(const void *a, const void *b)
{
	const struct cod_job_run *first = a;
	const struct cod_job_run *second = b;
	return (first->id > second->id) - (first->id < second->id);
}

/* A job that waits for its machines is left out, as Slurm moves its start to when they are up. */
static bool read_running(struct reading *self, const struct cod_spec *spec, struct cod_error *err)
{
	struct cod_command squeue = {
		.argv = COD_ARGV("squeue", "--all", "--noheader", "--states=RUNNING,SUSPENDED,STOPPED",
		                 "--Format=State:|," COD_RUNNING_JOB_FORMAT),
		.environment = COD_ARGV("SLURM_TIME_FORMAT=%s"),
	};
	int64_t now_s = cod_wall_clock_ms() / COD_SECOND;
	if (!cod_process_run(&squeue, &self->queue, err))
		return false;

	for (char *rest = self->queue, *line; (line = strsep(&rest, "\n"));) {
		struct cod_job_run run;
		bool is_waiting = cod_equal(strsep(&line, "|"), "CONFIGURING");
		if (is_waiting || !cod_job_record_parse_running(line, now_s, &run))
			continue;

		run.lacks_gpus = !spec->accounting;
		*cod_list_add(&self->running) = run;
	}
	if (self->running.count > 0)
		qsort(self->running.items, self->running.count, sizeof(struct cod_job_run), by_id);
	return true;
}

static void offer(const struct reading *self, const struct cod_job_run *run)
{
	bool starts_within = run->time.from_s >= self->period.from_s && run->time.from_s < self->period.to_s;
	if (starts_within || cod_period_overlap_s(run->time, self->period) > 0)
		self->visit(run, self->context);
}

/* A job that squeue has listed may have ended since, or have been resized before. That time must not count twice. */
static void offer_ended(const struct cod_job_run *run, void *context)
{
	struct reading *self = context;
	struct cod_job_run *listed = NULL;
	if (self->running.count > 0)
		listed = bsearch(run, self->running.items, self->running.count, sizeof(*run), by_id);
	if (listed)
		listed->time.from_s = cod_max(listed->time.from_s, run->time.to_s);
	offer(self, run);
}

/* sacct and slurmdbd would each hold the whole answer in memory, so the database is asked for it row by row. */
static bool read_database(struct reading *self, const struct cod_spec *spec, struct cod_error *err)
{
	if (!cod_slurm_await_accounting(err))
		return false;

	cod_autoclose int scratch = open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (scratch < 0)
		return cod_fail_errno(err, "cannot make a file in /var/tmp: %m");

	cod_autofree char *query = cod_job_records_query(spec->name, self->period);
	if (!cod_accounting_database_query(spec, query, scratch, err))
		return cod_fail_within(err, "cannot read the accounting database");

	cod_cleanup(fclosep) FILE *answer = cod_must(fdopen(cod_take_fd(&scratch), "r"));
	if (fseek(answer, 0, SEEK_SET) == 0)
		cod_job_records_read_answer(answer, offer_ended, self);
	if (!feof(answer))
		return cod_fail_errno(err, "cannot read the accounting database's answer: %m");
	return true;
}

static bool read_log(struct reading *self, const struct cod_spec *spec, struct cod_error *err)
{
	if (cod_slurm_setting(spec, "JobCompType") || cod_slurm_setting(spec, "JobCompLoc"))
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "cod has no record of past jobs, as [slurm] sets JobCompType or JobCompLoc; remove "
		                "those, or set 'accounting = yes'");

	cod_cleanup(fclosep) FILE *log = fopen(COD_JOB_LOG_PATH, "re");
	if (!log && errno == ENOENT)
		return true;
	if (log)
		cod_job_records_read_log(log, offer_ended, self);
	if (!log || ferror(log))
		return cod_fail_errno(err, "cannot read " COD_JOB_LOG_PATH ": %m");
	return true;
}

bool cod_job_runs_read(const struct cod_spec *spec, struct cod_period period, cod_job_run_visitor *visit, void *context,
                       struct cod_error *err)
{
	/* The queue is asked first, so that a job that ends meanwhile is in one of the two. */
	cod_cleanup(reading_free) struct reading self = { .period = period, .visit = visit, .context = context };
	if (!read_running(&self, spec, err))
		return false;
	if (!(spec->accounting ? read_database(&self, spec, err) : read_log(&self, spec, err)))
		return false;

	cod_each (run, self.running)
		if (run->time.from_s <= run->time.to_s)
			offer(&self, run);
	return true;
}

double cod_job_run_hours(const struct cod_job_run *run, struct cod_period period)
{
	int64_t whole_s = run->time.to_s - run->time.from_s;
	if (whole_s <= run->suspended_s)
		return 0;

	double active_share = (double)(whole_s - run->suspended_s) / (double)whole_s;
	return (double)cod_period_overlap_s(run->time, period) * active_share / HOUR_S;
}
