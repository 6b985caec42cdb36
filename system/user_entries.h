/* What a machine's own files say of a user's full name, and of their lock. */
#pragma once

#include "cluster/protocol.h"
#include "cluster/users.h"

/* The uids of the locked users, one to a line, for Slurm's commands to refuse their jobs. */
#define COD_LOCKED_UIDS_PATH COD_MACHINE_RUN "/locked-uids"

/* Whether the comment in a line of /etc/passwd shows that cod has made that user. */
bool cod_user_entry_is_own(const char *comment);
/* These bring @user's *@line of /etc/passwd or /etc/shadow up to date, and leave its other fields. */
void cod_user_entry_set_name(char **line, const struct cod_user *user);
void cod_user_entry_set_lock(char **line, const struct cod_user *user);
/* Writes COD_LOCKED_UIDS_PATH. */
bool cod_user_entries_list_locked(const struct cod_users *users, struct cod_error *err);
