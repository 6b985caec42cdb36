/* Something that a cluster's admins are to hear of. */
#pragma once

#include "common/schema.h"

struct cod_alert {
	char *kind;    /* such as "budget-warning", "budget-spent", "disk" or "health" */
	char *subject; /* such as "account class" or "compute-3" */
	char *text;
	char *time; /* when it was raised, in ISO 8601 */
};

struct cod_alerts {
	struct cod_alert *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_alert)

void cod_alerts_clear(struct cod_alerts *alerts);
