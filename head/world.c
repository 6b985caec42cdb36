#include "head/world.h"

/* The instance id is a machine's first member. */
static int by_instance(const void *a, const void *b)
{
	return strcmp(a, b);
}

struct cod_listed *cod_listing_find(const struct cod_listing *listing, const char *instance)
{
	return listing->count
	               ? bsearch(instance, listing->machines, listing->count, sizeof(struct cod_listed), by_instance)
	               : NULL;
}

void cod_listing_sort(struct cod_listing *listing)
{
	qsort(listing->machines, listing->count, sizeof(struct cod_listed), by_instance);
}

void cod_world_free(struct cod_world *world)
{
	cod_members_free(&world->members);
	cod_view_free(&world->view);
	cod_activities_free(&world->workload.activities);
	cod_activity_free(&world->workload.head_activity);
	free(cod_take(world->listing.machines));
	free(cod_take(world->growth));
}
