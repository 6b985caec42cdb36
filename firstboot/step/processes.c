#include "firstboot/step/processes.h"

#include "common/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>

#define INIT 1
/* Counted from the field after the name. See proc_pid_stat(5). */
#define PARENT_FIELD 1
#define RESIDENT_FIELD 21

COD_DEFINE_CLEANUP(DIR *, closedir)

bool cod_step_process_file(pid_t pid, const char *name, char *ret_text, size_t size)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	cod_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, ret_text, size - 1);
	ret_text[cod_max(length, 0)] = '\0';
	return length > 0;
}

static bool read_process(pid_t pid, struct cod_step_process *ret)
{
	char line[1024];
	if (!cod_step_process_file(pid, "stat", line, sizeof(line)))
		return false;

	/* A name may hold spaces and brackets. */
	char *rest = strrchr(line, ')');
	if (!rest)
		return false;

	*ret = (struct cod_step_process){ .pid = pid, .is_slurmstepd = strstr(line, " (slurmstepd) ") };
	rest += strlen(") ");
	for (int index = 0; rest; index++) {
		const char *field = strsep(&rest, " ");
		if (index == PARENT_FIELD)
			ret->parent = (pid_t)strtol(field, NULL, 10);
		if (index == RESIDENT_FIELD)
			ret->resident_bytes = strtoll(field, NULL, 10) * getpagesize();
	}
	return true;
}

static int by_pid(const void *pid, const void *process)
{
	return *(const pid_t *)pid - ((const struct cod_step_process *)process)->pid;
}

/* The list is not read in one instant, so a parent may be missing, and reused pids may even form a loop. */
static pid_t find_top(const struct cod_step_processes *all, const struct cod_step_process *process)
{
	for (size_t depth = 0; process && depth < all->count; depth++) {
		if (process->parent <= INIT)
			return process->pid;
		process = bsearch(&process->parent, all->items, all->count, sizeof(*all->items), by_pid);
	}
	return 0;
}

/* It goes by the real uid, as slurmstepd takes on the user's effective one for a while. */
static bool is_roots(pid_t pid)
{
	char status[1024];
	return cod_step_process_file(pid, "status", status, sizeof(status)) && strstr(status, "\nUid:\t0\t");
}

void cod_step_processes_read(struct cod_step_processes *ret)
{
	*ret = (struct cod_step_processes){ 0 };
	cod_cleanup(closedirp) DIR *folder = opendir("/proc");
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int64_t pid;
		struct cod_step_process process;
		if (!cod_parse_integer(entry->d_name, 1, INT32_MAX, &pid) || !read_process((pid_t)pid, &process))
			continue;
		*cod_list_add(ret) = process;
	}

	for (size_t i = 0; i < ret->count; i++) {
		struct cod_step_process *process = &ret->items[i];
		process->top = find_top(ret, process);
		/* Any program can take that name. */
		if (process->is_slurmstepd)
			process->is_slurmstepd = process->parent == process->top && is_roots(process->pid);
	}
}

void cod_step_processes_free(struct cod_step_processes *processes)
{
	free(processes->items);
}

bool cod_step_has(pid_t step, const struct cod_step_process *process)
{
	return process->top == step && process->pid != step && !process->is_slurmstepd;
}

void cod_step_kill(pid_t step, const struct cod_step_processes *processes)
{
	for (size_t i = 0; i < processes->count; i++)
		if (cod_step_has(step, &processes->items[i]))
			kill(processes->items[i].pid, SIGKILL);
}
