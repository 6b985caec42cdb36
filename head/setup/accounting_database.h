#pragma once

#include "system/host.h"

/* Starts MariaDB and slurmdbd on the head, making the database at the first boot. */
bool cod_accounting_database_start(struct cod_host *host, struct cod_error *err);
