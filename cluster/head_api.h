/*
 * The routes of the head's API, with their requests and replies. cluster/resize_api.h has those for scaling, and
 * head/api/table.c says who may call each. A caller's request may borrow what it points to.
 *
 * The daemon is not root. So a route that needs root, takes long or must work while the daemon is down runs in the
 * calling cod-head. The others go to the daemon's Unix socket, which tells it the caller's uid, and are answered
 * within 20 s. Three things go beside the API: a wait follows the status on one open connection, `cod-head guard`
 * undoes a drain if its launcher dies, and a stock image gets cod's package before it has cod-head.
 */
#pragma once

#include "cluster/definition_api.h"
#include "cluster/status.h"

/* The request of each route that takes only a list. */
struct cod_names_request {
	struct cod_strings names;
};

extern const struct cod_schema cod_names_request_schema;

struct cod_status_request {
	int64_t pass; /* the pass of the reconciler to wait for; 0 is one that begins after this request */
};

/* Its reply is a struct cod_head_status. A daemon that does not answer is no failure. */
extern const struct cod_route cod_route_status;
/* As much of that as any user may see. It takes nothing, and needs no sudo. */
extern const struct cod_route cod_route_public_status;

enum cod_mark {
	COD_MARK_ACTIVE,
	COD_MARK_RETIRING,
	COD_MARK_OUTDATED,
	COD_MARK_GONE,
};

extern const char *const cod_mark_names[];

struct cod_mark_request {
	enum cod_mark mark;
	struct cod_strings instances; /* or the names of existing machines */
};

struct cod_growth_request {
	bool paused;
};

/* These reply with the status, once Slurm has followed. */
extern const struct cod_route cod_route_mark, cod_route_growth;
/* So does this, which takes nothing. It ends every retirement, and any pause of growth. */
extern const struct cod_route cod_route_call_off;

struct cod_token_request {
	char *hash;                    /* the SHA-256 of the secret to accept */
	struct cod_optional overlap_s; /* if set, the others are revoked after so long */
};

extern const struct cod_route cod_route_token;

enum cod_apply_mode {
	COD_APPLY_ALL,
	COD_APPLY_USERS_ONLY,
	COD_APPLY_TRY,        /* only find out whether it could */
	COD_APPLY_REPAIR,     /* after a failed boot: only the mounts, the head's hook and Slurm's settings */
	COD_APPLY_IF_AWAITED, /* only if the head is waiting for its first spec */
};

/* Settings of a user that Slurm is to be given even if they have not changed, as an admin may have used sacctmgr. */
struct cod_restated_user {
	char *name;              /* NULL for nobody */
	struct cod_strings keys; /* as in a cluster file */
};

struct cod_apply_request {
	struct cod_spec *spec; /* as cod_spec_for_head() gives it */
	enum cod_apply_mode mode;
	struct cod_restated_user restated;
	struct cod_definition *definition; /* may be NULL; else it is stored if the change succeeds, as by `define` */
};

COD_DEFINE_CLEAR(cod_apply_request)

/* Its reply is a struct cod_definition_reply. It needs no daemon. */
extern const struct cod_route cod_route_apply;

/* Tries a job in the partition of each group that is named; it is run only where a node is idle. */
extern const struct cod_route cod_route_check;
/* Puts back the jobs, and the nodes other than those named, that a failed prolog or epilog has taken out. */
extern const struct cod_route cod_route_forgive;

struct cod_queue {
	bool has_jobs;
};

/* It takes nothing. */
extern const struct cod_route cod_route_queue;

struct cod_software {
	bool has_database; /* MariaDB and slurmdbd, which accounting needs */
	bool has_sssd;
};

/* Tells what the head's image has. It takes nothing. */
extern const struct cod_route cod_route_software;

/* The head itself calls the rest. */

struct cod_reload_request {
	bool accounts_only;
};

/* Has slurmdbd, and then the daemon and the nodes, follow the head's config. */
extern const struct cod_route cod_route_reload;

struct cod_spec_request {
	struct cod_spec *spec;
};

struct cod_spec_reply {
	bool restarting; /* the daemon is to be asked again once it is back */
};

/* Hands the daemon the spec that has been stored, as it cannot read the head's config once it has given root up. */
extern const struct cod_route cod_route_spec;

struct cod_warn_request {
	char *text;
};

/* Tells every running job, and the events, that the cluster is about to stop. */
extern const struct cod_route cod_route_warn;
/* Starts no more machines or jobs, and signals and requeues those that run. It takes nothing, and gives the status. */
extern const struct cod_route cod_route_wind_down;

struct cod_prolog_request {
	struct cod_strings nodes;
};

struct cod_prolog_reply {
	bool waiting; /* the caller is to ask again */
};

/* Waits for a while until a job's nodes are up, or it has lost one. */
extern const struct cod_route cod_route_prolog;
