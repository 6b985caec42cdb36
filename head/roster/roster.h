/* The machines that have joined. What must survive a crash is in SQLite; what heartbeats tell is in memory. */
#pragma once

#include "cluster/messages.h"
#include "cluster/protocol.h"
#include "common/crypto.h"
#include "common/net.h"

#define COD_ROSTER_FOLDER COD_MACHINE_STATE "/roster"
#define COD_ROSTER_PATH COD_ROSTER_FOLDER "/roster.db"

/* The roster stores these numbers. */
enum cod_member_state {
	COD_MEMBER_ACTIVE,
	COD_MEMBER_RETIRING,    /* drained, so that it can be removed with no job on it */
	COD_MEMBER_GONE,        /* keeps its name until its Slurm node has been deleted */
	COD_MEMBER_RELEASED,    /* drained, so that the head itself can remove it */
	COD_MEMBER_INTERRUPTED, /* its cloud has given notice that it will take it back */
	COD_MEMBER_OUTDATED,    /* drained for as long as its jobs take, to be replaced */
	COD_MEMBER_OFF, /* an existing machine that is expected back; it has a name and a Slurm node, but no address */
};

struct cod_member {
	char instance[COD_INSTANCE_MAX + 1];
	char name[COD_NODE_NAME_MAX + 1];
	char group[COD_GROUP_NAME_MAX + 1];
	char address[INET_ADDRSTRLEN];
	char credential_hash[COD_SHA256_HEX];
	struct cod_shape shape;
	enum cod_member_state state;
	enum cod_phase phase;
	int64_t joins;     /* tells a decision about this boot from one about an earlier boot */
	int64_t admission; /* 0 until it may start slurmd; each rise makes it start slurmd again */
	bool existing;     /* it ran before cod came, and goes by its own host name */
	bool lost_jobs;    /* it has joined again without the jobs that it had, and has not been admitted since */
	bool expected;     /* admitted, and its slurmd has not been seen to take the Slurm node since */
	bool evicting;     /* a user has agreed to end its jobs, so that it can be removed */
	bool needs_drain;  /* it has a change to make that no job is to see */
	bool replacing;    /* it is retiring because it is sick, and the head is to replace it */
	struct cod_health health;
	int64_t sick_at; /* when the head first heard of that verdict */
	/* By cod_now_ms(), and never before the head last began to listen: its downtime counts against nobody. */
	int64_t heard_at, changed_at;
};

static inline bool cod_member_is_present(const struct cod_member *member)
{
	return member->state != COD_MEMBER_GONE && member->state != COD_MEMBER_OFF;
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

/* Fails with COD_ERROR_NOT_FOUND if there is no such member. */
bool cod_roster_find(struct cod_roster *roster, enum cod_member_key key, const char *value, struct cod_member *ret,
                     struct cod_error *err);
bool cod_roster_list(struct cod_roster *roster, struct cod_members *ret, struct cod_error *err);
/* To be called several times a second by the thread that takes heartbeats. After a gap, every lease starts afresh. */
void cod_roster_listening(struct cod_roster *roster);
/* Whether a member that has been forgotten had this credential. */
bool cod_roster_remembers(struct cod_roster *roster, const char *instance, const char *credential_hash);
/* "" if there is none. */
char *cod_roster_host_key(struct cod_roster *roster, const char *name);

/* What the status tells of a member, beside struct cod_member. */
struct cod_member_detail {
	char *instance;
	char *host_key;
	struct cod_node_report report; /* zero if it has sent none since it joined */
};

struct cod_member_details {
	struct cod_member_detail *items;
	size_t count;
};

bool cod_roster_details(struct cod_roster *roster, struct cod_member_details *ret, struct cod_error *err);
void cod_member_details_free(struct cod_member_details *details);

/*
 * Enters @member's instance, group, address, credential, shape and lost_jobs, and has that on disk before returning.
 * A known instance keeps its name. A new one gets the name in @member if it is an existing machine or that is a free
 * one of its group, and else the lowest that is. Fills in the rest of @member.
 */
bool cod_roster_join(struct cod_roster *roster, struct cod_member *member, const char *host_key, struct cod_error *err);
/* What it has measured once it is prepared. */
bool cod_roster_set_shape(struct cod_roster *roster, const struct cod_member *member, const struct cod_shape *shape,
                          struct cod_error *err);
/* Renews the lease. */
bool cod_roster_heard(struct cod_roster *roster, const struct cod_member *member, enum cod_phase phase,
                      const struct cod_node_report *report, struct cod_error *err);

bool cod_roster_set_needs_drain(struct cod_roster *roster, const struct cod_member *member, bool needs_drain,
                                struct cod_error *err);
bool cod_roster_set_health(struct cod_roster *roster, const struct cod_member *member, const struct cod_health *health,
                           struct cod_error *err);
/* Any later change of its state clears these two flags. This one is set only on a member that is retiring. */
bool cod_roster_set_replacing(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err);
bool cod_roster_set_evicting(struct cod_roster *roster, const struct cod_member *member, bool evicting,
                             struct cod_error *err);
/* These do nothing if the machine has joined again since @member was read. */
bool cod_roster_set_state(struct cod_roster *roster, const struct cod_member *member, enum cod_member_state state,
                          struct cod_error *err);
bool cod_roster_admit(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err);
bool cod_roster_confirm(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err);
bool cod_roster_forget(struct cod_roster *roster, const struct cod_member *member, struct cod_error *err);
