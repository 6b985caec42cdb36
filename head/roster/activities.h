/* The latest word from each member on the jobs that run there. It is kept in memory. */
#pragma once

#include "cluster/activity.h"
#include "head/roster/roster.h"

struct cod_node_activity {
	char name[COD_NODE_NAME_MAX + 1];
	int64_t heard_at; /* by cod_now_ms() */
	struct cod_activity activity;
};

struct cod_activities {
	struct cod_node_activity *items; /* sorted by name */
	size_t count;
};

/* Follows cod_roster_heard(). */
bool cod_activities_note(struct cod_roster *roster, const struct cod_member *member,
                         const struct cod_activity *activity, struct cod_error *err);
bool cod_activities_list(struct cod_roster *roster, struct cod_activities *ret, struct cod_error *err);
/* NULL if that node has said nothing since it joined. */
const struct cod_node_activity *cod_activities_find(const struct cod_activities *activities, const char *name);
void cod_activities_free(struct cod_activities *activities);
