/* The machines that have joined. What must survive a crash is in SQLite; what heartbeats tell is in memory. */
#pragma once

#include "cluster/protocol.h"
#include "common/crypto.h"
#include "common/net.h"

/* The roster stores these numbers. */
enum cod_standing {
	COD_ACTIVE,
	COD_RETIRING, /* drained, so that it can be removed with no job on it */
	COD_GONE,     /* keeps its name until Slurm has no record of it */
	COD_RELEASED, /* drained, so that the head itself can remove it */
	COD_INTERRUPTED,   /* its cloud has given notice that it will take it back */
	COD_OUTDATED, /* drained for as long as its jobs take, to be replaced */
	COD_OFF,      /* an existing machine that is expected back; it has a name and a record, but no address */
};

struct cod_member {
	char instance[COD_INSTANCE_MAX + 1];
	char name[COD_NODE_NAME_MAX + 1];
	char group[COD_GROUP_NAME_MAX + 1];
	char address[INET_ADDRSTRLEN];
	char credential_hash[COD_SHA256_HEX];
	struct cod_shape shape;
	enum cod_standing standing;
	enum cod_phase phase;
	int64_t joins;     /* tells a decision about this boot from one about an earlier boot */
	int64_t admission; /* 0 until it may start slurmd; each rise makes it start slurmd again */
	bool existing;     /* it ran before cod came, and goes by its own host name */
	bool lost_jobs;    /* it has joined again without the jobs that it had, and has not been admitted since */
	bool expected;     /* admitted, and its slurmd has not been seen to take the record since */
	bool needs_drain;  /* it has a change to make that no job is to see */
	/* By cod_now_ms(), and never before the head last began to listen: its downtime counts against nobody. */
	int64_t heard_at, changed_at;
};

static inline bool cod_member_is_present(const struct cod_member *member)
{
	return member->standing != COD_GONE && member->standing != COD_OFF;
}

struct cod_members {
	struct cod_member *items;
	size_t count;
};

void cod_members_free(struct cod_members *members);

/* Any thread may use a roster. */
struct cod_roster;

bool cod_roster_open(const char *path, struct cod_roster **ret, struct cod_error *err);
void cod_roster_close(struct cod_roster *roster);
COD_DEFINE_CLEANUP(struct cod_roster *, cod_roster_close)

enum cod_member_key {
	COD_BY_INSTANCE,
	COD_BY_NAME,
	COD_BY_ADDRESS,
};

/* Fails with ENOENT if there is no such member. */
bool cod_roster_find(struct cod_roster *roster, enum cod_member_key key, const char *value, struct cod_member *ret,
                     struct cod_error *err);
bool cod_roster_list(struct cod_roster *roster, struct cod_members *ret, struct cod_error *err);
/* To be called several times a second by the thread that takes heartbeats. After a gap, every lease starts afresh. */
void cod_roster_listening(struct cod_roster *roster);
/* Whether a member that has been forgotten had this credential. */
bool cod_roster_remembers(struct cod_roster *roster, const char *instance, const char *credential_hash);
/* "" if there is none. */
char *cod_roster_host_key(struct cod_roster *roster, const char *name);
/* By instance: each member's host_key, and its timings and error if it has reported any. */
bool cod_roster_details(struct cod_roster *roster, json_t **ret, struct cod_error *err);

/*
 * Enters @member's instance, group, address, credential, shape and lost_jobs, and has that on disk before returning.
 * A known instance keeps its name. A new one gets the name in @member if it is an existing machine or that is a free
 * one of its group, and else the lowest that is. Fills in the rest of @member.
 */
bool cod_roster_join(struct cod_roster *roster, struct cod_member *member, const char *host_key, struct cod_error *err);
/* What it has measured once it is prepared. */
bool cod_roster_set_shape(struct cod_roster *roster, const struct cod_member *member, const struct cod_shape *shape,
                          struct cod_error *err);
/* Renews the lease. @report is a JSON object with the timings and any error. */
bool cod_roster_heard(struct cod_roster *roster, const struct cod_member *member, enum cod_phase phase,
                      const char *report, struct cod_error *err);

bool cod_roster_set_needs_drain(struct cod_roster *roster, const struct cod_member *member, bool needs_drain,
                                struct cod_error *err);
/* These do nothing if the machine has joined again since @member was read. */
bool cod_roster_set_standing(struct cod_roster *roster, const struct cod_member *member, enum cod_standing standing,
                             struct cod_error *err);
bool cod_roster_admit(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err);
bool cod_roster_confirm(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err);
bool cod_roster_forget(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err);
