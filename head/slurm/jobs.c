#include "head/slurm/jobs.h"

#include "common/text.h"

/* In the order of COD_JOBS_FORMAT. */
enum field {
	ID,
	ARRAY_ID,
	STATE,
	BATCH_FLAG,
	BATCH_HOST,
	SUBMIT_NODE,
	SUBMIT_SESSION,
	SUBMIT_TIME,
	START_TIME,
	LEADER,
	OFFSET,
	REASON,
	COMMAND,
	FIELD_COUNT,
};

/* 0 for what is no number, such as N/A. */
static int64_t number_in(const char *text)
{
	int64_t number;
	return cod_parse_integer(text, 0, (int64_t)1 << 40, &number) ? number : 0;
}

static bool parse_state(char *const *fields, enum cod_job_state *ret)
{
	if (cod_equal(fields[STATE], "RUNNING"))
		*ret = COD_JOB_RUNNING;
	else if (cod_equal(fields[STATE], "CONFIGURING"))
		*ret = COD_JOB_CONFIGURING;
	else if (!cod_equal(fields[STATE], "PENDING") && !cod_equal(fields[STATE], "REQUEUE_HOLD"))
		*ret = COD_JOB_OTHER;
	else if (cod_after(fields[REASON], "launch failed"))
		*ret = COD_JOB_LAUNCH_FAILED;
	else
		return false;
	return true;
}

static bool parse_job(char *line, struct cod_job *ret)
{
	char *fields[FIELD_COUNT];
	for (int i = 0; i < FIELD_COUNT; i++) {
		if (!line)
			return false;
		fields[i] = cod_trim(strsep(&line, "|"));
	}

	*ret = (struct cod_job){
		.id = number_in(fields[ID]),
		.is_batch = number_in(fields[BATCH_FLAG]) > 0,
		.has_command = *fields[COMMAND] && !cod_equal(fields[COMMAND], "(null)"),
		.submit_session = number_in(fields[SUBMIT_SESSION]),
		.submitted_at_s = number_in(fields[SUBMIT_TIME]),
		.started_at_s = number_in(fields[START_TIME]),
	};
	if (ret->id == 0 || !parse_state(fields, &ret->state))
		return false;

	ret->leader = number_in(fields[LEADER]) ?: ret->id;
	const char *name = strspn(fields[ARRAY_ID], "0123456789_") == strlen(fields[ARRAY_ID]) ? fields[ARRAY_ID] : "";
	snprintf(ret->name, sizeof(ret->name), "%s", *name ? name : fields[ID]);
	snprintf(ret->batch_node, sizeof(ret->batch_node), "%s", fields[BATCH_HOST]);
	snprintf(ret->submit_node, sizeof(ret->submit_node), "%s", fields[SUBMIT_NODE]);
	return true;
}

/* The id is a job's first member, so this also compares a bare id with a job. */
static int by_id(const void *a, const void *b)
{
	const int64_t *first = a;
	const int64_t *second = b;
	return (*first > *second) - (*first < *second);
}

void cod_jobs_parse(char *text, struct cod_jobs *ret)
{
	/* The list is never NULL, since that stands for a queue which has not been read. */
	*ret = (struct cod_jobs){ .items = cod_new(1, sizeof(struct cod_job)) };
	while (text) {
		struct cod_job job;
		if (parse_job(strsep(&text, "\n"), &job))
			*cod_list_add(ret) = job;
	}
	qsort(ret->items, ret->count, sizeof(struct cod_job), by_id);
}

void cod_jobs_date(struct cod_jobs *jobs, const struct cod_jobs *earlier, int64_t now)
{
	cod_each (job, *jobs) {
		const struct cod_job *before = cod_jobs_find(earlier, job->id);
		bool is_same_run = before && before->state == job->state && before->started_at_s == job->started_at_s;
		job->running_since = is_same_run ? before->running_since : now;
	}
}

const struct cod_job *cod_jobs_find(const struct cod_jobs *jobs, int64_t id)
{
	return jobs->count ? bsearch(&id, jobs->items, jobs->count, sizeof(struct cod_job), by_id) : NULL;
}

void cod_jobs_free(struct cod_jobs *jobs)
{
	free(jobs->items);
	*jobs = (struct cod_jobs){ 0 };
}
