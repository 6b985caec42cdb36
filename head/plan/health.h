/*
 * What becomes of nodes that are sick, or that yield to their owners.
 *
 * A check may itself be wrong, or fail for a cause that all nodes share. So one check drains at most half of a group,
 * and half of the cluster, both rounded up; where it fails on more, no node is replaced. And only so many machines are
 * replaced in a row.
 */
#pragma once

#include "head/world.h"

/* These follow COD_REASON_MARK. */
#define COD_SICK_MARK "unhealthy: "
#define COD_YIELD_MARK "in use by its owner: "

/* So many of a group's machines are replaced in a row, or a tenth of them if that is more. */
#define COD_REPLACEMENTS_MIN 3
/* The row has ended once the group has had no sick node for so long. */
#define COD_REPLACEMENTS_FORGOTTEN_MS COD_HOUR
/* A node is replaced once it has been both sick and idle for so many intervals, as its trouble may pass. */
#define COD_SICK_INTERVALS 3

enum cod_remedy {
	COD_REMEDY_REPLACE,   /* by the head, once it is idle */
	COD_REMEDY_COMMAND,   /* the head lacks the rights, but a user can replace it */
	COD_REMEDY_USED_UP,   /* too many have been replaced in a row */
	COD_REMEDY_ELSEWHERE, /* a new machine would have the same trouble */
	COD_REMEDY_BY_HAND,   /* cod has not started this machine */
};

struct cod_sick_node {
	char name[COD_NODE_NAME_MAX + 1];
	const struct cod_group *group;
	char reason[sizeof(COD_SICK_MARK) + COD_HEALTH_REASON_MAX]; /* it starts with the mark */
	bool is_drained;                                            /* else the cap keeps it in service */
	bool is_widespread; /* its check fails on more nodes than may be drained */
	bool is_confirmed;  /* it has been sick for a whole interval */
	enum cod_remedy remedy;
};

struct cod_sick_nodes {
	struct cod_sick_node *items;
	size_t count;
	bool is_complete; /* else the head has yet to hear of some nodes' health, as after its restart */
};

/* Whether cod has drained @node as sick; and whether for that or for its owner. */
bool cod_slurm_node_is_sick(const struct cod_slurm_node *node);
bool cod_slurm_node_is_kept_out(const struct cod_slurm_node *node);
