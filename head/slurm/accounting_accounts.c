#include "head/slurm/accounting_accounts.h"

#include "cluster/budget.h"
#include "cluster/defaults.h"
#include "common/clock.h"
#include "head/slurm/association_settings.h"

#define AT(member) offsetof(struct cod_slurm_account, member)

/* Users inherit the limits that begin with Max. Slurm has no such limit on a user's CPUs or GPUs in all. */
static const struct {
	size_t offset;
	struct cod_limit limit;
} limits[] = {
	{ AT(shares), { "Fairshare", false, COD_DEFAULT_SHARES } },
	{ AT(caps.max_jobs), { "GrpJobs", false, -1 } },
	{ AT(caps.max_submit), { "GrpSubmitJobs", false, -1 } },
	{ AT(caps.max_cpus), { "cpu", true, -1 } },
	{ AT(caps.max_gpus), { "gres/gpu", true, -1 } },
	{ AT(user_caps.max_jobs), { "MaxJobs", false, -1 } },
	{ AT(user_caps.max_submit), { "MaxSubmitJobs", false, -1 } },
};
static const struct cod_limit time_limit = { "MaxWallDurationPerJob", false, -1 };
static const struct cod_slurm_account no_section;

static struct cod_optional number_at(const struct cod_slurm_account *account, size_t offset)
{
	return *(const struct cod_optional *)((const char *)account + offset);
}

/* A budget is no limit of Slurm's until it is spent, so this is how sacctmgr shows it. Slurm's default is the name. */
static char *description_of(const char *name, const struct cod_slurm_account *account)
{
	cod_autofree char *budgets = NULL;
	cod_each (text, account->budgets) {
		struct cod_budget budget;
		if (!cod_budget_parse(*text, &budget, &(struct cod_error){ 0 }))
			continue;

		cod_autofree char *amount = cod_budget_amount_text(budget.amount, budget.unit);
		cod_append(&budgets, "%s%s%s", budgets ? " and " : "", amount, budget.is_monthly ? " a month" : "");
	}
	return budgets ? cod_format("budget of %s", budgets) : cod_copy(name);
}

static char *changed_settings(const char *name, const struct cod_slurm_account *before,
                              const struct cod_slurm_account *now)
{
	struct cod_association_settings settings = { 0 };
	for (size_t i = 0; i < COD_COUNT(limits); i++) {
		struct cod_optional number = number_at(now, limits[i].offset);
		if (!cod_optional_equal(number, number_at(before, limits[i].offset)))
			cod_association_settings_add(&settings, &limits[i].limit, number);
	}

	struct cod_optional minutes = cod_slurm_account_minutes(now);
	if (!cod_optional_equal(minutes, cod_slurm_account_minutes(before)))
		cod_association_settings_add(&settings, &time_limit, minutes);

	char *text = cod_association_settings_take(&settings);
	cod_autofree char *old_description = description_of(name, before);
	cod_autofree char *description = description_of(name, now);
	if (!cod_equal(description, old_description))
		cod_append(&text, ":Description='%s'", description);
	return text;
}

/* An account that is there keeps its parent, as an admin may have given it another. */
static void describe_account(struct cod_accounted_account *last, const struct cod_slurm_account *section,
                             const struct cod_associations *database, char **lines)
{
	const char *name = last->given.name;
	const struct cod_association *known = cod_associations_find(database, name, NULL);
	if (!known && !section)
		return;

	last->was_made |= !known;
	cod_autofree char *settings =
		changed_settings(name, known ? &last->given : &no_section, section ?: &no_section);
	if (!known || *settings)
		cod_append(lines, "Parent - '%s'\nAccount - '%s'%s\n", known ? known->parent : "root", name, settings);
}

static void add_entries(const struct cod_spec *spec, struct cod_accounting_state *state)
{
	cod_automap struct cod_map known = { 0 };
	cod_map_index(&known, state->accounts, given.name);
	cod_each (section, spec->accounts)
		if (!cod_map_get(&known, section->name))
			cod_list_add(&state->accounts)->given.name = cod_copy(section->name);
}

bool cod_accounting_accounts_give(const struct cod_spec *spec, const struct cod_strings *needed,
                                  const struct cod_associations *database, struct cod_accounting_state *state,
                                  struct cod_error *err)
{
	cod_automap struct cod_map sections = { 0 };
	cod_map_index(&sections, spec->accounts, name);
	add_entries(spec, state);

	cod_autofree char *lines = NULL;
	cod_each (last, state->accounts)
		describe_account(last, cod_map_get(&sections, last->given.name), database, &lines);

	cod_each (name, *needed) {
		bool is_there = cod_equal(*name, "root") || cod_associations_have(database, *name, NULL);
		if (!is_there && !cod_map_get(&sections, *name))
			cod_append(&lines, "Parent - 'root'\nAccount - '%s'\n", *name);
	}
	return cod_associations_load(spec->name, lines, err);
}

void cod_accounting_accounts_remember(const struct cod_spec *spec, struct cod_accounting_state *state)
{
	cod_automap struct cod_map sections = { 0 };
	cod_map_index(&sections, spec->accounts, name);
	cod_each (last, state->accounts) {
		cod_autofree char *name = cod_take(last->given.name);
		const struct cod_slurm_account *section = cod_map_get(&sections, name);
		cod_slurm_account_clear(&last->given);
		if (section)
			cod_schema_copy(&cod_slurm_account_schema, section, &last->given);
		else
			last->given.name = cod_take(name);
	}
}

static bool is_empty(const struct cod_associations *database, const char *account)
{
	cod_each (item, *database)
		if (cod_equal(item->parent, account))
			return false;
	return true;
}

static bool is_named(const struct cod_spec *spec, const char *account)
{
	cod_each_spec_partition (partition, spec)
		if (cod_strings_contain(&partition.policy->allow_accounts, account))
			return true;
	return cod_slurm_accounts_find(&spec->accounts, account);
}

/* Its jobs stay in the database, so a budget counts them again if the account returns. */
static bool is_settled(const struct cod_associations *database, const struct cod_accounted_account *account)
{
	const char *name = account->given.name;
	if (!account->was_made || !cod_associations_have(database, name, NULL))
		return true;
	if (!is_empty(database, name))
		return false;

	cod_autofree char *which = cod_format("name=%s", name);
	return cod_sacctmgr(COD_ARGV("delete", "account", "where", which), &(struct cod_error){ 0 });
}

bool cod_accounting_accounts_tidy(const struct cod_spec *spec, struct cod_accounting_state *state,
                                  struct cod_error *err)
{
	if (state->accounts.count == spec->accounts.count)
		return true;

	cod_cleanup(cod_associations_free) struct cod_associations database = { 0 };
	if (!cod_associations_read(spec->name, &database, err))
		return false;

	for (size_t i = state->accounts.count; i-- > 0;) {
		struct cod_accounted_account *account = &state->accounts.items[i];
		if (is_named(spec, account->given.name) || !is_settled(&database, account))
			continue;

		cod_accounted_account_clear(account);
		cod_list_remove(&state->accounts, account);
	}
	return cod_check_interrupt(err);
}
