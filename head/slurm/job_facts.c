#include "head/slurm/job_facts.h"

#include "common/clock.h"
#include "common/process.h"

#define TIMEOUT_MS (15 * COD_SECOND)
#define PARTING "\x1f"
#define NEXT ":" PARTING ","
#define JOB_FORMAT                                                                                                     \
	"--Format=JobArrayID" NEXT "State" NEXT "Reason" NEXT "UserName" NEXT "Account" NEXT "QOS" NEXT                \
	"Partition" NEXT "Dependency" NEXT "TimeLimit" NEXT "exit_code" NEXT "NodeList" NEXT "ReqNodes" NEXT           \
	"tres-alloc" NEXT "NumNodes" NEXT "RestartCnt" NEXT "EligibleTime" NEXT "admin_comment:"
#define NODE_FORMAT "--Format=NodeList" NEXT "StateComplete" NEXT "Features" NEXT "Reason:"

#define JOB_TEXT(member) COD_FIELD(struct cod_job_facts, member, NULL)

static const struct cod_field job_fields[] = {
	JOB_TEXT(id),    JOB_TEXT(state),        JOB_TEXT(reason),     JOB_TEXT(user),          JOB_TEXT(account),
	JOB_TEXT(qos),   JOB_TEXT(partitions),   JOB_TEXT(dependency), JOB_TEXT(time_limit),    JOB_TEXT(exit_code),
	JOB_TEXT(nodes), JOB_TEXT(wanted_nodes), JOB_TEXT(tres),       JOB_TEXT(admin_comment), { 0 },
};
const struct cod_schema cod_job_facts_schema = { .size = sizeof(struct cod_job_facts), .fields = job_fields };

static const struct cod_field node_fields[] = {
	COD_FIELD(struct cod_node_facts, name, NULL),
	COD_FIELD(struct cod_node_facts, group, NULL),
	COD_FIELD(struct cod_node_facts, reason, NULL),
	{ 0 },
};
const struct cod_schema cod_node_facts_schema = { .size = sizeof(struct cod_node_facts), .fields = node_fields };

/* A user's variables, such as SQUEUE_USERS, would change what is shown. */
static bool ask(const char *const *words, char **ret_output, char **ret_complaint, struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "env", "-i", "PATH=/usr/local/bin:/usr/bin:/bin", "SLURM_TIME_FORMAT=%s");
	cod_strings_extend(&argv, words);
	struct cod_command command = { .argv = cod_strings_argv(&argv),
		                       .name = words[0],
		                       .timeout_ms = TIMEOUT_MS,
		                       .error_output = ret_complaint };
	return cod_process_run(&command, ret_output, err);
}

/* NULL if the command fails. */
static char *ask_quietly(const char *const *words)
{
	cod_autofree char *output = NULL;
	return ask(words, &output, NULL, &(struct cod_error){ 0 }) ? cod_take(output) : NULL;
}

static char *take_text(char **line)
{
	char *word = strsep(line, PARTING);
	const char *text = word ? cod_trim(word) : "";
	return cod_copy(cod_equal(text, "(null)") ? "" : text);
}

/* 0 for what is no number, such as N/A. Of a range, it gives the start. */
static int64_t take_number(char **line)
{
	cod_autofree char *text = take_text(line);
	return cod_min(cod_max(strtoll(text, NULL, 10), 0), (int64_t)1 << 40);
}

static void parse_job(char *line, struct cod_job_facts *ret)
{
	ret->id = take_text(&line);
	ret->state = take_text(&line);
	ret->reason = take_text(&line);
	ret->user = take_text(&line);
	ret->account = take_text(&line);
	ret->qos = take_text(&line);
	ret->partitions = take_text(&line);
	ret->dependency = take_text(&line);
	ret->time_limit = take_text(&line);
	ret->exit_code = take_text(&line);
	ret->nodes = take_text(&line);
	ret->wanted_nodes = take_text(&line);
	ret->tres = take_text(&line);
	ret->node_count = take_number(&line);
	ret->restarts = take_number(&line);
	ret->eligible_at_s = take_number(&line);
	ret->admin_comment = take_text(&line);
}

/* A record that waits tells the most, then one that runs, then one that has failed. */
static int rank_of(const char *state)
{
	static const char *const states[] = { "COMPLETED",    "",          "COMPLETING",
		                              "RUNNING",      "SUSPENDED", "SPECIAL_EXIT",
		                              "REQUEUE_HOLD", "PENDING",   "CONFIGURING" };
	for (size_t i = 0; i < COD_COUNT(states); i++)
		if (cod_equal(states[i], state))
			return (int)i;
	return 1;
}

/* False if @text has no record. */
static bool choose_record(char *text, void (*parse)(char *, struct cod_job_facts *), struct cod_job_facts *ret)
{
	int64_t records = 0;
	int64_t running = 0;
	for (char *line; (line = strsep(&text, "\n"));) {
		cod_auto(cod_job_facts, record);
		parse(line, &record);
		if (!*record.id || !*record.state)
			continue;

		records++;
		running += cod_equal(record.state, "RUNNING");
		if (records > 1 && rank_of(record.state) <= rank_of(ret->state))
			continue;
		cod_job_facts_clear(ret);
		*ret = record;
		record = (struct cod_job_facts){ 0 };
	}
	ret->records = records;
	ret->running_records = running;
	return records > 0;
}

