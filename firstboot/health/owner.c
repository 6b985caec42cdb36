#include "firstboot/health/owner.h"

#include "common/clock.h"
#include "common/map.h"
#include "firstboot/brief_run.h"
#include "system/host.h"

#include <glob.h>

#define LOGIND_TIMEOUT_MS (5 * COD_SECOND)
#define TYPING_S 30 /* the kernel notes input only every 8 s */
#define AVERAGE_MS COD_MINUTE
#define BUSY_SHARE 0.25
#define BUSY_CPUS_MIN 0.75
#define KERNEL_THREAD 0x00200000 /* among a process's flags */
#define ANCESTORS_MAX 256

/* logind hardly ever calls a text console idle, so those are judged by their input. */
static bool is_desktop_in_use(const struct cod_strings *properties)
{
	if (cod_strings_contain(properties, "Seat=") || cod_strings_contain(properties, "Type=tty"))
		return false;

	for (const char *const *wanted =
	             COD_ARGV("Class=user", "Remote=no", "Active=yes", "IdleHint=no", "LockedHint=no");
	     *wanted; wanted++)
		if (!cod_strings_contain(properties, *wanted))
			return false;
	return true;
}

bool cod_owner_is_at_desktop(const char *sessions)
{
	while (*sessions) {
		const char *end = strstr(sessions, "\n\n") ?: sessions + strlen(sessions);
		cod_autofree char *session = cod_format("%.*s", (int)(end - sessions), sessions);
		cod_autostrings struct cod_strings properties = { 0 };
		cod_strings_split(&properties, session, "\n");
		if (is_desktop_in_use(&properties))
			return true;

		sessions = end + strspn(end, "\n");
	}
	return false;
}

static int ask_logind(struct cod_owner_watch *watch, const char *const *argv, char **ret_output)
{
	struct cod_brief_run run = { .argv = argv, .timeout_ms = LOGIND_TIMEOUT_MS, .stuck = &watch->stuck };
	return cod_brief_run(&run, ret_output);
}

static bool logind_sees_someone(struct cod_owner_watch *watch)
{
	cod_autofree char *table = NULL;
	if (!cod_host_has_systemd() || ask_logind(watch, COD_ARGV("loginctl", "list-sessions", "--no-legend"), &table))
		return false;

	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "loginctl", "show-session", "--all");
	size_t options = argv.count;
	char id[64];
	for (char *rest = table, *line; (line = strsep(&rest, "\n"));)
		if (strstr(line, " seat") && sscanf(line, " %63[a-zA-Z0-9]", id) == 1)
			cod_strings_add(&argv, id);
	if (argv.count == options)
		return false;

	cod_autofree char *sessions = NULL;
	ask_logind(watch, cod_strings_argv(&argv), &sessions);
	return cod_owner_is_at_desktop(sessions);
}

/* Input sets a terminal's time of access. So does its making, which sets the time of change too. */
bool cod_owner_is_at_console(const char *root, int64_t now_s)
{
	cod_autofree char *pattern = cod_format("%s/dev/tty[1-9]*", root);
	cod_cleanup(globfree) glob_t consoles = { 0 };
	glob(pattern, GLOB_NOSORT, NULL, &consoles);
	for (size_t i = 0; i < consoles.gl_pathc; i++) {
		struct stat status;
		if (stat(consoles.gl_pathv[i], &status) < 0 || status.st_atime <= status.st_ctime)
			continue;
		if (llabs(now_s - status.st_atime) < TYPING_S)
			return true;
	}
	return false;
}

struct process {
	char parent[16];
	int64_t ticks;
	bool is_ours; /* it is Slurm's or cod's, and so are its descendants */
};

