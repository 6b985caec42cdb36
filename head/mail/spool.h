/*
 * Where mail waits for the relay, a file for each letter. Slurm's user and root add to it, and only the chore takes
 * from it. A sender is a user's uid, or the alerts, and has a share of the room, so that none can keep the others out.
 */
#pragma once

#include "cluster/protocol.h"
#include "head/mail/letter.h"

#define COD_MAIL_FOLDER COD_MACHINE_STATE "/mail"
#define COD_MAIL_SPOOL COD_MAIL_FOLDER "/spool"
#define COD_SENDER_OF_ALERTS "alerts"
#define COD_SPOOL_MAX 10000
#define COD_SPOOL_SENDER_MAX 1000

struct cod_spool_entry {
	char *path, *sender;
	int64_t added_ms; /* these two are since 1970 */
	int64_t due_ms;
};

struct cod_spool_entries {
	struct cod_spool_entry *items;
	size_t count;
};

/* Makes the folders. It needs root. */
bool cod_spool_prepare(struct cod_error *err);
/* A letter for which there is no room is only counted, and that is no failure. */
bool cod_spool_add(const char *sender, const struct cod_letter *letter, struct cod_error *err);
size_t cod_spool_count(void);

/* A sender's letters come together, the oldest first. */
void cod_spool_list(struct cod_spool_entries *ret);
void cod_spool_entries_free(struct cod_spool_entries *entries);
void cod_spool_defer(const struct cod_spool_entry *entry, int64_t due_ms);

/* How many of @sender's letters have found no room since that was last forgotten. */
int64_t cod_spool_overflow(const char *sender);
void cod_spool_forget_overflow(const char *sender);
