/* How far this machine's firstboot has come. It is kept at COD_BOOT_REPORT_PATH. */
#pragma once

#include "cluster/protocol.h"

/* How a node's error begins if its hook has failed. */
#define COD_HOOK_FAILURE "phase hook: "

struct cod_boot_report {
	char *instance;                   /* NULL if no provider has given the machine an id */
	char *phase;                      /* NULL once the boot is complete */
	struct cod_named_numbers timings; /* milliseconds, by phase */
	char *error;                      /* NULL unless the phase has failed */
};

COD_DEFINE_CLEAR(cod_boot_report)

bool cod_boot_report_load(struct cod_boot_report *ret, struct cod_error *err);
bool cod_boot_report_store(const struct cod_boot_report *report, struct cod_error *err);
