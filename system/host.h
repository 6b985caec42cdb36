/* The machine that this program runs on, as the steps that set it up share it. */
#pragma once

#include "cluster/machine.h"
#include "discovery/discovery.h"
#include "system/services.h"

struct cod_host {
	enum cod_machine_kind kind;
	struct cod_platform platform;
	const struct cod_services *services; /* NULL in any program but firstboot's daemon */
};

/* The kind of this machine, for any program but firstboot's daemon. */
enum cod_machine_kind cod_host_detect_kind(void);
void cod_host_free(struct cod_host *host);

/* For `cod-head configure`; it may be NULL. */
const char *cod_host_slurm_flag(const struct cod_host *host);

/* What the machine has of its own, apart from cod. */

/* Without the domain. */
char *cod_host_name(void);
/* Adds the uid by name of each person who can be listed, and of Slurm's user. */
void cod_host_users(struct cod_named_numbers *ret);
/* Equal on two machines only if they have the very same /home from one kernel, as containers may. */
char *cod_host_home_id(void);
bool cod_host_home_is_remote(void);
/* Whether Slurm can hold jobs to their CPUs and memory here. */
bool cod_host_has_cgroups(void);
bool cod_host_has_systemd(void);
