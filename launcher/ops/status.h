/* A cluster's status: what its provider says of the machines, joined with what its head says of them. */
#pragma once

#include "cluster/status.h"
#include "launcher/ops/remote.h"

/* What a cluster is seen to be. Its record says only what was last done to it. */
enum cod_condition {
	COD_CONDITION_STARTING,
	COD_CONDITION_RUNNING,
	COD_CONDITION_STOPPED,
	COD_CONDITION_FAILED,
	COD_CONDITION_UNREACHABLE,
	/* A status never has the rest. */
	COD_CONDITION_NOT_LAUNCHED,
	COD_CONDITION_DAMAGED,
	COD_CONDITION_HOME_KEPT,
	COD_CONDITION_BACKUP_KEPT,
	COD_CONDITION_DELETED,
};

extern const char *const cod_condition_names[];

/* What the head says of the cluster as a whole. */
struct cod_overview {
	struct cod_usage *usage; /* may be NULL */
	struct cod_optional stops_in_s, running_for_s;
	struct cod_patch_status patches;
	int64_t generation;   /* of the spec; 0 if it is not known */
	bool head_is_current; /* it has answered, and is newer than release 0.1.0; else the pauses are not known */
	bool scheduling_paused, growth_paused;
	char *last_backup; /* the id of the newest complete one; NULL if none is known */
	struct cod_optional backup_age_s;
};

struct cod_status {
	char *name, *id, *provider, *created;
	enum cod_condition state;
	struct cod_node_status *head;   /* NULL if the provider has none; it has no group */
	struct cod_node_statuses nodes; /* one that has not joined has no name */
	struct cod_group_statuses groups;
	struct cod_events events;
	struct cod_budget_uses budgets;
	struct cod_alerts alerts;
	struct cod_delivery_report mail, webhook;
	struct cod_disk_report disks;
	struct cod_overview overview;
	struct cod_lost_jobs lost_jobs;
	struct cod_strings problems; /* sentences, each with its remedy */
	char *damage;                /* why the record cannot be read; or NULL */
};

/* The result of an operation that has brought a cluster into a state. */
struct cod_state_change {
	char *name;
	enum cod_condition state;
	bool was_so_already; /* this is not written */
};

COD_DEFINE_CLEAR(cod_overview)
COD_DEFINE_CLEAR(cod_status)
COD_DEFINE_CLEAR(cod_state_change)

/* @id may be NULL, for none. @created_s is since 1970. */
void cod_overview_set_last_backup(struct cod_overview *overview, const char *id, int64_t created_s);

/* @machines is the provider's list, and @report the head's answer, or NULL if there was none. */
void cod_status_merge(const struct cod_cluster *cluster, const struct cod_machines *machines,
                      const struct cod_head_status *report, struct cod_status *ret);
/* A head that cannot be reached is a state, not a failure. */
bool cod_status_read(const struct cod_remote *remote, struct cod_status *ret, struct cod_error *err);
/* The same for a cluster that is not open yet, and may have a damaged record. */
bool cod_status_of(const struct cod_target *target, struct cod_status *ret, struct cod_error *err);

/* Gives a copy of the node that has @wanted as its name or its instance id. */
bool cod_status_find_node(const struct cod_remote *remote, const char *wanted, struct cod_node_status *ret,
                          struct cod_error *err);

/* A machine's name, or before it has one, its instance id. */
static inline const char *cod_node_label(const struct cod_node_status *node)
{
	return node->name ?: node->instance;
}

/* In these two, @node may be NULL. */
static inline bool cod_node_is(const struct cod_node_status *node, enum cod_node_state state)
{
	return node && node->state == state;
}

static inline bool cod_node_works(const struct cod_node_status *node)
{
	return cod_node_is(node, COD_NODE_IDLE) || cod_node_is(node, COD_NODE_BUSY);
}

static inline bool cod_status_head_is_on(const struct cod_status *status)
{
	return status->head && status->head->state != COD_NODE_LOST;
}

/* What is wrong with the head; "" if that is not known. */
static inline const char *cod_status_head_error(const struct cod_status *status)
{
	return status->head && status->head->error ? status->head->error : "";
}
