/* An account in Slurm's sense: users who share a fair share, caps and budgets. */
#pragma once

#include "cluster/origins.h"

#define COD_ACCOUNTS_MAX 1000

struct cod_caps {
	struct cod_optional max_jobs, max_submit, max_cpus, max_gpus;
};

struct cod_slurm_account {
	char *name;
	struct cod_optional shares;
	struct cod_caps caps;      /* of all its jobs together */
	struct cod_caps user_caps; /* of each user who has no such cap of their own */
	int64_t user_disk_quota_gb;
	char *time_limit;
	struct cod_strings budgets; /* as they were typed; see cluster/budget.h */
	struct cod_strings directory_groups;
	struct cod_origins origins;
};

struct cod_slurm_accounts {
	struct cod_slurm_account *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_slurm_account)

extern const struct cod_option cod_slurm_account_options[];

struct cod_spec;

bool cod_slurm_account_check_name(const char *name, struct cod_error *err);
/* NULL if there is none. A user may be in an account that has no section. */
struct cod_slurm_account *cod_slurm_accounts_find(const struct cod_slurm_accounts *accounts, const char *name);
/* Its time-limit; not set if it has none. */
struct cod_optional cod_slurm_account_minutes(const struct cod_slurm_account *account);
/* The first that has a budget in dollars, or NULL. */
const struct cod_slurm_account *cod_slurm_accounts_find_dollar_budget(const struct cod_slurm_accounts *accounts);
bool cod_slurm_accounts_check(const struct cod_spec *spec, struct cod_error *err);
