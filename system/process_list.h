/* The living processes of this machine, with their parents. */
#pragma once

#include "common/list.h"

#include <sys/types.h>

struct cod_listed_process {
	pid_t pid, parent;
	uid_t uid; /* the real one */
	char name[16];
	bool is_marked; /* for the caller */
};

struct cod_process_list {
	struct cod_listed_process *items;
	size_t count;
};

/* Replaces what @list holds. */
void cod_process_list_read(struct cod_process_list *list);
/* NULL for init's children, and if the parent had ended. */
const struct cod_listed_process *cod_process_list_parent(const struct cod_process_list *list,
                                                         const struct cod_listed_process *process);
void cod_process_list_free(struct cod_process_list *list);
