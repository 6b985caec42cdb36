#include "providers/cloud/groups.h"

#include "common/map.h"

bool cod_cloud_list(struct cod_cluster *cluster, struct cod_machines *ret, struct cod_error *err)
{
	struct cod_account *account;
	if (!cod_account_of(cluster, &account, err))
		return false;

	if (!account->driver->list_machines(account, ret, err)) {
		cod_machines_clear(ret);
		return false;
	}
	return true;
}

bool cod_cloud_grow_from_head(struct cod_cluster *cluster, const char *group, int64_t size, struct cod_error *err)
{
	struct cod_account *account;
	if (!cod_account_of(cluster, &account, err))
		return false;

	return cod_cloud_grow(account, group, size, err);
}

bool cod_cloud_find_machines(struct cod_account *account, const struct cod_strings *instances,
                             struct cod_machines *found, struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!account->driver->list_machines(account, &machines, err))
		return false;

	cod_automap struct cod_map wanted = { 0 };
	cod_map_put_strings(&wanted, instances);
	cod_each (machine, machines)
		if (cod_map_get(&wanted, machine->instance))
			cod_machines_add(found, machine);
	return true;
}

static bool check_gone(struct cod_account *account, void *instances, bool *ret_done, struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines left = { 0 };
	if (!cod_cloud_find_machines(account, instances, &left, err))
		return false;

	*ret_done = left.count == 0;
	return true;
}

bool cod_cloud_remove(struct cod_cluster *cluster, const struct cod_strings *instances, struct cod_error *err)
{
	struct cod_account *account;
	if (!cod_account_of(cluster, &account, err))
		return false;

	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_cloud_find_machines(account, instances, &machines, err))
		return false;
	if (machines.count == 0)
		return true;

	if (!account->driver->remove_machines(account, &machines, err))
		return false;

	return cod_api_await(account, "the nodes to go", COD_CLOUD_MACHINES_TIMEOUT_MS, check_gone, (void *)instances,
	                     err);
}

bool cod_cloud_halt(struct cod_cluster *cluster, struct cod_error *err)
{
	struct cod_account *account;
	if (!cod_account_of(cluster, &account, err))
		return false;

	return account->driver->stop(account, err);
}
