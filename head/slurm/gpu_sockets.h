/*
 * Which socket each GPU of a record is on, so that Slurm can give a job the cores beside its GPUs. For a CLOUD record
 * slurmctld takes that from its own gres.conf, whenever it makes the record or starts, and never from the node.
 */
#pragma once

#include "head/slurm/store.h"
#include "head/slurm/view.h"

#define COD_GPU_SOCKETS_CONF "gpu-sockets.conf"

/* Writes that file from what is stored. */
bool cod_gpu_sockets_write(struct cod_error *err);
/* To be called before the records @names, a list with commas, are made. */
bool cod_gpu_sockets_note(const char *names, const json_t *group, const struct cod_shape *shape, struct cod_error *err);
/* Completes the shapes in @view, since scontrol does not show this. */
bool cod_gpu_sockets_recall(struct cod_view *view, struct cod_error *err);
/*
 * After a crash slurmctld may have an earlier, smaller record of a name, and it will not start if its gres.conf has
 * cores that a record lacks. This forgets what it may not have saved. The caller holds the store's lock.
 */
bool cod_gpu_sockets_forget_unsaved(struct cod_error *err);
