#include "head/slurm/job_records.h"

#include "common/text.h"

#include <time.h>

#define RECORD_MAX COD_MIB
#define RECENT_RUNS (1 << 19) /* more than the jobs that slurmctld keeps */

/* The queue and the query both give these, in this order. */
enum column {
	ID,
	LEADER,
	UID,
	USER,
	ACCOUNT,
	PARTITION,
	NODES,
	RESOURCES,
	START,
	TIME_USED, /* the query has the end here */
	SUSPENDED, /* only the query has these */
	GPU_ID,    /* 0 for a job from before there was accounting */
	COLUMN_COUNT,
};

/* The number that @text starts with, or 0. */
static int64_t number_at(const char *text)
{
	return cod_min(cod_max(strtoll(text, NULL, 10), 0), UINT32_MAX);
}

/* Of a list such as cpu=4,mem=1G,gres/gpu=2. */
static int64_t count_of(const char *resources, const char *name)
{
	for (const char *item = resources; *item; item += strspn(item, ",")) {
		const char *rest = cod_after(item, name);
		if (rest && *rest == '=')
			return number_at(rest + 1);
		item += strcspn(item, ",");
	}
	return 0;
}

/* Slurm's words for nothing. */
static const char *text_or_nothing(const char *text)
{
	return cod_equal(text, "(null)") || cod_equal(text, "None assigned") ? "" : text;
}

static bool split(char *line, const char *separator, int count, const char **ret_columns)
{
	for (int i = 0; i < count; i++) {
		if (!line)
			return false;
		ret_columns[i] = cod_trim(strsep(&line, separator));
	}
	return true;
}

static struct cod_job_run run_of(const char *const *columns)
{
	return (struct cod_job_run){
		.id = number_at(columns[ID]),
		.leader = number_at(columns[LEADER]) ?: number_at(columns[ID]),
		.uid = number_at(columns[UID]),
		.user = columns[USER],
		.account = text_or_nothing(columns[ACCOUNT]),
		.partition = columns[PARTITION],
		.nodes = text_or_nothing(columns[NODES]),
		.time.from_s = number_at(columns[START]),
	};
}

/* A job that is cancelled while it waits gets a start, but no nodes. */
static bool has_run(const struct cod_job_run *run)
{
	if (run->id == 0 || !*run->nodes)
		return false;
	return run->time.from_s > 0 && run->time.to_s >= run->time.from_s;
}

/* [DAYS-][HH:]MM:SS */
static int64_t seconds_in(const char *text)
{
	const char *dash = strchr(text, '-');
	int64_t seconds = 0;
	const char *part = dash ? dash + 1 : text;
	for (int i = 0; i < 3 && *part; i++) {
		seconds = 60 * seconds + number_at(part);
		part += strcspn(part, ":");
		part += *part == ':';
	}
	return seconds + (dash ? 24 * number_at(text) * 3600 : 0);
}

bool cod_job_record_parse_running(char *line, int64_t now_s, struct cod_job_run *ret)
{
	const char *columns[COLUMN_COUNT];
	if (!split(line, "|", TIME_USED + 1, columns))
		return false;

	*ret = run_of(columns);
	ret->cpus = count_of(columns[RESOURCES], "cpu");
	ret->gpus = count_of(columns[RESOURCES], "gres/gpu");
	ret->time.to_s = cod_max(now_s, ret->time.from_s);
	ret->suspended_s = cod_max(now_s - ret->time.from_s - seconds_in(columns[TIME_USED]), 0);
	return has_run(ret);
}

char *cod_job_records_query(const char *cluster, struct cod_period period)
{
	return cod_format("SELECT id_job, het_job_id, id_user, IFNULL(a.user, ''), "
	                  "COALESCE(NULLIF(j.account, ''), a.acct, ''), j.`partition`, IFNULL(nodelist, ''), "
	                  "tres_alloc, time_start, time_end, time_suspended, "
	                  "IF(id_assoc, (SELECT id FROM tres_table WHERE type = 'gres' AND name = 'gpu'), 0) "
	                  "FROM `%s_job_table` j LEFT JOIN `%s_assoc_table` a USING (id_assoc) "
	                  "WHERE NOT j.deleted AND time_end > 0 AND time_end >= %lld AND time_start < %lld",
	                  cluster, cluster, (long long)period.from_s, (long long)period.to_s);
}

