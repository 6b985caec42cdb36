/* Where the head's alerts about budgets, disks and sick nodes go. */
#pragma once

#include "cluster/origins.h"

struct cod_alert_targets {
	struct cod_strings emails;
	char *webhook;
	struct cod_origins origins;
};

COD_DEFINE_CLEAR(cod_alert_targets)

extern const struct cod_option cod_alert_target_options[];
