/* How the head's mail, or its webhook, stands. */
#pragma once

#include "common/schema.h"

/* Something that has been given up. */
struct cod_undelivered {
	char *time; /* in ISO 8601 */
	char *to, *subject, *reason;
};

struct cod_undelivered_list {
	struct cod_undelivered *items;
	size_t count;
};

struct cod_delivery_report {
	int64_t waiting;
	char *problem;                           /* why nothing goes out; or NULL */
	struct cod_undelivered_list undelivered; /* the latest of the last day, oldest first */
};

COD_DEFINE_CLEAR(cod_undelivered)
COD_DEFINE_CLEAR(cod_delivery_report)
