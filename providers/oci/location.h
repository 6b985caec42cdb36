/* The tenancy, the compartment, the region and the availability domain. */
#pragma once

#include "providers/cloud/account.h"

#define COD_OCI_REGION_PATTERN "[a-z]+(-[a-z0-9]+)+"

bool cod_oci_locate(struct cod_account *account, struct cod_error *err);
/* Refuses a @region, or other settings of the account, that cannot go into a URL or a header. */
bool cod_oci_check_location(const struct cod_account *account, const char *region, struct cod_error *err);
/* The availability domain that --zone names, or else the first. The account keeps the text. */
bool cod_oci_domain(struct cod_account *account, const char **ret, struct cod_error *err);
