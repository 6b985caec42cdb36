/*
 * Slurm's own OverMemoryKill looks once a second at best, and leaves out a process whose parent has ended. It also
 * counts mapped files, which a cgroup would drop from memory rather than end the job for.
 */
#include "firstboot/step/memory.h"

#include "common/clock.h"
#include "common/text.h"

#include <linux/kcmp.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define PAUSE_MIN_MS 25
#define PAUSE_MAX_MS COD_SECOND
/* About as fast as a process can fill memory. */
#define BYTES_PER_MS ((int64_t)(4 * COD_MIB))
/* One sum can be too high, as a page changes hands when a process that shares it ends. */
#define SUMS_THAT_MUST_AGREE 3
#define TITLE_SIZE 64

typedef int64_t measure_process(const struct cod_step_process *process);

struct usage {
	int64_t bytes;
	pid_t largest_step;
};

/* Quick to get, and never less than held_bytes(). */
static int64_t resident_bytes(const struct cod_step_process *process)
{
	return process->resident_bytes;
}

/* What the kernel could not take back. A page that processes share is divided between them. */
static int64_t held_bytes(const struct cod_step_process *process)
{
	/* Between vfork() and exec(), a child shows all of its parent's memory as its own. */
	if (syscall(SYS_kcmp, process->pid, process->parent, KCMP_VM, 0, 0) == 0)
		return 0;

	char text[2048];
	cod_step_process_file(process->pid, "smaps_rollup", text, sizeof(text));
	int64_t kib = 0;
	for (const char *const *label = COD_ARGV("\nPss_Anon:", "\nPss_Shmem:"); *label; label++) {
		const char *line = strstr(text, *label);
		if (line)
			kib += strtoll(line + strlen(*label), NULL, 10);
	}
	return kib * (int64_t)COD_KIB;
}

/* A batch script's limit is the whole job's on this node, so the job's other steps count against it too. */
static bool counts_against(const char *own_title, pid_t slurmstepd)
{
	/* A title is "slurmstepd: [JOB.STEP]". */
	const char *dot = strchr(own_title, '.');
	if (!dot || !(cod_after(dot, ".batch") || cod_after(dot, ".interactive")))
		return false;
	char title[TITLE_SIZE];
	cod_step_process_file(slurmstepd, "cmdline", title, sizeof(title));
	return strncmp(title, own_title, (size_t)(dot + 1 - own_title)) == 0;
}

static struct usage sum_up(const struct cod_step_memory *memory, const struct cod_step_processes *processes,
                           measure_process *measure)
{
	const struct cod_step_process *end = processes->items + processes->count;
	char own_title[TITLE_SIZE];
	cod_step_process_file(memory->slurmstepd, "cmdline", own_title, sizeof(own_title));

	struct usage usage = { 0 };
	int64_t largest = 0;
	for (const struct cod_step_process *daemon = processes->items; daemon < end; daemon++) {
		if (!daemon->is_slurmstepd)
			continue;
		if (daemon->pid != memory->slurmstepd && !counts_against(own_title, daemon->pid))
			continue;

		int64_t bytes = 0;
		for (const struct cod_step_process *process = processes->items; process < end; process++)
			if (cod_step_has(daemon->top, process))
				bytes += measure(process);
		usage.bytes += bytes;
		if (bytes > largest) {
			largest = bytes;
			usage.largest_step = daemon->top;
		}
	}
	return usage;
}

/* slurmstepd gives each task the step's memory as its RLIMIT_RSS, which Linux itself ignores. */
static void learn_limit(struct cod_step_memory *memory, const struct cod_step_processes *processes)
{
	for (size_t i = 0; i < processes->count; i++) {
		struct rlimit limit;
		if (processes->items[i].parent != memory->slurmstepd)
			continue;
		if (prlimit(processes->items[i].pid, RLIMIT_RSS, NULL, &limit) == 0 && limit.rlim_max != RLIM_INFINITY)
			memory->limit = cod_max(memory->limit, (int64_t)limit.rlim_max);
	}
}

/* Writes to a copy of the process's own descriptor, as opening its file anew would do so with root's rights. */
static bool write_to_stderr_of(pid_t pid, const char *text)
{
	cod_autoclose int pidfd = pidfd_open(pid, 0);
	cod_autoclose int errors = pidfd < 0 ? -1 : pidfd_getfd(pidfd, STDERR_FILENO, 0);
	struct pollfd watch = { .fd = errors, .events = POLLOUT };
	if (errors < 0 || poll(&watch, 1, 0) != 1)
		return false;
	return write(errors, text, strlen(text)) > 0;
}

static void end_step(const struct usage *usage, int64_t limit, const struct cod_step_processes *processes)
{
	long long used_mib = usage->bytes / (int64_t)COD_MIB + 1;
	long long allowed_mib = limit / (int64_t)COD_MIB;
	cod_autofree char *message =
		cod_format("cod-step: error: Exceeded job memory limit: %lld MB in use, %lld MB allowed. "
	                   "Ask for more with --mem.\n",
	                   used_mib, allowed_mib);

	/* The message goes to the first process, which is the task; its children may have sent their errors elsewhere.
	 */
	for (size_t i = 0; i < processes->count; i++)
		if (cod_step_has(usage->largest_step, &processes->items[i]) &&
		    write_to_stderr_of(processes->items[i].pid, message))
			break;

	cod_step_kill(usage->largest_step, processes);
}

/* Returns the bytes that the step has left. */
static int64_t enforce(const struct cod_step_memory *memory, const struct cod_step_processes *processes)
{
	struct usage usage = sum_up(memory, processes, resident_bytes);
	for (int i = 0; i < SUMS_THAT_MUST_AGREE && usage.bytes > memory->limit; i++)
		usage = sum_up(memory, processes, held_bytes);
	if (usage.bytes > memory->limit)
		end_step(&usage, memory->limit, processes);
	return memory->limit - usage.bytes;
}

int64_t cod_step_memory_check(struct cod_step_memory *memory, const struct cod_step_processes *processes)
{
	learn_limit(memory, processes);
	int64_t pause_ms;
	if (memory->limit > 0)
		pause_ms = enforce(memory, processes) / BYTES_PER_MS;
	else /* Its tasks start at any moment, or it is a step that has none. */
		pause_ms = (cod_now_ms() - memory->began_ms) / 4;
	return cod_min(cod_max(pause_ms, PAUSE_MIN_MS), PAUSE_MAX_MS);
}
