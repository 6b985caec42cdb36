/* Lists and removes a cluster's machines. The head calls these too. */
#pragma once

#include "common/clock.h"
#include "providers/cloud/account.h"

#define COD_GCP_GROUP_TIMEOUT_MS (15 * COD_MINUTE)

/* Whether an instance with @status, which may be NULL, runs or is on its way to. */
bool cod_gcp_is_up(const char *status);
/* The path of the instance of a machine that cod_gcp_list_machines() gave. */
char *cod_gcp_machine_path(const struct cod_machine *machine);

bool cod_gcp_list_machines(struct cod_account *account, struct cod_machines *machines, struct cod_error *err);
bool cod_gcp_remove_machines(struct cod_account *account, const struct cod_machines *machines, struct cod_error *err);
bool cod_gcp_stop(struct cod_account *account, struct cod_error *err);
