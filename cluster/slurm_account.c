#include "cluster/slurm_account.h"

#include "cluster/budget.h"
#include "cluster/spec.h"
#include "cluster/units.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_slurm_account, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }
#define CAP .type = COD_OPTION_COUNT, .max = INT32_MAX, .change = COD_IN_PLACE

const struct cod_option cod_slurm_account_options[] = {
	{ ROW(shares, "shares", "N", "the account's fair-share weight among the accounts",
	      .implied = COD_TEXT_OF(COD_DEFAULT_SHARES)),
	  CAP },
	{ ROW(caps.max_jobs, "max-jobs", "N", "how many jobs the whole account may run at once"), CAP },
	{ ROW(caps.max_submit, "max-submit", "N", "how many jobs the whole account may have running or queued"), CAP },
	{ ROW(caps.max_cpus, "max-cpus", "N", "how many CPUs the account's running jobs may have in all"), CAP },
	{ ROW(caps.max_gpus, "max-gpus", "N", "how many GPUs the account's running jobs may have in all"), CAP },
	{ ROW(user_caps.max_jobs, "user-max-jobs", "N", "max-jobs for each of its users who has none of their own"),
	  CAP },
	{ ROW(user_caps.max_submit, "user-max-submit", "N",
	      "max-submit for each of its users who has none of their own"),
	  CAP },
	{ ROW(user_caps.max_cpus, "user-max-cpus", "N", "max-cpus for each of its users who has none of their own"),
	  CAP },
	{ ROW(user_caps.max_gpus, "user-max-gpus", "N", "max-gpus for each of its users who has none of their own"),
	  CAP },
	{ ROW(user_disk_quota_gb, "user-disk-quota", "GB",
	      "disk-quota for each of its users who has none of their own"),
	  COD_DISK_QUOTA_OPTION },
	{ ROW(time_limit, "time-limit", "TIME", "the time limit for each of the account's jobs"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_TIME_LIMIT },
	{ ROW(budgets, "budget", "AMOUNT", "how much the account's jobs may use before further ones wait",
	      .repeats = true),
	  COD_BUDGET_OPTION },
	{ ROW(directory_groups, "directory-groups", "GROUP,...",
	      "the groups of [directory] whose members are in the account"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, COD_DIRECTORY_GROUP_OPTION },
	{ .flag = { 0 } },
};

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_slurm_account, name, "name", .always = true),
	COD_LIST(struct cod_slurm_account, origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_slurm_account_options, COD_OF_CLUSTER, previous);
}

static bool complete(void *object, struct cod_error *err)
{
	const struct cod_slurm_account *account = object;
	return cod_slurm_account_check_name(account->name ?: "", err);
}

const struct cod_schema cod_slurm_account_schema = {
	.size = sizeof(struct cod_slurm_account),
	.fields = fields,
	.next_field = next_option,
	.complete = complete,
};

bool cod_slurm_account_check_name(const char *name, struct cod_error *err)
{
	if (cod_equal(name, "root"))
		return cod_fail_usage(err, "root is the account that holds all others; choose another name");
	return cod_name_check("an account", name, err);
}

struct cod_slurm_account *cod_slurm_accounts_find(const struct cod_slurm_accounts *accounts, const char *name)
{
	cod_each (account, *accounts)
		if (cod_equal(account->name, name))
			return account;
	return NULL;
}

/* To Slurm, a time of 0 is no limit. */
struct cod_optional cod_slurm_account_minutes(const struct cod_slurm_account *account)
{
	int64_t minutes = account->time_limit ? cod_time_limit_minutes(account->time_limit) : 0;
	if (minutes == 0 || minutes == INT64_MAX)
		return (struct cod_optional){ 0 };
	return (struct cod_optional){ true, minutes };
}

static bool check_budgets(const struct cod_slurm_account *account, struct cod_error *err)
{
	const char *seen[COD_DOLLARS + 1][2] = { 0 };
	cod_each (text, account->budgets) {
		struct cod_budget budget;
		if (!cod_budget_parse(*text, &budget, err))
			return false;

		const char **earlier = &seen[budget.unit][budget.is_monthly];
		if (*earlier)
			return cod_fail_usage(
				err, "account %s has the budgets '%s' and '%s', which are of one kind; keep one",
				account->name, *earlier, *text);
		*earlier = *text;
	}
	return true;
}

static bool has_dollar_budget(const struct cod_slurm_account *account)
{
	cod_each (text, account->budgets) {
		struct cod_budget budget;
		if (cod_budget_parse(*text, &budget, &(struct cod_error){ 0 }) && budget.unit == COD_DOLLARS)
			return true;
	}
	return false;
}

const struct cod_slurm_account *cod_slurm_accounts_find_dollar_budget(const struct cod_slurm_accounts *accounts)
{
	cod_each (account, *accounts)
		if (has_dollar_budget(account))
			return account;
	return NULL;
}

bool cod_slurm_accounts_check(const struct cod_spec *spec, struct cod_error *err)
{
	cod_each (account, spec->accounts) {
		if (!spec->accounting) {
			cod_fail_usage(err, "account %s needs a cluster with accounting = yes", account->name);
			return cod_fail_at_heading(err, account);
		}
		if (!check_budgets(account, err))
			return cod_fail_at(err, account, budgets);
	}
	return true;
}
