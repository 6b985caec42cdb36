/* The Slurm commands that cod runs. @names is a comma-separated list of nodes. */
#pragma once

#include "cluster/group.h"
#include "head/slurm/jobs.h"
#include "head/slurm/partition_lines.h"
#include "head/slurm/view.h"

enum cod_slurm_node_kind {
	COD_FOR_MEMBER,
	COD_UNOPENED,
	COD_STAND_IN,
};

/* scontrol takes seconds to give up on a slurmctld that is not there; this tells at once. */
bool cod_slurm_is_listening(void);
/* Waits until a slurmctld that has been started answers. */
bool cod_slurm_await(struct cod_error *err);

/* Adds the names that a form such as gpu-[1-3] stands for. */
bool cod_slurm_expand(const char *host_list, struct cod_strings *names, struct cod_error *err);

bool cod_slurm_read_nodes(struct cod_view *ret, struct cod_error *err);
bool cod_slurm_read_partitions(struct cod_partitions *ret, struct cod_error *err);
bool cod_slurm_read_jobs(struct cod_jobs *ret, struct cod_error *err);
/* The ids of all jobs that slurmctld remembers. */
bool cod_slurm_read_job_ids(struct cod_strings *ret, struct cod_error *err);
/* Adds each version of Slurm that a node which has a machine runs. */
bool cod_slurm_read_node_versions(struct cod_strings *versions, struct cod_error *err);
/* Adds the nodes that a job asks for or excludes, or that a reservation or an admin's partition has. */
bool cod_slurm_read_named_nodes(struct cod_strings *names, struct cod_error *err);

/* Creating a name that exists deletes it. Call this only on a fresh view, and never twice on the same one. */
bool cod_slurm_create(const char *names, enum cod_slurm_node_kind kind, const struct cod_group *group,
                      const struct cod_shape *shape, struct cod_error *err);
/* Puts unopened Slurm nodes into the partition of @group, where jobs can claim them. */
bool cod_slurm_open(const char *names, const struct cod_group *group, struct cod_error *err);
bool cod_slurm_set_features(const char *names, const struct cod_group *group, struct cod_error *err);
/* Has slurmctld and every slurmd read their configuration again; jobs run on. */
bool cod_slurm_reconfigure(struct cod_error *err);
/* Writes @text into the output of every running job. */
bool cod_slurm_notify_jobs(const char *text, struct cod_error *err);
/* Sends the nodes' jobs SIGTERM, and SIGKILL 30 s later. Those that can be requeued are. */
bool cod_slurm_evict(const char *names, struct cod_error *err);
/* Requeues @job, or cancels it if Slurm cannot do that. *@ret_cancelled says which. */
bool cod_slurm_requeue(const char *job, bool *ret_cancelled, struct cod_error *err);
bool cod_slurm_cancel(const char *job, struct cod_error *err);
bool cod_slurm_release(const char *job, struct cod_error *err);
bool cod_slurm_park(const char *names, const char *reason, struct cod_error *err);
bool cod_slurm_delete(const char *names, struct cod_error *err);
/* @reason may be NULL. */
bool cod_slurm_set_state(const char *names, const char *state, const char *reason, struct cod_error *err);
/* Lifts a drain, and takes its reason away. */
bool cod_slurm_undrain(const char *names, struct cod_error *err);
bool cod_slurm_set_partition(const char *name, const char *key, const char *value, struct cod_error *err);
