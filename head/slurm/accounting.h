/* slurmdbd's configuration, and the users' accounts and caps in its database. */
#pragma once

#include "common/json.h"

bool cod_accounting_configure(const json_t *spec, struct cod_error *err);
/* Waits for slurmctld, and gives slurmdbd @spec's users. Of the users that it has besides, only former ones are
 * removed. */
bool cod_accounting_follow(const json_t *spec, struct cod_error *err);
