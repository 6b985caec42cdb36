/* This machine, as the steps of its life share it. */
#pragma once

#include "discovery/discovery.h"
#include "system/services.h"

struct cod_host {
	struct cod_platform platform;
	bool is_real;     /* it has a kernel and systemd of its own */
	bool is_existing; /* and it ran before cod came, with a name, users and a clock that are not cod's to change */
	const struct cod_services *services;
	json_t *timings; /* milliseconds, by phase */
	const char *phase;
	int64_t phase_began;
};

/* Ends the timing of the current phase and starts that of @phase, which is NULL once the boot is complete. */
void cod_host_enter(struct cod_host *machine, const char *phase);
/* Tells the console, and the boot report, that the current phase has failed. */
void cod_host_failed(struct cod_host *machine, const struct cod_error *failure);

/* For `cod-head configure`; it may be NULL. */
const char *cod_host_slurm_flag(const struct cod_host *machine);

/* These live the machine's life, and return true after the signal to shut down. */
bool cod_live_as_head(struct cod_host *machine, struct cod_error *err);
bool cod_live_as_node(struct cod_host *machine, struct cod_error *err);