/* The database has resources by their ids, of which 1 is the CPUs. */
static bool parse_row(char *line, struct cod_job_run *ret)
{
	const char *columns[COLUMN_COUNT];
	if (!split(line, "\t", COLUMN_COUNT, columns))
		return false;

	*ret = run_of(columns);
	ret->cpus = count_of(columns[RESOURCES], "1");
	ret->gpus = count_of(columns[RESOURCES], columns[GPU_ID]);
	ret->lacks_gpus = number_at(columns[GPU_ID]) == 0;
	ret->time.to_s = number_at(columns[TIME_USED]);
	ret->suspended_s = number_at(columns[SUSPENDED]);
	return has_run(ret);
}

void cod_job_records_read_answer(FILE *answer, cod_job_run_visitor *visit, void *context)
{
	cod_autofree char *line = cod_new(RECORD_MAX, 1);
	while (fgets(line, RECORD_MAX, answer)) {
		struct cod_job_run run;
		if (parse_row(line, &run))
			visit(&run, context);
	}
}

/* Finds @key at or after *@rest, and gives the word after it, which it ends. *@rest is NULL once a key is missing. */
static const char *take_value(char **rest, const char *key)
{
	char *found = *rest ? strstr(*rest, key) : NULL;
	*rest = found ? found + strlen(key) : NULL;
	return found ? strsep(rest, " ") : "";
}

static int64_t moment_in(const char *text)
{
	struct tm parts = { .tm_isdst = -1 };
	return strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) ? mktime(&parts) : 0;
}

/* A record is KEY=VALUE words in a fixed order, but the job's name and folder may hold any text. */
static bool parse_logged(char *record, struct cod_job_run *ret)
{
	char *rest = record;
	*ret = (struct cod_job_run){ .id = number_at(take_value(&rest, "JobId=")) };
	char *owner = (char *)take_value(&rest, "UserId=");
	take_value(&rest, " JobState=");
	ret->partition = take_value(&rest, "Partition=");
	ret->time.from_s = moment_in(take_value(&rest, "StartTime="));
	ret->time.to_s = moment_in(take_value(&rest, "EndTime="));
	ret->nodes = text_or_nothing(take_value(&rest, "NodeList="));
	ret->cpus = number_at(take_value(&rest, "ProcCnt="));
	take_value(&rest, " ReservationName=");
	ret->gpus = count_of(take_value(&rest, "Tres="), "gres/gpu");
	ret->lacks_gpus = ret->gpus == 0;
	ret->account = take_value(&rest, "Account=");

	char *uid = strrchr(owner, '(');
	if (!rest || !uid)
		return false;

	*uid = '\0';
	ret->user = owner;
	ret->uid = number_at(uid + 1);
	ret->leader = number_at(take_value(&rest, " HetJobId=")) ?: ret->id;
	return has_run(ret);
}

struct recent_run {
	uint32_t id, start_s;
};

/* Slurm logs a run a second time, with a later end, if the job is requeued after it has ended. */
static bool is_repeat(struct recent_run *recent, const struct cod_job_run *run)
{
	struct recent_run *slot = &recent[run->id % RECENT_RUNS];
	struct recent_run earlier = *slot;
	*slot = (struct recent_run){ (uint32_t)run->id, (uint32_t)run->time.from_s };
	return earlier.id == slot->id && earlier.start_s == slot->start_s;
}

/* A line break in a job's name spreads its record over several lines. */
static bool read_record(FILE *log, char *record)
{
	size_t length = 0;
	while (fgets(record + length, (int)(RECORD_MAX - length), log)) {
		const char *line = record + length;
		size_t line_length = strlen(line);
		bool is_last = strstr(line, " DerivedExitCode=");
		if (cod_after(line, "JobId=")) {
			memmove(record, line, line_length + 1);
			length = 0;
		}

		length += line_length;
		if (is_last || length > RECORD_MAX / 2)
			return true;
	}
	return false;
}

void cod_job_records_read_log(FILE *log, cod_job_run_visitor *visit, void *context)
{
	cod_autofree struct recent_run *recent = cod_new(RECENT_RUNS, sizeof(*recent));
	cod_autofree char *record = cod_new(RECORD_MAX, 1);
	while (read_record(log, record)) {
		struct cod_job_run run;
		if (parse_logged(record, &run) && !is_repeat(recent, &run))
			visit(&run, context);
	}
}
