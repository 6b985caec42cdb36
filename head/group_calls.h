/*
 * Makes the head's calls to its provider, which can take minutes, in threads of their own: one that lists, and one for
 * each autoscaled group. The results go to the instance cache.
 */
#pragma once

#include "cluster/node_config.h"
#include "head/instance_cache.h"
#include "providers/group_provider.h"

struct cod_group_calls;

/* @on_result is called from those threads. */
bool cod_group_calls_start(const struct cod_node_config *config, const struct cod_group_provider *provider,
                           struct cod_instance_cache *cache, void (*on_result)(void *context), void *context,
                           struct cod_group_calls **ret, struct cod_error *err);
/* A call that is under way ends early only if the process has been interrupted. */
void cod_group_calls_stop(struct cod_group_calls *calls);
COD_DEFINE_CLEANUP(struct cod_group_calls *, cod_group_calls_stop)

/* These return at once. Requests for a list are merged, and kept to the provider's pace. */
void cod_group_calls_list(struct cod_group_calls *calls);
/* Only for a group that has no call under way. */
void cod_group_calls_grow(struct cod_group_calls *calls, const char *group, int64_t size);
void cod_group_calls_remove(struct cod_group_calls *calls, const char *group, const struct cod_strings *instances);
