/* Tells the admins of sick nodes. */
#pragma once

#include "head/plan/health.h"

#define COD_HEALTH_ALERT "health"

/*
 * Raises an alert for each node, or one for a whole group of which many are sick, and lifts the others. *@told is
 * NULL at first, and spares the disk while nothing changes.
 */
void cod_health_alerts_follow(const struct cod_spec *spec, const struct cod_sick_nodes *sick, char **told);
