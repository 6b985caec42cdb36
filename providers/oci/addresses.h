/* Machines' addresses, which OCI tells only through their network interfaces, one call for each. */
#pragma once

#include "providers/cloud/account.h"

/* Sets the addresses of those of @machines that have any. Each is read once, and kept while its machine is listed. */
bool cod_oci_add_addresses(struct cod_account *account, struct cod_machines *machines, struct cod_error *err);
