#include "head/world.h"

#include "common/clock.h"

/* A member counts as lost once it has missed so many heartbeats, and a slow pass cannot be the reason. */
#define MISSED_HEARTBEATS 3
#define SLOW_PASS_MS (5 * COD_SECOND)

bool cod_world_autoscales(const struct cod_world *world, const char *name)
{
	const struct cod_group *group = cod_groups_find(&world->spec->groups, name);
	return group && cod_group_autoscales(group);
}

enum cod_node_state cod_world_node_state(const struct cod_world *world, const struct cod_member *member)
{
	const struct cod_slurm_node *node = cod_view_find(&world->view, member->name);
	unsigned flags = node ? node->flags : COD_SLURM_NODE_UNTAKEN;
	bool is_silent = world->now - member->heard_at > MISSED_HEARTBEATS * world->heartbeat_ms + SLOW_PASS_MS;

	if (!cod_member_is_present(member) || (is_silent && member->phase != COD_PHASE_REBOOTING))
		return COD_NODE_LOST;
	if (member->phase == COD_PHASE_FAILED || (flags & COD_SLURM_NODE_INVALID))
		return COD_NODE_FAILED;
	if (member->state != COD_MEMBER_ACTIVE || (flags & COD_SLURM_NODE_DRAIN))
		return COD_NODE_DRAINING;
	if (member->phase != COD_PHASE_RUNNING || (flags & COD_SLURM_NODE_UNTAKEN))
		return COD_NODE_BOOTING;
	if (flags & COD_SLURM_NODE_DOWN)
		return COD_NODE_LOST;
	if (flags & COD_SLURM_NODE_BUSY)
		return COD_NODE_BUSY;

	/* Slurm also calls a node silent from the lifting of its drain until the next ping. */
	return flags & COD_SLURM_NODE_SILENT ? COD_NODE_BOOTING : COD_NODE_IDLE;
}

bool cod_world_has_jobs(const struct cod_world *world, const struct cod_member *member)
{
	const struct cod_slurm_node *node = cod_view_find(&world->view, member->name);
	return node && (node->flags & COD_SLURM_NODE_BUSY);
}

bool cod_world_has_running_jobs(const struct cod_world *world, const struct cod_member *member)
{
	const struct cod_slurm_node *node = cod_view_find(&world->view, member->name);
	return node && (node->flags & COD_SLURM_NODE_ALLOCATED);
}

/* The instance id is a machine's first member. */
static int by_instance(const void *a, const void *b)
{
	return strcmp(a, b);
}

struct cod_listed *cod_listing_find(const struct cod_listing *listing, const char *instance)
{
	if (listing->count == 0)
		return NULL;
	return bsearch(instance, listing->items, listing->count, sizeof(struct cod_listed), by_instance);
}

void cod_listing_sort(struct cod_listing *listing)
{
	qsort(listing->items, listing->count, sizeof(struct cod_listed), by_instance);
}

void cod_world_free(struct cod_world *world)
{
	cod_members_free(&world->members);
	cod_view_free(&world->view);
	cod_activities_free(&world->workload.activities);
	cod_activity_clear(&world->workload.head_activity);
	free(cod_take(world->listing.items));
	free(cod_take(world->growth));
}
