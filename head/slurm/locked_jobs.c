#include "head/slurm/locked_jobs.h"

#include "common/clock.h"
#include "common/process.h"

/* The comment comes last, as it may have a bar in it. */
#define FORMAT "--Format=JobID:|,JobArrayID:|,UserName:|,State:|,PriorityLong:|,BatchFlag:|,Requeue:|,admin_comment:"
#define IDS_PER_CALL_MAX (32 * COD_KIB)
#define PATIENCE_MS (10 * COD_MINUTE)
/* A job may start between the look and the hold, and a running one is first marked and then requeued. */
#define ROUNDS_MAX 5

enum field {
	ID,
	ARRAY_ID,
	USER,
	STATE,
	PRIORITY,
	BATCH_FLAG,
	REQUEUE,
	FIELD_COUNT,
};

struct job {
	char *name;                 /* as scontrol takes it */
	const char *user, *comment; /* in the queue's text */
	bool is_waiting, is_running, is_held, is_requeueable;
};

struct queue {
	char *text;
	struct job *items;
	size_t count;
};

static void queue_free(struct queue *queue)
{
	cod_each (job, *queue)
		free(job->name);
	free(queue->items);
	free(queue->text);
}

/* An array's own id stands for all its tasks. Of 7_[1-9:2%4], scontrol takes neither the step nor the limit. */
static char *name_of(const char *id, const char *array_id)
{
	if (!strchr(array_id, '_'))
		return cod_copy(id);

	int length = (int)strcspn(array_id, ":%]");
	return cod_format("%.*s%s", length, array_id, strchr(array_id, '[') ? "]" : "");
}

static void add_job(struct queue *queue, char *line)
{
	const char *fields[FIELD_COUNT];
	for (int i = 0; i < FIELD_COUNT; i++)
		fields[i] = strsep(&line, "|");
	if (!line || !cod_matches(fields[ID], "[0-9]+"))
		return;

	const char *comment = cod_trim(line);
	*cod_list_add(queue) = (struct job){
		.name = name_of(fields[ID], fields[ARRAY_ID]),
		.user = fields[USER],
		.comment = cod_equal(comment, "(null)") ? "" : comment,
		.is_waiting = cod_matches(fields[STATE], "PENDING|REQUEUED"),
		.is_running = cod_matches(fields[STATE], "RUNNING|CONFIGURING|SUSPENDED|STOPPED|SIGNALING|RESIZING"),
		.is_held = cod_equal(fields[PRIORITY], "0"),
		.is_requeueable = !cod_equal(fields[BATCH_FLAG], "0") && !cod_equal(fields[REQUEUE], "0"),
	};
}

static bool read_queue(struct queue *ret, struct cod_error *err)
{
	struct cod_command squeue = { .argv = COD_ARGV("squeue", "--all", "--noheader", FORMAT),
		                      .environment = COD_ARGV("SLURM_BITSTR_LEN=0") };
	if (!cod_process_run(&squeue, &ret->text, err))
		return false;

	for (char *rest = ret->text, *line; (line = strsep(&rest, "\n"));)
		add_job(ret, line);
	return true;
}

bool cod_locked_jobs_count_running(struct cod_running_jobs_reply *ret, struct cod_error *err)
{
	cod_cleanup(queue_free) struct queue queue = { 0 };
	if (!read_queue(&queue, err))
		return false;

	cod_automap struct cod_map seen = { 0 };
	cod_each (job, queue) {
		if (job->is_running && !cod_map_get(&seen, job->user)) {
			cod_map_put(&seen, job->user, job);
			cod_list_add(&ret->users)->user = cod_copy(job->user);
		}
	}

	cod_automap struct cod_map by_user = { 0 };
	cod_map_index(&by_user, ret->users, user);
	cod_each (job, queue) {
		struct cod_running_jobs *counts = job->is_running ? cod_map_get(&by_user, job->user) : NULL;
		if (counts && job->is_requeueable)
			counts->requeueable++;
		else if (counts)
			counts->others++;
	}
	return true;
}

static bool is_active(const struct job *job)
{
	return job->is_running || (job->is_waiting && !job->is_held);
}

bool cod_locked_jobs_list_active_users(const struct cod_map *locked, struct cod_strings *ret, struct cod_error *err)
{
	cod_cleanup(queue_free) struct queue queue = { 0 };
	if (!read_queue(&queue, err))
		return false;

	cod_automap struct cod_map seen = { 0 };
	cod_each (job, queue) {
		if (is_active(job) && cod_map_get(locked, job->user) && !cod_map_get(&seen, job->user)) {
			cod_map_put(&seen, job->user, job);
			cod_strings_add(ret, job->user);
		}
	}
	return true;
}

enum action {
	NOTHING,
	MARK,
	HOLD,
	REQUEUE_AND_HOLD,
	CANCEL,
	RELEASE,
	UNMARK,
};