/* From a line of sacct's, such as 12|CANCELLED by 2001|0:15. */
static void parse_ended_job(char *line, struct cod_job_facts *ret)
{
	parse_job(NULL, ret);
	cod_set_text(&ret->id, strsep(&line, "|"));
	cod_set_text(&ret->state, strsep(&line, "|") ?: "");
	ret->state[strcspn(ret->state, " ")] = '\0';
	cod_set_text(&ret->exit_code, line ?: "");
}

bool cod_job_facts_read(const char *job, struct cod_job_facts *ret, struct cod_error *err)
{
	cod_autofree char *queue = NULL;
	cod_autofree char *complaint = NULL;
	const char *const *squeue =
		COD_ARGV("squeue", "--all", "--noheader", "--states=all", "--jobs", job, JOB_FORMAT);
	if (!ask(squeue, &queue, &complaint, err) && !strstr(complaint ?: "", "Invalid job id"))
		return false;
	if (choose_record(queue, parse_job, ret))
		return true;

	cod_autofree char *history =
		ask_quietly(COD_ARGV("sacct", "--allocations", "--allusers", "--noheader", "--parsable2", "--jobs", job,
	                             "--format=JobID,State,ExitCode"));
	if (choose_record(history, parse_ended_job, ret) && rank_of(ret->state) <= rank_of("FAILED"))
		return true;

	cod_job_facts_clear(ret);
	return cod_fail(err, COD_ERROR_NOT_FOUND, "Slurm shows you no job %s; 'squeue --me' lists yours", job);
}

static void parse_node(char *line, struct cod_node_facts *ret)
{
	ret->name = take_text(&line);
	cod_autofree char *state = cod_lower(take_text(&line));
	cod_autostrings struct cod_strings flags = { 0 };
	cod_strings_split(&flags, state, "+");
	ret->is_spare = cod_strings_contain(&flags, "powered_down") || cod_strings_contain(&flags, "powering_down");
	for (const char *const *flag = COD_ARGV("drain", "down", "fail", "not_responding", "maintenance"); *flag;
	     flag++)
		ret->is_closed |= cod_strings_contain(&flags, *flag);

	/* A node's first feature is the name of its group. */
	ret->group = take_text(&line);
	ret->group[strcspn(ret->group, ",")] = '\0';
	ret->reason = take_text(&line);
	if (cod_equal(ret->reason, "none"))
		*ret->reason = '\0';
}

void cod_job_facts_read_nodes(const struct cod_job_facts *job, struct cod_nodes_facts *ret)
{
	const char *named = *job->nodes ? job->nodes : job->wanted_nodes;
	cod_autofree char *text =
		ask_quietly(COD_ARGV("sinfo", "--noheader", "--Node", "--sort=N", NODE_FORMAT, "--partition",
	                             job->partitions, *named ? "--nodes" : NULL, named));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		cod_auto(cod_node_facts, node);
		parse_node(line, &node);

		/* It has a line for each of its partitions. */
		bool is_repeat = ret->count > 0 && cod_equal(ret->items[ret->count - 1].name, node.name);
		if (!*node.name || is_repeat)
			continue;
		*cod_list_add(ret) = node;
		node = (struct cod_node_facts){ 0 };
	}
}

void cod_job_facts_read_partitions(struct cod_partitions *ret)
{
	cod_autofree char *text = ask_quietly(COD_ARGV("scontrol", "--all", "--oneliner", "show", "partition"));
	cod_partitions_parse(text, ret);
}

static void parse_association(char *line, struct cod_pairs *ret)
{
	for (char *word; (word = strsep(&line, " "));) {
		const char *key = strsep(&word, "=");
		if (word && !cod_pairs_get(ret, key))
			cod_pairs_add(ret, key, word);
	}
}

void cod_job_facts_read_limits(const struct cod_job_facts *job, struct cod_limit_facts *ret)
{
	cod_autofree char *accounts = cod_format("accounts=%s", job->account);
	cod_autofree char *users = cod_format("users=%s", job->user);
	cod_autofree char *text =
		ask_quietly(COD_ARGV("scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc", accounts, users));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		cod_autopairs struct cod_pairs limits = { 0 };
		parse_association(line, &limits);

		const char *user = cod_pairs_get(&limits, "UserName");
		const char *partition = cod_pairs_get(&limits, "Partition");
		if (!user || (!cod_is_empty(partition) && !cod_equal(partition, job->partitions)))
			continue;

		/* An association for the job's partition goes before the user's general one. */
		struct cod_pairs *into = *user ? &ret->of_user : &ret->of_account;
		if (into->count == 0 || !cod_is_empty(partition))
			cod_pairs_update(into, &limits);
	}
}
