/* The steps that launch, start, stop, scale and update share: they do at the provider what the head decides. */
#pragma once

#include "cluster/resize_api.h"
#include "launcher/ops/remote.h"

/* Grows every group to the size that the spec gives it. */
bool cod_grow_groups(const struct cod_remote *remote, struct cod_error *err);
/* Adds the instance ids of the nodes among @machines, which leaves out the head. */
void cod_node_instances(const struct cod_machines *machines, struct cod_strings *instances);

/* Has the head choose and drain machines. It fails with COD_ERROR_TRY_AGAIN if Slurm has not followed. */
bool cod_drain_machines(const struct cod_remote *remote, const struct cod_resize_request *request,
                        struct cod_resize_reply *ret, struct cod_error *err);
/* Keeps new jobs off @instances, and says in @ret_busy (names, or "") on which of them jobs still run. */
bool cod_retire(const struct cod_remote *remote, const struct cod_strings *instances, char **ret_busy,
                struct cod_error *err);
/* Pauses or resumes the growth of the groups that the head resizes, if there are any. */
bool cod_pause_growth(const struct cod_remote *remote, bool paused, struct cod_error *err);
/* Sends SIGTERM to the jobs on the drained @instances, requeues them, and gives them Slurm's KillWait to end. */
bool cod_evict(const struct cod_remote *remote, const struct cod_strings *instances, struct cod_error *err);
/* Removes machines from the provider, then from Slurm. Their jobs are requeued. */
bool cod_remove_machines(const struct cod_remote *remote, const struct cod_strings *instances, struct cod_error *err);
/* Removes from provider and head whichever of the provider's nodes are no longer running. */
bool cod_remove_dead_machines(const struct cod_remote *remote, struct cod_error *err);
