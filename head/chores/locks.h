/* Locks users whose last day has passed, and keeps the jobs of all who are locked from running. */
#pragma once

#include "head/chores/chore.h"

extern const struct cod_chore cod_locks_chore;

/* The routes of cluster/locks_api.h. */
bool cod_locks_run_running_jobs(const void *request, void *reply, struct cod_error *err);
bool cod_locks_run_follow(const void *request, void *reply, struct cod_error *err);
