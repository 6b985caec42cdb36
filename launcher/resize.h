/* The steps that launch, start, stop and scale share. */
#pragma once

#include "launcher/remote.h"

/* Runs the checks that would otherwise make a launch of @nodes fail late or obscurely. */
bool cod_check_before_launch(const struct cod_provider *provider, int64_t nodes, struct cod_error *err);
/* The entry of the spec's image for @provider, built or brought up to date first if need be. It stays NULL for a
 * cloud's own image. The spec then names the image that has its features. */
bool cod_image_provide(const struct cod_provider *provider, json_t *spec, json_t **ret_file, struct cod_error *err);

int64_t cod_spec_total_nodes(const json_t *spec);
/* Grows every group to the size that the spec gives it. */
bool cod_grow_groups(const struct cod_remote *remote, struct cod_error *err);

/* The instance ids of the nodes in the array @machines; the head is left out. */
json_t *cod_node_instances(const json_t *machines);
/* Keeps new jobs off @instances, and says in @ret_busy (names, or "") on which of them jobs still run. */
bool cod_retire(const struct cod_remote *remote, const json_t *instances, char **ret_busy, struct cod_error *err);
/* Has a head that resizes its groups "pause" or "resume" their growth. */
bool cod_steer_growth(const struct cod_remote *remote, const char *order, struct cod_error *err);
/* Sends SIGTERM to the jobs on the drained @instances, requeues them, and gives them Slurm's KillWait to end. */
bool cod_evict(const struct cod_remote *remote, const json_t *instances, struct cod_error *err);
/* Removes machines from the provider, then from Slurm. Their jobs are requeued. */
bool cod_remove_machines(const struct cod_remote *remote, const json_t *instances, struct cod_error *err);
/* Removes from provider and head whichever of the provider's nodes are no longer running. */
bool cod_remove_dead_machines(const struct cod_remote *remote, struct cod_error *err);
