/* Machine sizes and their prices. */
#pragma once

#include "providers/azure/api.h"

#define COD_AZURE_INTERCONNECT "InfiniBand"

/* What all of a group's types have. */
struct cod_azure_networking {
	bool is_accelerated, has_rdma;
};

/* The account keeps *@ret. For a type that is not offered, it is a size of zeros. */
bool cod_azure_find_size(struct cod_account *account, const char *type, const struct cod_azure_size **ret,
                         struct cod_error *err);
bool cod_azure_networking_of(struct cod_account *account, const struct cod_group *group,
                             struct cod_azure_networking *ret, struct cod_error *err);
const char *cod_azure_disk_controller(bool needs_nvme);

bool cod_azure_list_types(struct cod_account *account, const struct cod_strings *wanted,
                          struct cod_machine_types *types, struct cod_error *err);
bool cod_azure_price(struct cod_account *account, const char *type, double *ret_dollars, struct cod_error *err);
