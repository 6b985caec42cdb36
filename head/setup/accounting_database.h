#pragma once

#include "cluster/protocol.h"
#include "system/host.h"

#define COD_DATABASE_FOLDER "/var/lib/mysql"
#define COD_DATABASE_BEGUN_PATH COD_MACHINE_STATE "/database-begun"

/* Fails unless this machine has MariaDB and slurmdbd. */
bool cod_accounting_database_need(struct cod_error *err);
/* Starts MariaDB and slurmdbd on the head, making the database at the first boot. */
bool cod_accounting_database_start(struct cod_host *host, struct cod_error *err);
/* Starts or stops them in a running head, if they are not as its config has it. The data stays. */
bool cod_accounting_database_follow(struct cod_host *host, struct cod_error *err);
/* Runs SQL on slurmdbd's database. */
bool cod_accounting_database_execute(const struct cod_spec *spec, const char *statements, struct cod_error *err);
/* Writes the rows that @query gives to the descriptor @output as they come, with tabs between the columns. */
bool cod_accounting_database_query(const struct cod_spec *spec, const char *query, int output, struct cod_error *err);
