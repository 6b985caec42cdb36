#include "head/mail/job_letter.h"

#include "cluster/mail.h"
#include "common/clock.h"

#define VALUE_MAX 1024
#define SUBJECT_MAX 400

void cod_letters_clear(struct cod_letters *letters)
{
	cod_schema_clear_list(&cod_letter_schema, letters);
}

/* Slurm prints a null pointer for what a job lacks. */
static const char *variable(const char *name)
{
	const char *value = cod_environment(name);
	return cod_equal(value, "(null)") ? NULL : value;
}

/* @value may be NULL, which adds nothing. */
static void add_line(char **body, const char *label, const char *value)
{
	if (!value)
		return;
	cod_autofree char *line = cod_letter_line(value, VALUE_MAX);
	cod_append(body, "%-12s%s\n", label, line);
}

static void add_time(char **body, const char *label, const char *name)
{
	int64_t moment_s;
	if (!cod_parse_integer(variable(name) ?: "", 1, UINT32_MAX, &moment_s))
		return;
	cod_autofree char *text = cod_time_text(moment_s);
	add_line(body, label, text);
}

/* The variables of an array's summary are those of one of its tasks, but for the range of exit codes. */
static void add_summary(char **body)
{
	add_line(body, "Job array:", variable("SLURM_ARRAY_JOB_ID") ?: variable("SLURM_JOB_ID"));
	const char *lowest = variable("SLURM_JOB_EXIT_CODE_MIN");
	const char *highest = variable("SLURM_JOB_EXIT_CODE_MAX");
	cod_autofree char *range = lowest && highest ? cod_format("from %s to %s", lowest, highest) : NULL;
	add_line(body, "Exit codes:", range);
	add_line(body, "Signal:", variable("SLURM_JOB_TERM_SIGNAL_MAX"));
}

static void add_exit(char **body)
{
	cod_autostrings struct cod_strings parts = { 0 };
	cod_strings_split(&parts, variable("SLURM_JOB_EXIT_CODE2") ?: "", ":");
	if (parts.count != 2)
		return;

	if (cod_equal(parts.items[1], "0"))
		add_line(body, "Exit code:", parts.items[0]);
	else
		add_line(body, "Signal:", parts.items[1]);
}

static void add_run(char **body)
{
	const char *array = variable("SLURM_ARRAY_JOB_ID");
	const char *task = variable("SLURM_ARRAY_TASK_ID");
	cod_autofree char *task_name = array && task ? cod_format("%s_%s", array, task) : NULL;
	add_line(body, "Job:", task_name ?: variable("SLURM_JOB_ID"));
	add_line(body, "State:", variable("SLURM_JOB_STATE"));
	add_exit(body);
	add_line(body, "Waited:", variable("SLURM_JOB_QUEUED_TIME"));

	/* A job that has had no nodes has times too, and until a job has ended its end time is its limit. */
	const char *nodes = variable("SLURM_JOB_NODELIST");
	if (!nodes)
		return;
	add_time(body, "Started:", "SLURM_JOB_START_TIME");
	if (variable("SLURM_JOB_EXIT_CODE2"))
		add_time(body, "Ended:", "SLURM_JOB_END_TIME");
	add_line(body, "Run time:", variable("SLURM_JOB_RUN_TIME"));
	add_line(body, "Nodes:", nodes);
}

static char *describe_job(const char *subject)
{
	char *body = cod_format("%s\n\n", subject);
	if (cod_after(subject, "Slurm Array Summary"))
		add_summary(&body);
	else
		add_run(&body);

	add_line(&body, "Name:", variable("SLURM_JOB_NAME"));
	add_line(&body, "User:", variable("SLURM_JOB_USER"));
	add_line(&body, "Account:", variable("SLURM_JOB_ACCOUNT"));
	add_line(&body, "Partition:", variable("SLURM_JOB_PARTITION"));
	add_line(&body, "Cluster:", variable("SLURM_CLUSTER_NAME"));
	add_line(&body, "Folder:", variable("SLURM_JOB_WORK_DIR"));
	add_line(&body, "Output:", variable("SLURM_JOB_STDOUT"));
	return body;
}

void cod_job_letters_make(const char *subject, const char *recipients, struct cod_letters *ret)
{
	cod_autofree char *line = cod_letter_line(subject, SUBJECT_MAX);
	cod_autofree char *body = describe_job(line);
	cod_autostrings struct cod_strings given = { 0 };
	cod_strings_split(&given, recipients, ",; ");

	cod_autostrings struct cod_strings distinct = { 0 };
	cod_each (recipient, given) {
		cod_autofree char *to = cod_letter_line(*recipient, COD_EMAIL_MAX + 1);
		if (distinct.count < COD_JOB_RECIPIENTS_MAX)
			cod_strings_add_once(&distinct, to);
	}
	cod_each (to, distinct)
		*cod_list_add(ret) = cod_letter_make(*to, line, body);
}
