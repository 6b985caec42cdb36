/* What a removed or locked user, or a former admin, still has running on this machine. */
#pragma once

#include "cluster/users.h"

#include <sys/types.h>

#define COD_SUBORDINATE_IDS 65536

/* The first of the ids that a user has for containers. They lie above the ranges that useradd gives out. */
static inline int64_t cod_subordinate_start(int64_t uid)
{
	return (uid + 1000) * COD_SUBORDINATE_IDS;
}

/* The user who has @id among those. */
static inline int64_t cod_subordinate_owner(int64_t id)
{
	return id / COD_SUBORDINATE_IDS - 1000;
}

/* Kills the user's processes, and keeps systemd from starting theirs again. Call it once they cannot log in. */
void cod_sessions_end(const char *name, uid_t uid);
/* Kills the processes of those @users who are locked, but for their jobs', which it is for Slurm to end. */
void cod_sessions_end_locked(const struct cod_users *users);
/* Kills the user's sudo commands, with all that runs below them. Call it once they can start no more. */
void cod_sessions_end_sudo(const char *name, uid_t uid);
