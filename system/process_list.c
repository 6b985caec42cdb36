#include "system/process_list.h"

#include "common/file.h"

static int64_t number_after(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	return line ? strtoll(line + strlen(label), NULL, 10) : -1;
}

static int by_pid(const void *a, const void *b)
{
	const struct cod_listed_process *first = a;
	const struct cod_listed_process *second = b;
	return first->pid - second->pid;
}

/* A process whose first thread has ended looks like a zombie while its other threads run on. */
static bool has_ended(const char *status)
{
	return strstr(status, "\nState:\tZ") && number_after(status, "\nThreads:") <= 1;
}

void cod_process_list_read(struct cod_process_list *list)
{
	list->count = 0;
	cod_autostrings struct cod_strings entries = { 0 };
	cod_folder_list("/proc", &entries);
	cod_each (entry, entries) {
		int64_t pid;
		if (!cod_parse_integer(*entry, 2, INT32_MAX, &pid))
			continue;

		cod_autofree char *path = cod_format("/proc/%s/status", *entry);
		cod_autofree char *status = cod_file_text(path);
		const char *name = status ? cod_after(status, "Name:\t") : NULL;
		if (!name || has_ended(status))
			continue;

		struct cod_listed_process *process = cod_list_add(list);
		process->pid = (pid_t)pid;
		process->parent = (pid_t)number_after(status, "\nPPid:");
		process->uid = (uid_t)number_after(status, "\nUid:");
		snprintf(process->name, sizeof(process->name), "%.*s", (int)strcspn(name, "\n"), name);
	}

	if (list->count > 0)
		qsort(list->items, list->count, sizeof(*list->items), by_pid);
}

const struct cod_listed_process *cod_process_list_parent(const struct cod_process_list *list,
                                                         const struct cod_listed_process *process)
{
	struct cod_listed_process wanted = { .pid = process->parent };
	return bsearch(&wanted, list->items, list->count, sizeof(*list->items), by_pid);
}

void cod_process_list_free(struct cod_process_list *list)
{
	free(list->items);
	*list = (struct cod_process_list){ 0 };
}