/* Where the mark begins in the job's comment; NULL if it has none. */
static const char *find_mark(const struct job *job)
{
	size_t length = strlen(job->comment);
	size_t mark_length = strlen(COD_LOCKED_JOB_MARK);
	const char *end = length >= mark_length ? job->comment + length - mark_length : NULL;
	return end && cod_equal(end, COD_LOCKED_JOB_MARK) ? end : NULL;
}

/* A job has the mark for as long as cod holds it, so a run that is cut short loses track of none. */
static enum action choose_action(const struct job *job, bool is_locked)
{
	bool is_marked = find_mark(job) != NULL;
	if (!is_locked && !is_marked)
		return NOTHING;
	if (!is_locked)
		return job->is_held ? RELEASE : UNMARK;

	if (!is_active(job))
		return NOTHING;
	if (job->is_waiting)
		return HOLD;
	if (!job->is_requeueable)
		return CANCEL;
	return is_marked ? REQUEUE_AND_HOLD : MARK;
}

static enum action choose_to_unmark(const struct job *job, bool is_locked)
{
	(void)is_locked;
	return find_mark(job) ? UNMARK : NOTHING;
}

struct policy {
	enum action (*choose)(const struct job *job, bool is_locked);
	const struct cod_map *locked;
};

/* What an admin has written there is kept. */
static char *comment_after(const struct job *job, enum action action)
{
	const char *mark = find_mark(job);
	int own_length = (int)(mark ? (size_t)(mark - job->comment) : strlen(job->comment));
	cod_autofree char *own = cod_format("%.*s", own_length, job->comment);
	char *comment = cod_copy(cod_trim(own));
	if (action != UNMARK)
		cod_append_item(&comment, " ", COD_LOCKED_JOB_MARK);
	return comment;
}

/* Jobs for which one command will do. */
struct batch {
	enum action action;
	char *comment;
	struct cod_strings jobs;
	size_t length;
};

/* It fails for a job that has ended meanwhile, so it is the next look that tells what is left. */
static void run_batch(struct batch *batch, struct cod_error *last_failure)
{
	cod_autofree char *jobs = cod_strings_join(cod_strings_argv(&batch->jobs), ",");
	cod_autofree char *which = cod_format("JobId=%s", jobs);
	cod_autofree char *comment = cod_format("AdminComment=%s", batch->comment);
	cod_autostrings struct cod_strings argv = { 0 };
	if (batch->action == MARK || batch->action == UNMARK)
		cod_strings_add(&argv, "scontrol", "update", which, comment);
	else if (batch->action == HOLD)
		cod_strings_add(&argv, "scontrol", "update", which, comment, "Priority=0");
	else if (batch->action == CANCEL)
		cod_strings_add(&argv, "scancel", jobs);
	else
		cod_strings_add(&argv, "scontrol", batch->action == RELEASE ? "release" : "requeuehold", jobs);

	struct cod_command command = { .argv = cod_strings_argv(&argv), .timeout_ms = PATIENCE_MS };
	cod_process_run(&command, NULL, last_failure);
	cod_strings_free(&batch->jobs);
	batch->length = 0;
}

/* Gives the number of jobs for which @action was due. */
static size_t act(const struct queue *queue, const struct policy *policy, enum action action,
                  struct cod_error *last_failure)
{
	size_t count = 0;
	struct batch batch = { .action = action };
	cod_each (job, *queue) {
		if (policy->choose(job, cod_map_get(policy->locked, job->user) != NULL) != action)
			continue;

		cod_autofree char *comment = comment_after(job, action);
		bool fits = cod_equal(comment, batch.comment) && batch.length < IDS_PER_CALL_MAX;
		if (batch.jobs.count > 0 && !fits)
			run_batch(&batch, last_failure);

		cod_set_text(&batch.comment, comment);
		cod_strings_add(&batch.jobs, job->name);
		batch.length += strlen(job->name) + 1;
		count++;
	}

	if (batch.jobs.count > 0)
		run_batch(&batch, last_failure);
	free(batch.comment);
	return count;
}

static bool enforce(const struct policy *policy, struct cod_error *err)
{
	/* The waiting jobs come first, or they would start on the nodes that the others leave. */
	static const enum action order[] = { HOLD, MARK, REQUEUE_AND_HOLD, CANCEL, RELEASE, UNMARK };

	struct cod_error last_failure = { .message = "more keep coming" };
	for (int round = 0; round < ROUNDS_MAX; round++) {
		cod_cleanup(queue_free) struct queue queue = { 0 };
		if (!read_queue(&queue, err))
			return false;

		size_t count = 0;
		for (size_t i = 0; i < COD_COUNT(order); i++)
			count += act(&queue, policy, order[i], &last_failure);
		if (count == 0)
			return true;
	}
	return cod_fail(err, COD_ERROR_FAILED, "Slurm has not held or released every job yet: %s",
	                last_failure.message);
}

bool cod_locked_jobs_follow(const struct cod_map *locked, struct cod_error *err)
{
	return enforce(&(struct policy){ choose_action, locked }, err);
}

bool cod_locked_jobs_disown(struct cod_error *err)
{
	struct cod_map nobody = { 0 };
	return enforce(&(struct policy){ choose_to_unmark, &nobody }, err);
}
