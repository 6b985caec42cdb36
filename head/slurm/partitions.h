/*
 * Keeps each partition's settings through restarts and reconfigures: the spec's, the measured default memory, and
 * whatever an admin has set with scontrol. cod-head copies them from slurmctld into a file that slurm.conf includes.
 *
 * Partitions can also be paused. They then take new jobs but start none, while a launch could get lost or run twice.
 */
#pragma once

#include "cluster/spec.h"

/* The included file for @spec alone, as a new cluster has it. */
char *cod_partitions_first_conf(const struct cod_spec *spec);
/* Takes note of what @spec asks. A value goes over an admin's only when the spec changes it. */
bool cod_partitions_configure(const struct cod_spec *spec, struct cod_error *err);
/* Whether slurmctld has yet to be given some of that. */
bool cod_partitions_have_changes(void);

/* Has the slurmctld that is about to start take its partitions from the file, @paused or not. */
bool cod_partitions_prepare_start(bool paused, struct cod_error *err);

/*
 * Pauses them for a reconfigure, after which slurmctld takes them from the file. Unless the pause is renewed every few
 * seconds, cod-head takes it to be abandoned, and ends it.
 */
bool cod_partitions_pause(struct cod_error *err);
bool cod_partitions_renew_pause(struct cod_error *err);
/* Notes that slurmctld has read the file. */
bool cod_partitions_note_loaded(struct cod_error *err);
/* Resumes them, unless slurmctld has crashed meanwhile. */
bool cod_partitions_end_pause(struct cod_error *err);
/* Gives each partition its own state back, and the settings that the file cannot hold. */
bool cod_partitions_resume(struct cod_error *err);

struct cod_partitions_state {
	bool awaits_resume;                      /* they are paused, and it is for cod-head to resume them */
	struct cod_named_numbers default_memory; /* by partition: the MiB for each CPU that cod has set */
};

/* Copies the settings from a running slurmctld. cod-head calls this every few seconds. */
bool cod_partitions_observe(struct cod_partitions_state *ret, struct cod_error *err);
bool cod_partitions_set_default_memory(const char *name, int64_t mib_per_cpu, struct cod_error *err);
/* Adds the host list of each partition that an admin has made from single nodes. */
bool cod_partitions_list_named_nodes(struct cod_strings *host_lists, struct cod_error *err);
/* Whether a job of the partition @name might take the place of another's. */
bool cod_partitions_may_preempt(const char *name);

/*
 * For a new cluster: pauses the earlier one's partitions, and takes their nodes and settings away. Slurm would fail the
 * jobs of a partition that is gone.
 */
bool cod_partitions_keep_only_names(struct cod_error *err);
/* Adds the names of those that the spec lacks. */
bool cod_partitions_list_earlier(struct cod_strings *names, struct cod_error *err);
/* For one that has been deleted while they are paused. */
bool cod_partitions_forget(const char *name, struct cod_error *err);
