#include "head/newcomer.h"

#include "cluster/slurm_version.h"
#include "cluster/spec.h"
#include "discovery/host.h"

/* Slurm gives some words a meaning of their own. */
#define RESERVED_NAMES COD_HEAD_NAME "|localhost|all|default|none"

static bool check_slurm(const char *version, struct cod_error *err)
{
	static char *own;
	return !*version || ((own || cod_slurm_version_here(&own, err)) && cod_slurm_version_serves(own, version, err));
}

static bool check_name(const struct cod_head *head, const char *name, const json_t *own_group, struct cod_error *err)
{
	cod_autofree char *lower = cod_lower(cod_copy(name)), *head_name = cod_host_name();
	if (!cod_matches(name, "[A-Za-z][A-Za-z0-9_-]{0,62}") || cod_matches(lower, RESERVED_NAMES))
		return cod_fail(err, COD_ERROR_INVALID,
		                "Slurm cannot take this machine's host name for a node's; give it another");
	if (cod_equal(name, head_name))
		return cod_fail(err, COD_ERROR_INVALID, "the head is called %s too; give this machine another host name", name);
	cod_json_each (group, cod_spec_groups(head->config.spec))
		if (group != own_group && cod_name_is_of_group(name, cod_json_text(group, "name")))
			return cod_fail(err, COD_ERROR_INVALID,
			                "the name %s belongs to group %s; join that one, or change the host name", name,
			                cod_json_text(group, "name"));
	return true;
}

static bool check_name_is_free(struct cod_head *head, const json_t *message, struct cod_error *err)
{
	struct cod_member holder;
	if (!cod_roster_find(head->roster, COD_BY_NAME, cod_json_text(message, "name"), &holder, err))
		return err->kind == COD_ERROR_NOT_FOUND;
	return cod_equal(holder.instance, cod_json_text(message, "instance")) || !cod_member_is_present(&holder) ||
	       cod_fail(err, COD_ERROR_EXISTS, "the machine at %s is called %s already; give this one another host name",
	                holder.address, holder.name);
}

bool cod_newcomer_check(struct cod_head *head, const json_t *message, const json_t *group, struct cod_error *err)
{
	if (!check_slurm(cod_json_text(message, "slurm"), err))
		return false;
	if (!cod_json_flag(message, COD_EXISTING))
		return true;
	if (cod_group_autoscales(group))
		return cod_fail(err, COD_ERROR_INVALID, "the head starts and removes the machines of group %s; join another",
		                cod_json_text(group, "name"));
	return check_name(head, cod_json_text(message, "name"), group, err) && check_name_is_free(head, message, err);
}

json_t *cod_newcomer_brief(const struct cod_head *head, const json_t *group)
{
	cod_autofree char *home = cod_host_home_id();
	json_t *brief = cod_site_describe(&head->site, cod_json_text(group, "name"), head->exports_home);
	json_object_update_new(brief, json_pack("{s:s, s:o, s:s, s:b}", "cluster", head->config.cluster, "uids",
	                                        cod_host_users(), "home_id", home, "home_is_remote",
	                                        cod_host_home_is_remote()));
	return brief;
}
