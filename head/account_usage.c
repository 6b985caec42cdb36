#include "head/account_usage.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/map.h"
#include "head/api/daemon.h"
#include "head/job_costs.h"

/*
 * Reading every job takes long on an old cluster. So the sums up to a little while ago are kept, and only the time
 * since is read. They are made anew each hour, which takes in any record that has reached the database late.
 */
#define SUMS_PATH COD_MACHINE_RUN "/account-usage.json"
#define SETTLED_AFTER_S 600
#define KEPT_FOR_S 3600

struct amounts {
	double cpu_hours, gpu_hours, dollars;
};

struct account_sums {
	char *name;
	struct amounts in_all, this_month;
};

struct sums {
	char *basis; /* all else that they depend on */
	int64_t until_s;
	struct {
		struct account_sums *items;
		size_t count;
	} accounts;
};

static const struct cod_field amount_fields[] = {
	COD_FIELD(struct amounts, cpu_hours, "cpu_hours"),
	COD_FIELD(struct amounts, gpu_hours, "gpu_hours"),
	COD_FIELD(struct amounts, dollars, "dollars"),
	{ 0 },
};
static const struct cod_schema amounts_schema = { .size = sizeof(struct amounts), .fields = amount_fields };

static const struct cod_field account_fields[] = {
	COD_FIELD(struct account_sums, name, "name", .required = true),
	COD_OBJECT(struct account_sums, in_all, "in_all", &amounts_schema),
	COD_OBJECT(struct account_sums, this_month, "this_month", &amounts_schema),
	{ 0 },
};
static const struct cod_schema account_schema = { .size = sizeof(struct account_sums), .fields = account_fields };

static const struct cod_field fields[] = {
	COD_FIELD(struct sums, basis, "basis"),
	COD_FIELD(struct sums, until_s, "until_s"),
	COD_LIST(struct sums, accounts, "accounts", &account_schema),
	{ 0 },
};
static const struct cod_schema schema = { .size = sizeof(struct sums), .fields = fields };

struct count {
	const struct cod_spec *spec;
	int64_t now_s;
	struct cod_period month;
	struct cod_period period; /* that is being added to the sums */
	struct sums sums;
	struct cod_map by_name;
	struct cod_machine_time prices;
	struct cod_job_costs *costs; /* NULL unless a budget is in dollars */
};

static void count_free(struct count *self)
{
	cod_schema_clear(&schema, &self->sums);
	cod_map_free(&self->by_name);
	cod_job_costs_freep(&self->costs);
	cod_machine_time_clear(&self->prices);
}

static void add_amounts(const struct count *self, const struct cod_job_run *run, struct cod_period period,
                        struct amounts *amounts)
{
	double hours = cod_job_run_hours(run, period);
	amounts->cpu_hours += hours * (double)run->cpus;
	amounts->gpu_hours += hours * (double)run->gpus;
	if (!self->costs || hours <= 0)
		return;

	struct cod_usage_rows parts = cod_job_costs_of(self->costs, run, period);
	cod_each (part, parts)
		amounts->dollars += part->known_dollars;
}

static void add_run(const struct cod_job_run *run, void *context)
{
	const struct count *self = context;
	struct account_sums *account = cod_map_get(&self->by_name, run->account);
	if (!account)
		return;

	struct cod_period in_month = { cod_max(self->period.from_s, self->month.from_s), self->period.to_s };
	add_amounts(self, run, self->period, &account->in_all);
	if (in_month.from_s < in_month.to_s)
		add_amounts(self, run, in_month, &account->this_month);
}

static bool add_until(struct count *self, int64_t until_s, struct cod_error *err)
{
	cod_map_index(&self->by_name, self->sums.accounts, name);
	self->period = (struct cod_period){ self->sums.until_s, until_s };
	self->sums.until_s = until_s;
	return cod_job_runs_read(self->spec, self->period, add_run, self, err);
}

static char *basis_of(const struct count *self)
{
	char *text = cod_format("%lld", (long long)self->month.from_s);
	cod_each (account, self->spec->accounts)
		if (account->budgets.count > 0)
			cod_append(&text, " %s", account->name);
	if (self->costs)
		cod_append(&text, " with prices");
	return text;
}

static bool find_settled_sums(struct count *self, struct cod_error *err)
{
	cod_autofree char *basis = basis_of(self);
	int64_t settled_s = self->now_s - SETTLED_AFTER_S;
	cod_schema_load(&schema, SUMS_PATH, &self->sums, &(struct cod_error){ 0 });
	int64_t age_s = settled_s - self->sums.until_s;
	if (cod_equal(self->sums.basis, basis) && age_s >= 0 && age_s < KEPT_FOR_S)
		return true;

	cod_schema_clear(&schema, &self->sums);
	self->sums.basis = cod_take(basis);
	cod_each (account, self->spec->accounts)
		if (account->budgets.count > 0)
			cod_list_add(&self->sums.accounts)->name = cod_copy(account->name);
	if (!add_until(self, settled_s, err))
		return false;

	return cod_schema_store(&schema, &self->sums, SUMS_PATH, 0600, err);
}

static double used_of(const struct account_sums *sums, const struct cod_budget *budget)
{
	const struct amounts *amounts = budget->is_monthly ? &sums->this_month : &sums->in_all;
	const double used[] = {
		[COD_CPU_HOURS] = amounts->cpu_hours,
		[COD_GPU_HOURS] = amounts->gpu_hours,
		[COD_DOLLARS] = amounts->dollars,
	};
	return used[budget->unit];
}

static bool read_prices(struct count *self, struct cod_error *err)
{
	if (!cod_daemon_call(&cod_route_machine_time, &COD_ALL_TIME, &self->prices, err))
		return cod_fail_within(err, "cannot read the machines' prices");

	self->costs = cod_job_costs_new(&self->prices);
	return true;
}

static bool list_budgets(const struct cod_spec *spec, struct cod_budget_uses *ret, struct cod_error *err)
{
	cod_each (account, spec->accounts) {
		cod_each (text, account->budgets) {
			struct cod_budget_use *use = cod_list_add(ret);
			use->account = cod_copy(account->name);
			if (!cod_budget_parse(*text, &use->budget, err))
				return false;
		}
	}
	return true;
}

bool cod_account_usage_count(const struct cod_spec *spec, struct cod_budget_uses *ret, struct cod_error *err)
{
	if (!list_budgets(spec, ret, err))
		return false;
	if (ret->count == 0)
		return true;

	cod_cleanup(count_free) struct count self = { .spec = spec, .now_s = cod_wall_clock_ms() / COD_SECOND };
	self.month = cod_period_this_month(self.now_s);
	if (cod_slurm_accounts_find_dollar_budget(&spec->accounts) && !read_prices(&self, err))
		return false;

	if (!find_settled_sums(&self, err))
		return false;
	if (!add_until(&self, COD_NO_END_S, err))
		return false;

	cod_each (use, *ret)
		use->used = used_of(cod_map_get(&self.by_name, use->account), &use->budget);
	return true;
}
