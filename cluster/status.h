/* What a head says of itself and of its members. It is what `cod-head status` prints. */
#pragma once

#include "cluster/alert.h"
#include "cluster/backup_report.h"
#include "cluster/boot_report.h"
#include "cluster/budget_use.h"
#include "cluster/delivery_report.h"
#include "cluster/disk_use.h"
#include "common/schema.h"

enum cod_node_state {
	COD_NODE_BOOTING,
	COD_NODE_IDLE,
	COD_NODE_BUSY,
	COD_NODE_DRAINING,
	COD_NODE_FAILED,
	COD_NODE_LOST,
};

extern const char *const cod_node_state_names[];

struct cod_node_status {
	char *name, *instance, *address, *group; /* never NULL */
	enum cod_node_state state;
	bool has_jobs;
	int cpus, gpus;
	int64_t memory_mib;
	char *host_key;
	char *reason;            /* why Slurm gives it no jobs; or NULL */
	bool awaits_replacement; /* it is sick, retired and empty, and the head is to replace it */

	/* These are the machine's own report. */
	char *sickness;                   /* which health check fails, whether or not it is drained for that; or NULL */
	struct cod_named_numbers timings; /* milliseconds, by the phase of its boot */
	char *error;                      /* or NULL */
	bool hook_has_failed;             /* that is what the error is */
	struct cod_pairs accounts;        /* the names of users and groups that cod did not make, by id */

	/* The launcher waits on these after a change. */
	bool change_pending; /* it has not yet followed the latest users, mounts and files */
	bool needs_drain;
	bool closed_by_admin;
	bool is_kept_out;                     /* cod has drained it as unhealthy, or for its owner */
	struct cod_optional slurmd_started_s; /* by its own clock; unset if Slurm has no such node */

	/* The launcher adds these from the provider's list. */
	int64_t pid;
	char *public_address;
};

struct cod_node_statuses {
	struct cod_node_status *items;
	size_t count;
};

/* What keeps a group from growing. Unlike the words of its problem, any user may know this. */
enum cod_setback {
	COD_SETBACK_NONE,
	COD_SETBACK_QUOTA,
	COD_SETBACK_CAPACITY,
	COD_SETBACK_PROVIDER, /* any other failure of a call */
	COD_SETBACK_HOOK,
	COD_SETBACK_BOOT,
};

/* Of an autoscaled group. */
struct cod_group_status {
	char *name;
	int64_t min_nodes, max_nodes;
	char *problem; /* or NULL */
	enum cod_setback setback;
};

struct cod_group_statuses {
	struct cod_group_status *items;
	size_t count;
};

struct cod_usage {
	double node_hours, head_hours;
	double dollars; /* 0 if a price was unknown */
};

struct cod_event {
	char *time; /* in ISO 8601 */
	char *kind, *subject, *text;
};

struct cod_events {
	struct cod_event *items;
	size_t count;
};

/* A batch job that slurmctld forgot when it crashed. */
struct cod_lost_job {
	int64_t id;
	char *user, *folder; /* either may be NULL */
	char *time;          /* when slurmctld came back, in ISO 8601 */
};

struct cod_lost_jobs {
	struct cod_lost_job *items;
	size_t count;
};

struct cod_patch_status {
	struct cod_optional image_age_s;   /* since the packages of the head's image were fetched */
	struct cod_optional checked_ago_s; /* since it last looked for security updates; unset if not in this boot */
	bool check_has_failed;
	bool wants_reboot;
	struct cod_strings reboot_packages; /* that have asked for it */
};

struct cod_head_status {
	bool answered;   /* by the daemon; if not, `error` says why, and only the last block below is set */
	bool is_current; /* the daemon has answered, and is newer than release 0.1.0, which lacks the pauses and lost
	                    jobs */
	char *error;     /* why the daemon is silent, or why its last pass failed; or NULL */

	int64_t pass;
	bool slurm_answers;
	bool settled; /* the last pass found nothing to do */
	bool opening; /* some spare Slurm nodes are not in their partition yet */
	bool scheduling_paused, growth_paused;
	struct cod_node_statuses nodes;
	struct cod_group_statuses groups;
	struct cod_usage *usage;  /* may be NULL */
	struct cod_events events; /* the latest, oldest first */
	struct cod_lost_jobs lost_jobs;

	/* These are read from the head's files, as they may say why there is no daemon to answer. */
	struct cod_boot_report *boot; /* may be NULL */
	char *daemon_failure;         /* or NULL */
	struct cod_optional running_for_s, stops_in_s;
	struct cod_budget_uses budgets;
	struct cod_alerts alerts; /* those that stand, oldest first */
	struct cod_delivery_report mail, webhook;
	struct cod_disk_report disks;
	struct cod_backup_report backups;
	struct cod_patch_status patches;
	int64_t generation; /* of the spec; 0 until the head has the definition */
};

COD_DEFINE_CLEAR(cod_node_status)
COD_DEFINE_CLEAR(cod_group_status)
COD_DEFINE_CLEAR(cod_event)
COD_DEFINE_CLEAR(cod_lost_job)
/* It also reads what a head of release 0.1.0 prints. */
COD_DEFINE_CLEAR(cod_head_status)

extern const struct cod_schema cod_usage_schema, cod_patch_status_schema;

void cod_lost_jobs_clear(struct cod_lost_jobs *jobs);
/* The schema to write @status by. If the daemon has not answered, it leaves out all that the daemon would have said. */
const struct cod_schema *cod_head_status_schema_for(const struct cod_head_status *status);
