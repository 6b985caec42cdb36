#include "head/plan/ranking.h"

void cod_ranking_add(struct cod_ranking *ranking, const struct cod_world *world, const char *instance,
                     const struct cod_member *member, bool is_running)
{
	struct cod_candidate *candidate = cod_list_add(ranking);
	candidate->instance = instance;
	candidate->member = member;
	candidate->has_jobs = member && cod_world_has_jobs(world, member);
	candidate->has_running_jobs = member && cod_world_has_running_jobs(world, member);

	if (!is_running)
		candidate->state = COD_NODE_LOST;
	else if (member)
		candidate->state = cod_world_node_state(world, member);
	else
		candidate->state = COD_NODE_BOOTING;
}

static int by_worth(const void *a, const void *b)
{
	static const int worth[] = {
		[COD_NODE_FAILED] = 0,   [COD_NODE_LOST] = 1, [COD_NODE_BOOTING] = 2,
		[COD_NODE_DRAINING] = 3, [COD_NODE_IDLE] = 4, [COD_NODE_BUSY] = 5,
	};
	const struct cod_candidate *first = a;
	const struct cod_candidate *second = b;

	if (first->has_jobs != second->has_jobs)
		return first->has_jobs - second->has_jobs;
	if (first->has_running_jobs != second->has_running_jobs)
		return first->has_running_jobs - second->has_running_jobs;
	if (first->state != second->state)
		return worth[first->state] - worth[second->state];
	if (first->member && second->member)
		return strverscmp(second->member->name, first->member->name);
	if (first->member || second->member)
		return first->member ? 1 : -1;
	return strverscmp(second->instance, first->instance);
}

void cod_ranking_sort(struct cod_ranking *ranking)
{
	if (ranking->count > 0)
		qsort(ranking->items, ranking->count, sizeof(struct cod_candidate), by_worth);
}

void cod_ranking_free(struct cod_ranking *ranking)
{
	free(ranking->items);
	*ranking = (struct cod_ranking){ 0 };
}
