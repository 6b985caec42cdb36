/* A boot is a table of steps. firstboot/head_boot.c has the head's, and firstboot/node_boot.c a node's. */
#pragma once

#include "cluster/boot_report.h"
#include "cluster/messages.h"
#include "system/host.h"

struct cod_boot {
	struct cod_host host;
	struct cod_boot_report report;
	int64_t phase_began;

	struct cod_head_boot *head;            /* what the steps of a head share; else NULL */
	struct cod_node *node;                 /* the same for a node */
	const struct cod_machine_setup *setup; /* a node's; the head goes by its spec */
	bool must_mount_again;
};

/* The parts of a table. They differ in when they run, and in what follows a failure. */
enum cod_boot_stage {
	COD_STAGE_START,  /* runs once; a failure ends firstboot */
	COD_STAGE_JOIN,   /* runs whenever the head does not know the node; a failure ends firstboot */
	COD_STAGE_SETUP,  /* after a failure the machine stays up, and tries again later */
	COD_STAGE_SLURMD, /* runs whenever the head admits the node */
};

/* The kinds of machine that a step is for. */
enum {
	COD_ON_CONTAINER = 1 << COD_MACHINE_CONTAINER,
	COD_ON_VM = 1 << COD_MACHINE_VM,
	COD_ON_EXISTING = 1 << COD_MACHINE_EXISTING,
	COD_ON_LAUNCHED = COD_ON_CONTAINER | COD_ON_VM,
	COD_ON_ALL = COD_ON_LAUNCHED | COD_ON_EXISTING,
};

/* For a short step that counts towards whichever phase came before it. */
#define COD_SAME_PHASE NULL

/* A table ends with a row of zeros. */
struct cod_boot_step {
	enum cod_boot_stage stage;
	const char *phase; /* the name that users see in the timings and in a failure */
	int kinds;
	bool (*run)(struct cod_boot *boot, struct cod_error *err);
	/* Given this, the step is skipped while it is false, and its phase is not entered. */
	bool (*is_needed)(const struct cod_boot *boot);
};

/* Runs the steps of @stage in order, and times them. It stops at a failure, which it reports. */
bool cod_boot_run(struct cod_boot *boot, const struct cod_boot_step *table, enum cod_boot_stage stage,
                  struct cod_error *err);
/* Ends the timing of the current phase, and starts that of @phase. */
void cod_boot_enter(struct cod_boot *boot, const char *phase);
void cod_boot_complete(struct cod_boot *boot);
/* Tells the console, and the boot report, that the current phase has failed, unless firstboot is being stopped. */
void cod_boot_failed(struct cod_boot *boot, const struct cod_error *failure);
void cod_boot_free(struct cod_boot *boot);
