#include "head/slurm/job_counts.h"

#include "common/clock.h"
#include "common/process.h"

#define TIMEOUT_MS (30 * COD_SECOND)
/* These keep the products of the two, summed over any queue, from overflowing. */
#define TASKS_MAX 4000001
#define AMOUNT_MAX 1000000

/* None of these is a user's own text. */
#define FORMAT "--Format=Partition:|,State:|,NumCPUs:|,tres-alloc:|,ArrayTaskID:|"
enum field {
	PARTITIONS,
	STATE,
	CPUS,
	RESOURCES,
	TASKS,
	FIELD_COUNT
};

struct cod_job_count *cod_job_counts_need(struct cod_job_counts *counts, const char *partition, const char *state)
{
	cod_each (count, *counts)
		if (cod_equal(count->partition, partition) && cod_equal(count->state, state))
			return count;

	struct cod_job_count *count = cod_list_add(counts);
	*count = (struct cod_job_count){ .partition = cod_copy(partition), .state = cod_copy(state) };
	return count;
}

void cod_job_counts_free(struct cod_job_counts *counts)
{
	cod_each (count, *counts) {
		free(count->partition);
		free(count->state);
	}
	free(counts->items);
	*counts = (struct cod_job_counts){ 0 };
}

/* The number that @text starts with. @text may be NULL. */
static int64_t number_at(const char *text, int64_t max)
{
	return text ? cod_min(cod_max(0, strtoll(text, NULL, 10)), max) : 0;
}

/* What follows @mark in @text, or NULL. */
static const char *past(const char *text, const char *mark)
{
	const char *found = strstr(text, mark);
	return found ? found + strlen(mark) : NULL;
}

/* Of a list such as 1-99:2,200%10. A job that is no array has N/A, which counts as one. */
static int64_t count_tasks(char *list)
{
	int64_t count = 0;
	for (char *range; (range = strsep(&list, ","));) {
		int64_t span = number_at(past(range, "-"), TASKS_MAX) - number_at(range, TASKS_MAX);
		int64_t step = cod_max(1, number_at(past(range, ":"), TASKS_MAX));
		count += cod_max(0, span) / step + 1;
	}
	return cod_min(count, TASKS_MAX);
}

static void add_job(char *line, struct cod_job_counts *counts)
{
	char *fields[FIELD_COUNT];
	for (int i = 0; i < FIELD_COUNT; i++) {
		if (!line)
			return;
		fields[i] = cod_trim(strsep(&line, "|"));
	}

	int64_t tasks = count_tasks(fields[TASKS]);
	for (char *rest = fields[PARTITIONS], *partition; (partition = strsep(&rest, ","));) {
		struct cod_job_count *count = cod_job_counts_need(counts, partition, cod_lower(fields[STATE]));
		count->jobs += tasks;
		count->cpus += tasks * number_at(fields[CPUS], AMOUNT_MAX);
		count->gpus += tasks * number_at(past(fields[RESOURCES], "gres/gpu="), AMOUNT_MAX);
	}
}

bool cod_job_counts_read(struct cod_job_counts *ret, struct cod_error *err)
{
	/* Without the variable, squeue cuts a long list of tasks short. */
	struct cod_command command = { .argv = COD_ARGV("squeue", "--all", "--noheader", FORMAT),
		                       .environment = COD_ARGV("SLURM_BITSTR_LEN=0"),
		                       .timeout_ms = TIMEOUT_MS };
	cod_autofree char *text = NULL;
	if (!cod_process_run(&command, &text, err))
		return false;

	for (char *rest = text; rest;)
		add_job(strsep(&rest, "\n"), ret);
	return true;
}
