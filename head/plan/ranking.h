/* The one order in which a group loses its machines, whether the head or the launcher removes them. */
#pragma once

#include "head/world.h"

struct cod_candidate {
	const char *instance;
	const struct cod_member *member; /* NULL if the machine has not joined */
	enum cod_node_state state;
	bool has_jobs, has_running_jobs;
};

struct cod_ranking {
	struct cod_candidate *items; /* they point into the world */
	size_t count;
};

void cod_ranking_add(struct cod_ranking *ranking, const struct cod_world *world, const char *instance,
                     const struct cod_member *member, bool is_running);
/* Puts the most dispensable first: broken before idle before busy, and among equals the highest number. */
void cod_ranking_sort(struct cod_ranking *ranking);
void cod_ranking_free(struct cod_ranking *ranking);
