/* All of a node's health checks, as its setup calls for them. */
#pragma once

#include "cluster/messages.h"
#include "firstboot/health/file_systems.h"
#include "firstboot/health/gpus.h"
#include "system/host.h"

/* It owns all that it has, so that another thread can use it while the setup changes. */
struct cod_checks {
	struct cod_group group;
	struct cod_file_systems file_systems;
	int gpus;
	bool shares_disk, yields_to_owner;
	struct cod_strings environment; /* the script's */
};

/* What one round leaves for the next. It starts as zeros. */
struct cod_check_state {
	struct cod_probe *stuck_probe;
	struct cod_gpu_watch gpus;
	pid_t stuck_script;
	char *placed_script;
};

/* @setup must have a group. Its own mounts may not be made yet, so @mounts counts. Slurm was told of @gpus. */
struct cod_checks *cod_checks_new(const struct cod_host *host, const struct cod_machine_setup *setup,
                                  const struct cod_mounts *mounts, int gpus);
/* @checks may be NULL. */
void cod_checks_free(struct cod_checks *checks);

/* Gives the first failure. The owner is not looked for. */
struct cod_health cod_checks_run(const struct cod_checks *checks, struct cod_check_state *state, bool with_gpus);