static bool read_process(const char *root, const char *pid, struct process *ret)
{
	int64_t number;
	if (!cod_parse_integer(pid, 1, INT32_MAX, &number))
		return false;

	cod_autofree char *stat_path = cod_format("%s/proc/%s/stat", root, pid);
	cod_autofree char *stat = cod_file_text(stat_path);
	char *name_end = stat ? strrchr(stat, ')') : NULL;
	int64_t fields[15] = { 0 };
	if (!name_end || sscanf(name_end, ") %*c %15s", ret->parent) != 1)
		return false;
	char *at = name_end + strlen(") S");
	for (size_t i = 1; i < COD_COUNT(fields); i++)
		fields[i] = strtoll(at, &at, 10);

	/* A child's time passes to its parent as it ends, and that of a job's slurmstepd to init. */
	int64_t own = fields[11] + fields[12];
	int64_t of_ended_children = fields[13] + fields[14];
	ret->ticks = number == 1 ? own : own + of_ended_children;

	/* A job's daemon has left its parent, but not its cgroup. */
	cod_autofree char *cgroup_path = cod_format("%s/proc/%s/cgroup", root, pid);
	cod_autofree char *cgroup = cod_file_text(cgroup_path);
	bool is_slurms = strstr(stat, " (slurmd") || strstr(stat, " (slurmstepd") || strstr(cgroup ?: "", "slurmstepd");
	ret->is_ours = is_slurms || number == getpid();
	return !(fields[6] & KERNEL_THREAD);
}

static bool descends_from_ours(const struct process *process, const struct cod_map *by_pid)
{
	for (int i = 0; process && i < ANCESTORS_MAX; i++) {
		if (process->is_ours)
			return true;
		process = cod_map_get(by_pid, process->parent);
	}
	return false;
}

int64_t cod_owner_cpu_ms(const char *root)
{
	cod_autofree char *folder = cod_format("%s/proc", root);
	cod_autostrings struct cod_strings entries = { 0 };
	cod_folder_list(folder, &entries);

	cod_autofree struct process *processes = cod_new(entries.count, sizeof(*processes));
	cod_automap struct cod_map by_pid = { 0 };
	size_t count = 0;
	cod_each (pid, entries)
		if (read_process(root, *pid, &processes[count]))
			cod_map_put(&by_pid, *pid, &processes[count++]);

	int64_t ticks = 0;
	for (size_t i = 0; i < count; i++)
		if (!descends_from_ours(&processes[i], &by_pid))
			ticks += processes[i].ticks;
	return ticks * COD_SECOND / sysconf(_SC_CLK_TCK);
}

/* The sum jumps when a process ends between two readings, so a sample is kept to what is possible. */
static void average_load(struct cod_owner_watch *watch, const struct cod_owner_signs *signs)
{
	int64_t span_ms = signs->now - watch->measured_at;
	if (watch->measured_at && span_ms > 0) {
		int64_t used_ms = cod_min(cod_max(signs->cpu_ms - watch->cpu_ms, 0), span_ms * signs->cpus);
		double weight = (double)cod_min(span_ms, AVERAGE_MS) / AVERAGE_MS;
		watch->busy_cpus += weight * ((double)used_ms / (double)span_ms - watch->busy_cpus);
	}
	watch->cpu_ms = signs->cpu_ms;
	watch->measured_at = signs->now;
}

enum cod_owner cod_owner_judge(struct cod_owner_watch *watch, const struct cod_owner_signs *signs, int64_t quiet_ms)
{
	average_load(watch, signs);
	bool is_loaded = watch->busy_cpus > BUSY_CPUS_MIN && watch->busy_cpus > BUSY_SHARE * signs->cpus;
	if (signs->is_present || is_loaded) {
		watch->owner = signs->is_present ? COD_OWNER_PRESENT : COD_OWNER_COMPUTING;
		watch->seen_at = signs->now;
	} else if (signs->now - watch->seen_at >= quiet_ms) {
		watch->owner = COD_OWNER_AWAY;
	}
	return watch->owner;
}

enum cod_owner cod_owner_look(struct cod_owner_watch *watch, int64_t quiet_ms)
{
	struct cod_owner_signs signs = { .now = cod_now_ms(), .cpus = (int)sysconf(_SC_NPROCESSORS_ONLN) };
	signs.cpu_ms = cod_owner_cpu_ms("");
	signs.is_present = cod_owner_is_at_console("", cod_wall_clock_ms() / COD_SECOND) || logind_sees_someone(watch);
	return cod_owner_judge(watch, &signs, quiet_ms);
}
