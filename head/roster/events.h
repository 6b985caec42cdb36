/* What has happened in the cluster, and why. */
#pragma once

#include "cluster/status.h"
#include "head/roster/roster.h"

/* Logs it too. @subject is a node, an instance or a group. One that cannot be stored holds nothing up. */
void cod_event(struct cod_roster *roster, const char *kind, const char *subject, const char *format, ...) COD_PRINTF(4);
/* The latest ones, oldest first. */
void cod_events_recent(struct cod_roster *roster, struct cod_events *ret);
