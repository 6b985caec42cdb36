#include "head/slurm/budget_holds.h"

#include "cluster/protocol.h"
#include "common/process.h"
#include "head/slurm/associations.h"

#define PATH COD_MACHINE_STATE "/budget-holds.json"
#define NO_LIMIT "-1"
#define HELD "0"

struct hold {
	char *account, *resource;
	char *displaced; /* the limit that the account had before */
	bool is_wanted;  /* it is not stored */
};

struct holds {
	struct {
		struct hold *items;
		size_t count;
	} list;
};

static const struct cod_field hold_fields[] = {
	COD_FIELD(struct hold, account, "account", .required = true),
	COD_FIELD(struct hold, resource, "resource", .required = true),
	COD_FIELD(struct hold, displaced, "displaced"),
	{ 0 },
};
static const struct cod_schema hold_schema = { .size = sizeof(struct hold), .fields = hold_fields };

static const struct cod_field fields[] = {
	COD_LIST(struct holds, list, "holds", &hold_schema, .always = true),
	{ 0 },
};
static const struct cod_schema schema = { .size = sizeof(struct holds), .fields = fields, .version = 1, .what = PATH };

static void holds_clear(struct holds *holds)
{
	cod_schema_clear(&schema, holds);
}

bool cod_budget_holds_exist(void)
{
	return cod_file_exists(PATH);
}

static bool has_weights(const struct cod_partition_policy *policy)
{
	cod_each (setting, policy->slurm)
		if (strcasecmp(setting->key, "TRESBillingWeights") == 0)
			return true;
	return false;
}

/* A job's billing is its CPUs, unless a partition has weights. It may then be 0, which no limit would hold. */
static const char *resource_for(const struct cod_spec *spec, enum cod_budget_unit unit)
{
	if (unit != COD_DOLLARS)
		return unit == COD_GPU_HOURS ? "gres/gpu" : "cpu";

	bool is_weighted = false;
	cod_each (group, spec->groups)
		is_weighted |= has_weights(&group->policy);
	cod_each (partition, spec->partitions)
		is_weighted |= has_weights(&partition->policy);
	return is_weighted ? "cpu" : "billing";
}

static void want(struct holds *holds, const char *account, const char *resource)
{
	cod_each (hold, holds->list) {
		if (cod_equal(hold->account, account) && cod_equal(hold->resource, resource)) {
			hold->is_wanted = true;
			return;
		}
	}
	*cod_list_add(&holds->list) = (struct hold){ cod_copy(account), cod_copy(resource), NULL, true };
}

/* Gives each account's GrpTRESRunMins, such as "cpu=0,gres/gpu=60". Those that do not exist are left out. */
static bool read_limits(const char *cluster, const struct holds *holds, struct cod_pairs *ret, struct cod_error *err)
{
	cod_autofree char *accounts = NULL;
	cod_each (hold, holds->list)
		cod_append(&accounts, "%s%s", accounts ? "," : "account=", hold->account);

	cod_autofree char *where = cod_format("cluster=%s", cluster);
	cod_autofree char *text = NULL;
	struct cod_command show = { .argv = COD_ARGV("sacctmgr", "--noheader", "--parsable2", "show", "associations",
		                                     "where", where, accounts, "format=user,account,grptresrunmins") };
	if (!cod_process_run(&show, &text, err))
		return false;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *user = strsep(&line, "|");
		const char *account = strsep(&line, "|");
		if (line && !*user)
			cod_pairs_add(ret, account, line);
	}
	return true;
}

/* NULL if the account does not exist. */
static char *limit_now(const struct cod_pairs *limits, const struct hold *hold)
{
	const char *all = cod_pairs_get(limits, hold->account);
	if (!all)
		return NULL;

	cod_autofree char *start = cod_format("%s=", hold->resource);
	cod_autostrings struct cod_strings items = { 0 };
	cod_strings_split(&items, all, ",");
	cod_each (item, items)
		if (cod_after(*item, start))
			return cod_copy(cod_after(*item, start));
	return cod_copy(NO_LIMIT);
}

static bool set_limit(const char *cluster, const struct hold *hold, const char *value, struct cod_error *err)
{
	cod_autofree char *which = cod_format("name=%s", hold->account);
	cod_autofree char *where = cod_format("cluster=%s", cluster);
	cod_autofree char *setting = cod_format("GrpTRESRunMins=%s=%s", hold->resource, value);
	return cod_sacctmgr(COD_ARGV("modify", "account", "where", which, where, "set", setting), err);
}

static bool store(const struct holds *holds, struct cod_error *err)
{
	if (holds->list.count == 0)
		return cod_tree_remove(PATH, err);
	return cod_schema_store(&schema, holds, PATH, 0600, err);
}

/* A hold is on disk before Slurm has it, or after a crash it would pass for an admin's limit and never be lifted. */
static bool place(const char *cluster, struct holds *holds, struct hold *hold, const char *limit, struct cod_error *err)
{
	bool is_in_place = cod_equal(limit, HELD);
	if (is_in_place && hold->displaced)
		return true;

	cod_set_text(&hold->displaced, limit);
	if (!store(holds, err))
		return false;
	return is_in_place || set_limit(cluster, hold, HELD, err);
}

/* A limit that an admin has set meanwhile stays. */
static bool lift(const char *cluster, struct holds *holds, struct hold *hold, const char *limit, struct cod_error *err)
{
	if (cod_equal(limit, HELD) && hold->displaced && !set_limit(cluster, hold, hold->displaced, err))
		return false;

	cod_schema_clear(&hold_schema, hold);
	cod_list_remove(&holds->list, hold);
	return store(holds, err);
}

bool cod_budget_holds_follow(const struct cod_spec *spec, const struct cod_budget_uses *uses, struct cod_error *err)
{
	cod_cleanup(holds_clear) struct holds holds = { 0 };
	if (cod_budget_holds_exist() && !cod_schema_load(&schema, PATH, &holds, err))
		return false;

	cod_each (use, *uses)
		if (cod_budget_use_is_spent(use))
			want(&holds, use->account, resource_for(spec, use->budget.unit));
	if (holds.list.count == 0)
		return true;

	cod_autopairs struct cod_pairs limits = { 0 };
	if (!read_limits(spec->name, &holds, &limits, err))
		return false;

	/* The new holds are at the end, so an account that changes one for another is never free in between. */
	for (size_t i = holds.list.count; i-- > 0;) {
		struct hold *hold = &holds.list.items[i];
		cod_autofree char *limit = limit_now(&limits, hold);
		bool is_done = hold->is_wanted && limit ? place(spec->name, &holds, hold, limit, err)
		                                        : lift(spec->name, &holds, hold, limit, err);
		if (!is_done)
			return false;
	}
	return true;
}
