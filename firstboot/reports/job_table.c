#include "firstboot/reports/job_table.h"

#include "common/text.h"
#include "firstboot/reports/times.h"

#define COLUMNS_MAX 128
#define WIDTH_MAX 4096
#define USUAL_WIDTH 10

enum kind {
	TEXT,
	NUMBER,
	MOMENT,
	NODE_LIST,
	ELAPSED,
	ELAPSED_RAW,
	CPU_TIME,
	LIMIT,
	MEMORY,
	EMPTY
};

#define MEMBER(name) offsetof(struct cod_job, name)

/* An abbreviation stands for the first name that begins with it. A negative width aligns to the left. */
static const struct column {
	const char *name;
	int width;
	enum kind kind;
	size_t member;
} known_columns[] = {
	{ "Account", 10, EMPTY, 0 },
	{ "AllocCPUS", 10, NUMBER, MEMBER(cpus) },
	{ "AllocNodes", 10, NUMBER, MEMBER(node_count) },
	{ "CPUTime", 10, CPU_TIME, 0 },
	{ "Elapsed", 10, ELAPSED, 0 },
	{ "ElapsedRaw", 10, ELAPSED_RAW, 0 },
	{ "End", 19, MOMENT, MEMBER(ended) },
	{ "ExitCode", 8, TEXT, MEMBER(exit_code) },
	{ "Group", 9, TEXT, MEMBER(group) },
	{ "JobID", -12, TEXT, MEMBER(label) },
	{ "JobIDRaw", -12, NUMBER, MEMBER(id) },
	{ "JobName", 10, TEXT, MEMBER(name) },
	{ "NCPUS", 10, NUMBER, MEMBER(cpus) },
	{ "NNodes", 8, NUMBER, MEMBER(node_count) },
	{ "NodeList", 15, NODE_LIST, 0 },
	{ "Partition", 10, TEXT, MEMBER(partition) },
	{ "ReqMem", 10, MEMORY, 0 },
	{ "ReqTRES", 10, TEXT, MEMBER(resources) },
	{ "Start", 19, MOMENT, MEMBER(started) },
	{ "State", 10, TEXT, MEMBER(state) },
	{ "Submit", 19, MOMENT, MEMBER(submitted) },
	{ "Timelimit", 10, LIMIT, 0 },
	{ "UID", 6, NUMBER, MEMBER(uid) },
	{ "User", 9, TEXT, MEMBER(user) },
	{ "WorkDir", 20, TEXT, MEMBER(folder) },
};

void cod_job_table_print_columns(void)
{
	for (size_t i = 0; i < COD_COUNT(known_columns); i++)
		puts(known_columns[i].name);
}

/* Cuts up @word, which is NAME or NAME%WIDTH. */
static struct column choose_column(char *word)
{
	const char *name = strsep(&word, "%");
	struct column column = { name, USUAL_WIDTH, EMPTY, 0 };
	size_t i = 0;
	while (i < COD_COUNT(known_columns) && strncasecmp(known_columns[i].name, name, strlen(name)) != 0)
		i++;
	if (i < COD_COUNT(known_columns))
		column = known_columns[i];
	else
		fprintf(stderr, "sacct: %s is empty, as it is not recorded without 'accounting = yes'\n", name);

	int64_t width;
	if (word && cod_parse_integer(word, -WIDTH_MAX, WIDTH_MAX, &width) && width != 0)
		column.width = (int)width;
	return column;
}

static int64_t elapsed_s(const struct cod_job *job)
{
	return job->started ? cod_max(0, (job->ended ?: time(NULL)) - job->started) : 0;
}

static char *memory_of(const struct cod_job *job)
{
	const char *amount = cod_after(strstr(job->resources, "mem=") ?: "mem=", "mem=");
	return cod_format("%.*s", (int)strcspn(amount, ","), amount);
}

static char *cell_of(const struct column *column, const struct cod_job *job)
{
	const void *member = (const char *)job + column->member;
	switch (column->kind) {
	case TEXT:
		return cod_copy(*(char *const *)member);
	case NUMBER:
		return cod_format("%lld", (long long)*(const int64_t *)member);
	case MOMENT:
		return cod_moment_format(*(const time_t *)member);
	case NODE_LIST:
		return cod_copy(*job->nodes ? job->nodes : "None assigned");
	case ELAPSED:
		return cod_span_format(elapsed_s(job));
	case ELAPSED_RAW:
		return cod_format("%lld", (long long)elapsed_s(job));
	case CPU_TIME:
		return cod_span_format(cod_min(elapsed_s(job), INT32_MAX) * job->cpus);
	case LIMIT:
		return job->limit_s ? cod_span_format(job->limit_s) : cod_copy("UNLIMITED");
	case MEMORY:
		return memory_of(job);
	default:
		return cod_copy("");
	}
}

/* As in sacct, a text that is too wide for its column ends in "+". */
static void print_cell(const struct cod_job_table *table, const char *text, int width, bool is_last)
{
	int room = abs(width);
	if (table->delimiter)
		printf("%s%s", text, is_last && !table->ends_with_delimiter ? "" : table->delimiter);
	else if (strlen(text) > (size_t)room)
		printf("%.*s+ ", room - 1, text);
	else
		printf("%*s ", width, text);
	if (is_last)
		putchar('\n');
}

static void print_heading(const struct cod_job_table *table, const struct column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		print_cell(table, columns[i].name, columns[i].width, i + 1 == count);
	for (size_t i = 0; i < count && !table->delimiter; i++) {
		size_t room = (size_t)abs(columns[i].width);
		cod_autofree char *rule = memset(cod_new(room + 1, 1), '-', room);
		print_cell(table, rule, columns[i].width, i + 1 == count);
	}
}

void cod_job_table_print(const struct cod_job_table *table, const struct cod_job *const *jobs, size_t count)
{
	cod_autofree char *format = cod_copy(table->format);
	struct column columns[COLUMNS_MAX];
	size_t column_count = 0;
	for (char *rest = format, *word; column_count < COLUMNS_MAX && (word = strsep(&rest, ", "));)
		if (*word)
			columns[column_count++] = choose_column(word);

	if (table->has_heading)
		print_heading(table, columns, column_count);
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < column_count; i++) {
			cod_autofree char *cell = cell_of(&columns[i], jobs[row]);
			print_cell(table, cell, columns[i].width, i + 1 == column_count);
		}
	}
}
