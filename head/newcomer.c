#include "head/newcomer.h"

#include "cluster/identifiers.h"
#include "cluster/slurm_version.h"
#include "system/host.h"

/* Slurm gives some words a meaning of their own. */
#define RESERVED_NAMES COD_HEAD_NAME "|localhost|all|default|none"

static bool check_slurm(const char *version, struct cod_error *err)
{
	static char *own;
	if (cod_is_empty(version))
		return true;
	if (!own && !cod_slurm_version_here(&own, err))
		return false;
	return cod_slurm_version_serves(own, version, err);
}

static bool check_name(const struct cod_head *head, const char *name, const struct cod_group *own_group,
                       struct cod_error *err)
{
	cod_autofree char *lower = cod_lower(cod_copy(name));
	if (!cod_matches(name, "[A-Za-z][A-Za-z0-9_-]{0,62}") || cod_matches(lower, RESERVED_NAMES))
		return cod_fail(err, COD_ERROR_INVALID,
		                "Slurm cannot take this machine's host name for a node's; give it another");

	cod_autofree char *head_name = cod_host_name();
	if (cod_equal(name, head_name))
		return cod_fail(err, COD_ERROR_INVALID,
		                "the head is called %s too; give this machine another host name", name);

	cod_each (group, head->config.spec->groups)
		if (group != own_group && cod_name_is_of_group(name, group->name))
			return cod_fail(err, COD_ERROR_INVALID,
			                "the name %s belongs to group %s; join that one, or change the host name", name,
			                group->name);
	return true;
}

static bool check_name_is_free(struct cod_head *head, const char *name, const char *instance, struct cod_error *err)
{
	struct cod_member holder;
	if (!cod_roster_find(head->roster, COD_BY_NAME, name, &holder, err))
		return err->kind == COD_ERROR_NOT_FOUND;

	if (cod_equal(holder.instance, instance) || !cod_member_is_present(&holder))
		return true;
	return cod_fail(err, COD_ERROR_EXISTS,
	                "the machine at %s is called %s already; give this one another host name", holder.address,
	                holder.name);
}

bool cod_newcomer_check(struct cod_head *head, const char *instance, const struct cod_introduction *introduction,
                        const struct cod_group *group, struct cod_error *err)
{
	if (!check_slurm(introduction->slurm_version, err))
		return false;
	if (!introduction->is_existing)
		return true;

	if (cod_group_autoscales(group))
		return cod_fail(err, COD_ERROR_INVALID,
		                "the head starts and removes the machines of group %s; join another", group->name);

	const char *name = introduction->name ?: "";
	if (!check_name(head, name, group, err))
		return false;
	return check_name_is_free(head, name, instance, err);
}
