/*
 * What the head knows of its provider's machines, and how its calls have gone. None of it is stored: after a restart
 * every deadline and back-off starts afresh. Any thread may use the cache.
 */
#pragma once

#include "cluster/machine.h"
#include "head/world.h"

/* After this many machines in a row have not come up, the head starts no more. */
#define COD_BOOT_FAILURES_MAX 3

struct cod_instance_cache;

/* Events go to @roster. @poll_ms is how often the provider may be asked. */
struct cod_instance_cache *cod_instance_cache_new(const struct cod_spec *spec, struct cod_roster *roster,
                                                  int64_t poll_ms);
void cod_instance_cache_free(struct cod_instance_cache *cache);
COD_DEFINE_CLEANUP(struct cod_instance_cache *, cod_instance_cache_free)

/* The provider's answer to a request that was made at @began_at: @machines, or else @failure. */
void cod_instance_cache_listed(struct cod_instance_cache *cache, const struct cod_machines *machines, int64_t began_at,
                               const struct cod_error *failure);
void cod_instance_cache_call_began(struct cod_instance_cache *cache, const char *group);
/* @size is what the group was to grow to, or 0 for a removal. @failure is NULL if all went well. */
void cod_instance_cache_call_ended(struct cod_instance_cache *cache, const char *group, int64_t size,
                                   const struct cod_error *failure);
void cod_instance_cache_mark_terminating(struct cod_instance_cache *cache, const char *instance);
void cod_instance_cache_boot_failed(struct cod_instance_cache *cache, const char *instance, const char *why);
/* Counts a sick machine of @group that is to be replaced. */
void cod_instance_cache_replacing(struct cod_instance_cache *cache, const char *group);

/* Learns from @world's members and Slurm nodes which machines are of use, then fills in the rest of @world. */
void cod_instance_cache_observe(struct cod_instance_cache *cache, struct cod_world *world);

/*
 * Fails with COD_ERROR_PERMISSION unless the latest list has @joiner as it says it is, and with COD_ERROR_TRY_AGAIN if
 * that list is older than @since.
 */
bool cod_instance_cache_check_joiner(struct cod_instance_cache *cache, const struct cod_member *joiner, int64_t since,
                                     struct cod_error *err);

/* Keeps the groups from growing for a while, or else forgets every failure so that they can. */
void cod_instance_cache_pause(struct cod_instance_cache *cache, bool paused);
bool cod_instance_cache_is_paused(struct cod_instance_cache *cache);
/* @problem says that the cluster's budget is spent, and is then every group's, and none grows. NULL ends that. */
void cod_instance_cache_heed_budget(struct cod_instance_cache *cache, const char *problem);
/* The name, limits and any problem of each autoscaled group. */
void cod_instance_cache_describe(struct cod_instance_cache *cache, struct cod_group_statuses *ret);
