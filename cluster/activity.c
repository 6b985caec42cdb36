#include "cluster/activity.h"

#include "common/clock.h"
#include "common/file.h"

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
	if (!step) /* One of no job keeps Slurm's cgroup in being. */
		return memmem(title.data, title.size, "infinity", strlen("infinity"));

	/* The extern step only holds the job's place, and is there whether or not the job was started. */
	int64_t job = strtoll(step, NULL, 10);
	if (!strstr(step, ".extern") && !cod_activity_has_job(activity, job))
		activity->jobs[activity->job_count++] = job;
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
		activity->clients[activity->client_count++] = client;
}

static bool has_child(const struct process *parent, const struct process *processes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (processes[i].parent == parent->pid)
			return true;
	return false;
}

static bool is_within_limits(size_t jobs, size_t clients)
{
	return jobs <= COD_ACTIVITY_JOBS_MAX && clients <= COD_ACTIVITY_CLIENTS_MAX;
}

bool cod_activity_scan(struct cod_activity *ret)
{
	cod_cleanup(cod_strings_free) struct cod_strings entries = { 0 };
	cod_folder_list("/proc", &entries);
	cod_autofree struct process *processes = cod_new(entries.count, sizeof(*processes));
	size_t count = 0;
	for (size_t i = 0; i < entries.count; i++)
		count += read_process(entries.items[i], &processes[count]);

	cod_cleanup(cod_activity_free) struct cod_activity activity = {
		.jobs = cod_new(count, sizeof(int64_t)),
		.clients = cod_new(count, sizeof(struct cod_client)),
	};
	for (const struct process *process = processes; process < processes + count; process++) {
		if (cod_equal(process->name, "slurmd") && has_child(process, processes, count))
			return false;
		if (cod_equal(process->name, "slurmstepd") && !note_step(process, &activity))
			return false;
		if (cod_equal(process->name, "srun") || cod_equal(process->name, "salloc"))
			note_client(process, &activity);
		if (!is_within_limits(activity.job_count, activity.client_count))
			return false;
	}
	*ret = activity;
	activity = (struct cod_activity){ 0 };
	return true;
}

void cod_activity_free(struct cod_activity *activity)
{
	free(activity->jobs);
	free(activity->clients);
	*activity = (struct cod_activity){ 0 };
}

bool cod_activity_has_job(const struct cod_activity *activity, int64_t id)
{
	for (size_t i = 0; i < activity->job_count; i++)
		if (activity->jobs[i] == id)
			return true;
	return false;
}

bool cod_activity_has_client(const struct cod_activity *activity, int64_t session, int64_t time_s)
{
	for (size_t i = 0; i < activity->client_count; i++)
		if (activity->clients[i].session == session && activity->clients[i].started_at_s <= time_s)
			return true;
	return false;
}

json_t *cod_activity_to_json(const struct cod_activity *activity)
{
	json_t *jobs = json_array(), *clients = json_array();
	for (size_t i = 0; i < activity->job_count; i++)
		json_array_append_new(jobs, json_integer(activity->jobs[i]));
	for (size_t i = 0; i < activity->client_count; i++)
		json_array_append_new(clients, json_pack("[I, I]", (json_int_t)activity->clients[i].session,
		                                         (json_int_t)activity->clients[i].started_at_s));
	return json_pack("{s:o, s:o}", "jobs", jobs, "clients", clients);
}

bool cod_activity_from_json(const json_t *object, struct cod_activity *ret)
{
	const json_t *jobs = json_object_get(object, "jobs"), *clients = json_object_get(object, "clients");
	if (!json_is_array(jobs) || !json_is_array(clients))
		return false;
	if (!is_within_limits(json_array_size(jobs), json_array_size(clients)))
		return false;

	*ret = (struct cod_activity){
		.jobs = cod_new(json_array_size(jobs), sizeof(int64_t)),
		.job_count = json_array_size(jobs),
		.clients = cod_new(json_array_size(clients), sizeof(struct cod_client)),
		.client_count = json_array_size(clients),
	};
	cod_json_each (job, jobs)
		ret->jobs[job_index] = json_integer_value(job);
	cod_json_each (client, clients) {
		ret->clients[client_index].session = json_integer_value(json_array_get(client, 0));
		ret->clients[client_index].started_at_s = json_integer_value(json_array_get(client, 1));
	}
	return true;
}
