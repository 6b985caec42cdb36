/* Slurm's host lists, such as cpu-[1-3,7],desk, read without a call to scontrol. */
#pragma once

#include "common/base.h"

/* The names that are @prefix and then each number from @first to @last, with at least @digits digits. */
struct cod_host_range {
	const char *prefix;
	int64_t first, last;
	int digits; /* 0 if @prefix is the whole of the only name */
};

/* It stops at the first part that Slurm would not have written. */
void cod_host_list_walk(const char *list, void (*visit)(const struct cod_host_range *range, void *context),
                        void *context);
