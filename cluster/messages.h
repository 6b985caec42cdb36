/*
 * What a machine and the registrar say to each other. Each is a POST of a JSON object to /v1/ROUTE, over TLS 1.3,
 * and starts with its sender. A text that a message lacks is NULL, unless its comment says otherwise.
 *
 * The node chooses its own credential, and stores it before it joins. If the head chose it, a node that missed the
 * answer could not prove that its retry came from the same machine. A member's credential stands in for the token's
 * secret when it joins again. The registrar commits a join to the roster before it answers. Leases are only in
 * memory, so the head's downtime counts against nobody. A prepared node's heartbeat is held for up to 5 s, until it
 * is admitted. One that awaits a drain is held as long, until a pass has dealt with it.
 *
 * A refusal has one of these statuses:
 * - 400: the message is malformed, or newer than the head.
 * - 403: the token is wrong or revoked, or the provider does not list the machine.
 * - 409: a live node has this instance id, or this host name.
 * - 410: the sender is not a member, or has a new address, so it must join again.
 * - 412: the head cannot serve its Slurm, or cannot take its host name.
 * - 422: the cluster has no such group.
 * - 503: the head cannot do it now.
 *
 * A body may have 16 KiB, and the headers 4 KiB. The registrar holds 512 connections. Each lasts 15 s from its start
 * or from a member's last message, or 2 s while others wait.
 */
#pragma once

#include "cluster/activity.h"
#include "cluster/admins.h"
#include "cluster/directory.h"
#include "cluster/group.h"
#include "cluster/health.h"
#include "cluster/mounts.h"
#include "cluster/project_groups.h"
#include "cluster/protocol.h"
#include "cluster/route.h"
#include "cluster/users.h"

/* It is the whole of a request for the setup, and of a notice. Once it has been read, neither text is NULL. */
struct cod_sender {
	char *instance, *credential;
};

/* What the head judges a machine by, in a join or a survey. */
struct cod_introduction {
	char *secret;
	char *group;         /* a survey that has none asks about the default group */
	char *name;          /* the one that it last had, or an existing machine's host name */
	char *slurm_version; /* a container has none, as its image is the head's */
	bool is_existing;
};

struct cod_join {
	struct cod_sender sender;
	struct cod_introduction introduction;
	bool has_booted;        /* since its last join, so that no job can be left on it */
	struct cod_shape shape; /* zero if the message has none that can be read */
	char *host_key;
};

struct cod_survey {
	struct cod_sender sender;
	struct cod_introduction introduction;
};

/* The part of a heartbeat that the roster keeps. Reading drops whatever is not safe to show. */
struct cod_node_report {
	struct cod_named_numbers timings; /* milliseconds, by phase */
	char *error;
	char *setup_digest;        /* of the setup that the node follows */
	struct cod_pairs accounts; /* the users and groups that cod did not make: each one's name by its id */
};

struct cod_heartbeat {
	struct cod_sender sender;
	enum cod_phase phase;
	bool tells_phase; /* reading sets this if the message has a phase that is known */
	struct cod_node_report report;
	bool needs_drain;        /* before it can change a mount */
	bool tells_needs_drain;  /* reading sets this if the message has needs_drain at all */
	struct cod_shape *shape; /* once it is prepared */
	struct cod_activity *activity;
	struct cod_health *health;
	bool awaits_drain; /* an epilog waits until the head has heeded that health */
};

/* The last lines of a node's log. */
struct cod_log_message {
	struct cod_sender sender;
	char *text;
};

struct cod_leave {
	struct cod_sender sender;
	bool is_for_good; /* else an existing machine is only off */
	char *log;        /* its last lines */
};

/* What the head tells a node to set up. It is the whole of the reply to a request for the setup. */
struct cod_machine_setup {
	char *digest;            /* it changes whenever anything else here does */
	struct cod_group *group; /* NULL if the node's group has been removed */
	bool is_spot;            /* its cloud may take it back */
	struct cod_users users;  /* with only what a node needs of each */
	struct cod_project_groups projects;
	struct cod_mounts shared_folders; /* those that the head exports */
	struct cod_mounts mounts;         /* the user's, after /projects if the head has that */
	struct cod_embedded_files slurm_files;
	int64_t hook_timeout_s;
	char *proxy;
	struct cod_directory *directory; /* as cod_directory_in_force() gives it; an existing machine is told of none */
	char *admin_password_hash;
	struct cod_admin_keys admin_keys;
};

struct cod_reply_times {
	int64_t clock_ms; /* the head's, since 1970 */
	int64_t next_ms;  /* how long to wait before the next heartbeat */
};

struct cod_join_reply {
	struct cod_machine_setup setup;
	char *name;      /* never NULL */
	char *munge_key; /* in base64; never NULL */
	bool is_resumed; /* else its jobs have been requeued */
	struct cod_reply_times times;
};

struct cod_heartbeat_reply {
	int64_t admission; /* slurmd is to be started whenever this takes a new value other than 0 */
	char *setup_digest;
	bool is_drained;
	bool has_heeded_health; /* in answer to awaits_drain: a pass has dealt with it */
	struct cod_reply_times times;
};

/* What an existing machine is to know before it changes anything of its own. */
struct cod_survey_reply {
	struct cod_machine_setup setup;
	char *cluster; /* never NULL */
	struct cod_named_numbers uids;
	char *home_id;
	bool home_is_remote;
	struct cod_reply_times times;
};

COD_DEFINE_CLEAR(cod_join)
COD_DEFINE_CLEAR(cod_survey)
COD_DEFINE_CLEAR(cod_node_report)
COD_DEFINE_CLEAR(cod_heartbeat)
COD_DEFINE_CLEAR(cod_machine_setup)
COD_DEFINE_CLEAR(cod_join_reply)
COD_DEFINE_CLEAR(cod_heartbeat_reply)
COD_DEFINE_CLEAR(cod_survey_reply)

/* A notice, a log and a leave have an empty reply. */
extern const struct cod_route cod_route_join, cod_route_heartbeat, cod_route_setup, cod_route_notice, cod_route_leave,
	cod_route_survey, cod_route_log;
/* A heartbeat that only holds the lease: of its request, only the sender and the phase are sent. */
extern const struct cod_route cod_route_keepalive;
