#include "cluster/activity.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/json.h"

#include <time.h>

/* Places in /proc/PID/stat, counted from the field after the program's name. */
enum stat_field {
	STAT_PARENT = 1,
	STAT_SESSION = 3,
	STAT_START_TICKS = 19,
};

struct process {
	int64_t pid, parent, session, start_ticks;
	char name[16];
};

static int64_t stat_number(const char *fields, enum stat_field wanted)
{
	for (int field = 0; fields && field < (int)wanted; field++)
		fields = strchr(fields + 1, ' ');
	return fields ? strtoll(fields, NULL, 10) : 0;
}

/* False for an entry of /proc that is no living process. */
static bool read_process(const char *entry, struct process *ret)
{
	if (!cod_parse_integer(entry, 1, INT32_MAX, &ret->pid))
		return false;

	cod_autofree char *path = cod_format("/proc/%s/stat", entry);
	cod_autofree char *stat = cod_file_text(path);
	const char *name = stat ? strchr(stat, '(') : NULL;
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	if (!name || !name_end || cod_after(name_end, ") Z"))
		return false;

	snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(name_end - name - 1), name + 1);
	/* Debian's programs are links to these names, which a daemon takes on when it reconfigures. */
	char *suffix = strstr(ret->name, "-wlm");
	if (suffix)
		*suffix = '\0';
	ret->parent = stat_number(name_end + 1, STAT_PARENT);
	ret->session = stat_number(name_end + 1, STAT_SESSION);
	ret->start_ticks = stat_number(name_end + 1, STAT_START_TICKS);
	return true;
}

/* A slurmstepd calls itself "slurmstepd: [JOB.STEP]" once it knows its job. False for one that does not know yet. */
static bool note_step(const struct process *process, struct cod_activity *activity)
{
	cod_autofree char *path = cod_format("/proc/%lld/cmdline", (long long)process->pid);
	cod_cleanup(cod_bytes_free) struct cod_bytes title = { 0 };
	if (!cod_file_read(path, COD_MIB, &title, &(struct cod_error){ 0 }) || title.size == 0)
		return true;

	const char *step = cod_after(title.data, "slurmstepd: [");
	/* "slurmstepd infinity" has no job; it only keeps Slurm's cgroup alive. */
	if (!step)
		return memmem(title.data, title.size, "infinity", strlen("infinity"));

	/* The extern step only holds the job's place, and is there whether or not the job was started. */
	int64_t job = strtoll(step, NULL, 10);
	if (!strstr(step, ".extern") && !cod_activity_has_job(activity, job))
		*cod_list_add(&activity->jobs) = job;
	return true;
}

static void note_client(const struct process *process, struct cod_activity *activity)
{
	struct timespec uptime;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	int64_t uptime_ms = uptime.tv_sec * COD_SECOND + uptime.tv_nsec / 1000000;
	int64_t age_ms = uptime_ms - process->start_ticks * COD_SECOND / sysconf(_SC_CLK_TCK);
	struct cod_client client = { process->session, (cod_wall_clock_ms() - age_ms) / COD_SECOND };

	if (!cod_activity_has_client(activity, client.session, client.started_at_s))
		*cod_list_add(&activity->clients) = client;
}

static bool has_child(const struct process *parent, const struct process *processes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (processes[i].parent == parent->pid)
			return true;
	return false;
}

static bool is_within_limits(const struct cod_activity *activity)
{
	return activity->jobs.count <= COD_ACTIVITY_JOBS_MAX && activity->clients.count <= COD_ACTIVITY_CLIENTS_MAX;
}

bool cod_activity_scan(struct cod_activity *ret)
{
	cod_autostrings struct cod_strings entries = { 0 };
	cod_folder_list("/proc", &entries);
	cod_autofree struct process *processes = cod_new(entries.count, sizeof(*processes));
	size_t count = 0;
	cod_each (entry, entries)
		if (read_process(*entry, &processes[count]))
			count++;

	cod_auto(cod_activity, activity);
	for (const struct process *process = processes; process < processes + count; process++) {
		if (cod_equal(process->name, "slurmd") && has_child(process, processes, count))
			return false;
		if (cod_equal(process->name, "slurmstepd") && !note_step(process, &activity))
			return false;
		if (cod_equal(process->name, "srun") || cod_equal(process->name, "salloc"))
			note_client(process, &activity);
		if (!is_within_limits(&activity))
			return false;
	}

	*ret = activity;
	activity = (struct cod_activity){ 0 };
	return true;
}

bool cod_activity_has_job(const struct cod_activity *activity, int64_t id)
{
	cod_each (job, activity->jobs)
		if (*job == id)
			return true;
	return false;
}

bool cod_activity_has_client(const struct cod_activity *activity, int64_t session, int64_t time_s)
{
	cod_each (client, activity->clients)
		if (client->session == session && client->started_at_s <= time_s)
			return true;
	return false;
}

/* To keep a heartbeat small, a client is written as [session, started_at_s]. */
static json_t *write_clients(const struct cod_field *field, const void *object)
{
	(void)field;
	const struct cod_activity *activity = object;
	json_t *pairs = json_array();
	cod_each (client, activity->clients)
		json_array_append_new(
			pairs, json_pack("[I, I]", (json_int_t)client->session, (json_int_t)client->started_at_s));
	return pairs;
}

static bool read_clients(const struct cod_field *field, const json_t *pairs, void *object, struct cod_error *err)
{
	if (!json_is_array(pairs))
		return cod_fail(err, COD_ERROR_MALFORMED, "\"%s\" should be a list", field->key);

	struct cod_activity *activity = object;
	cod_json_each (pair, pairs) {
		struct cod_client *client = cod_list_add(&activity->clients);
		client->session = json_integer_value(json_array_get(pair, 0));
		client->started_at_s = json_integer_value(json_array_get(pair, 1));
	}
	return true;
}

static bool check_limits(void *object, struct cod_error *err)
{
	if (!is_within_limits(object))
		return cod_fail(err, COD_ERROR_TOO_LARGE, "the activity has too many jobs or clients");
	return true;
}

static const struct cod_field no_fields[] = { { 0 } };
static const struct cod_schema client_schema = { .size = sizeof(struct cod_client), .fields = no_fields };

static const struct cod_field fields[] = {
	COD_NUMBERS(struct cod_activity, jobs, "jobs", .required = true),
	COD_LIST(struct cod_activity, clients, "clients", &client_schema, .required = true, .read = read_clients,
	         .write = write_clients),
	{ 0 },
};

const struct cod_schema cod_activity_schema = { .size = sizeof(struct cod_activity),
	                                        .fields = fields,
	                                        .complete = check_limits };
