/*
 * Replaces the sick machines of fixed groups that the planner has retired, as a launcher would. That is a chore because
 * only the definition has those groups' sizes. A retirement that is not completed is called off in time, and a group
 * that is left short shows in the status.
 */
#include "head/chores/replacements.h"

#include "cluster/node_config.h"
#include "common/clock.h"
#include "head/alerts.h"
#include "head/api/daemon.h"
#include "head/health_alerts.h"
#include "head/setup/definition.h"
#include "providers/group_provider.h"

struct replacer {
	const struct cod_group_provider *provider;
	struct cod_cluster *cluster;
};

static bool is_wanted(const struct cod_spec *spec)
{
	bool has_fixed_group = false;
	cod_each (group, spec->groups)
		has_fixed_group |= cod_group_is_fixed(group);
	return has_fixed_group && cod_spec_autoscales(spec);
}

/* It is far cheaper to ask than the status of a large cluster. */
static bool has_sick_nodes(void)
{
	cod_cleanup(cod_alerts_clear) struct cod_alerts alerts = { 0 };
	cod_alerts_standing(&alerts);
	cod_each (alert, alerts)
		if (cod_equal(alert->kind, COD_HEALTH_ALERT))
			return true;
	return false;
}

/* *@ret is 0 while an update or an upgrade is under way, as its launcher then has charge of the machines. */
static bool read_size(const char *name, int64_t *ret, struct cod_error *err)
{
	*ret = 0;
	cod_autodefinition struct cod_definition *definition = NULL;
	if (!cod_head_definition_load(&definition, err))
		return false;
	if (!definition || definition->update || definition->upgrade)
		return true;

	const struct cod_group *group = cod_groups_find(&definition->spec->groups, name);
	if (group && cod_group_is_fixed(group))
		*ret = group->nodes;
	return true;
}

static bool count_running(const struct replacer *self, const char *group, int64_t *ret, struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!self->provider->list(self->cluster, &machines, err))
		return false;

	*ret = 0;
	cod_each (machine, machines)
		*ret += machine->running && cod_equal(machine->group, group);
	return true;
}

static bool list_due(const char *group, struct cod_strings *instances, struct cod_error *err)
{
	cod_auto(cod_head_status, status);
	if (!cod_daemon_read_status(&status, err))
		return false;

	cod_each (node, status.nodes)
		if (node->awaits_replacement && !status.growth_paused && cod_equal(node->group, group))
			cod_strings_add(instances, node->instance);
	return true;
}

/* The size is read again, as the group may have been scaled, or the cluster stopped, during the removal. */
static bool refill(const struct replacer *self, const char *group, const struct cod_strings *removed, int64_t running,
                   struct cod_error *err)
{
	struct cod_mark_request request = { .mark = COD_MARK_GONE, .instances = *removed };
	cod_auto(cod_head_status, status);
	if (!cod_daemon_call(&cod_route_mark, &request, &status, err))
		return false;

	int64_t size;
	if (!read_size(group, &size, err))
		return false;
	if (status.growth_paused || size <= 0)
		return true;
	return self->provider->grow(self->cluster, group, cod_min(size, running), err);
}

static bool replace_in_group(const struct replacer *self, const char *group, struct cod_error *err)
{
	cod_autostrings struct cod_strings due = { 0 };
	if (!list_due(group, &due, err))
		return false;

	int64_t size;
	if (!read_size(group, &size, err))
		return false;
	if (due.count == 0 || size <= 0)
		return true;

	int64_t running;
	if (!count_running(self, group, &running, err))
		return false;
	if (!self->provider->remove(self->cluster, &due, err))
		return false;
	return refill(self, group, &due, running, err);
}

static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	if (!has_sick_nodes())
		return true;

	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	cod_autocluster struct cod_cluster *cluster = cod_node_config_cluster(&config);
	struct replacer self = { .cluster = cluster };
	if (!cod_group_provider_find(spec->provider, &self.provider, err))
		return false;

	cod_each (group, spec->groups)
		if (cod_group_is_fixed(group) && !replace_in_group(&self, group->name, err))
			return cod_fail_within(err, "cannot replace the unhealthy nodes of group %s", group->name);
	return true;
}

const struct cod_chore cod_replacements_chore = {
	.name = "replacements",
	.period_ms = 20 * COD_SECOND,
	.timeout_ms = 30 * COD_MINUTE,
	.is_wanted = is_wanted,
	.run = run,
};
