/* The caps and budgets that keep a job waiting. */
#include "cluster/units.h"
#include "head/why/causes.h"

#define NUMBER_MAX ((int64_t)1 << 40)

static const struct cap {
	const char *reason, *key;
	const char *resource; /* within the key's list; NULL for a count of jobs */
	const char *unit;
	bool is_per_job;
} caps[] = {
	{ "AssocMaxJobsLimit", "MaxJobs", NULL, "job", false },
	{ "AssocGrpJobsLimit", "GrpJobs", NULL, "job", false },
	{ "AssocGrpCpuLimit", "GrpTRES", "cpu", "CPU", false },
	{ "AssocGrpGRES", "GrpTRES", "gres/gpu", "GPU", false },
	{ "AssocGrpNodeLimit", "GrpTRES", "node", "node", false },
	{ "AssocMaxCpuPerJobLimit", "MaxTRESPJ", "cpu", "CPU", true },
	{ "AssocMaxGRESPerJob", "MaxTRESPJ", "gres/gpu", "GPU", true },
	{ "AssocMaxNodePerJobLimit", "MaxTRESPJ", "node", "node", true },
};

struct amount {
	bool is_set;
	int64_t limit, used;
};

/* Reads 8, 8(6) or N(6): the whole of @text, or with a @resource its item in that list. @text may be NULL. */
static struct amount read_amount(const char *text, const char *resource)
{
	cod_autofree char *list = cod_format(",%s", text ?: "");
	cod_autofree char *start = resource ? cod_format(",%s=", resource) : cod_copy(",");
	const char *found = strstr(list, start);
	const char *number = found ? found + strlen(start) : "";
	if (*number < '0' || *number > '9')
		return (struct amount){ 0 };

	char *end;
	struct amount amount = { .is_set = true };
	int64_t limit = strtoll(number, &end, 10);
	int64_t used = *end == '(' ? strtoll(end + 1, NULL, 10) : 0;
	amount.limit = cod_min(limit, NUMBER_MAX);
	amount.used = cod_min(used, NUMBER_MAX);
	return amount;
}

static bool blame_cap(const struct cod_why_facts *facts, const struct cap *cap, struct cod_why *why)
{
	const struct cod_job_facts *job = &facts->job;
	int64_t wanted = cap->resource ? read_amount(job->tres, cap->resource).limit : 1;
	struct amount user = read_amount(cod_pairs_get(&facts->limits.of_user, cap->key), cap->resource);
	struct amount account = read_amount(cod_pairs_get(&facts->limits.of_account, cap->key), cap->resource);

	/* The limits that begin with Max are each user's, even where the account has set them. */
	bool is_users = user.is_set && (cod_after(cap->key, "Max") || user.used + wanted > user.limit);
	bool is_accounts = account.is_set && account.used + wanted > account.limit;
	if (!is_users && !is_accounts)
		return false;

	struct amount amount = is_users ? user : account;
	cod_autofree char *owner = is_users ? cod_format("user %s", job->user) : cod_format("account %s", job->account);
	cod_autofree char *limit =
		cod_format("%lld %s%s", (long long)amount.limit, cap->unit, cod_plural(amount.limit));
	const char *span = cap->is_per_job ? "in one job" : "at once";
	if (!cap->resource)
		return cod_why_say(why, COD_CAUSE_CAP, "waits because %s has reached the cap of %s running at once",
		                   owner, limit);
	if (cap->is_per_job || wanted > amount.limit)
		return cod_why_say(why, COD_CAUSE_CAP, "cannot start, because %s may use %s %s and it asks for %lld",
		                   owner, limit, span, (long long)wanted);
	return cod_why_say(why, COD_CAUSE_CAP,
	                   "waits because %s may use %s at once, has %lld in use, and it needs %lld", owner, limit,
	                   (long long)amount.used, (long long)wanted);
}

static bool blame_time_limit(const struct cod_why_facts *facts, struct cod_why *why)
{
	struct amount minutes = read_amount(cod_pairs_get(&facts->limits.of_user, "MaxWallPJ"), NULL);
	cod_autofree char *limit = minutes.is_set ? cod_duration_text(minutes.limit * 60) : cod_copy("less");
	return cod_why_say(why, COD_CAUSE_CAP,
	                   "cannot start, because it asks for %s and account %s allows a job %s; lower its time limit",
	                   facts->job.time_limit, facts->job.account, limit);
}

/* head/slurm/budget_holds.h has the reasons by which Slurm shows that a budget is spent. */
static bool blame_budget(const struct cod_why_facts *facts, struct cod_why *why)
{
	const struct cod_job_facts *job = &facts->job;
	bool is_for_gpus = cod_after(job->reason, "AssocGrpGRES");
	cod_each (use, facts->status.budgets) {
		bool is_its_own = use->account && cod_equal(use->account, job->account);
		if (!is_its_own || !cod_budget_use_is_spent(use) || is_for_gpus != (use->budget.unit == COD_GPU_HOURS))
			continue;

		cod_autofree char *used = cod_budget_use_text(use);
		return cod_why_say(why, COD_CAUSE_BUDGET, "waits because account %s has used %s", job->account, used);
	}
	return false;
}

bool cod_why_blame_limits(const struct cod_why_facts *facts, struct cod_why *why)
{
	const struct cod_job_facts *job = &facts->job;
	if (cod_matches(job->reason, "AssocGrp(CPU|GRES|Billing)RunMinutes(Limit)?") && blame_budget(facts, why))
		return true;
	if (cod_equal(job->reason, "AssocMaxWallDurationPerJobLimit"))
		return blame_time_limit(facts, why);
	for (size_t i = 0; i < COD_COUNT(caps); i++)
		if (cod_equal(job->reason, caps[i].reason) && blame_cap(facts, &caps[i], why))
			return true;

	if (cod_after(job->reason, "Assoc"))
		return cod_why_say(why, COD_CAUSE_CAP,
		                   "waits because of a limit on user %s or account %s, which Slurm calls %.80s",
		                   job->user, job->account, job->reason);
	if (cod_matches(job->reason, "QOS[A-Za-z]*|Max[A-Za-z]*Per(Account|User)"))
		return cod_why_say(why, COD_CAUSE_CAP,
		                   "waits because of a limit of its QOS %s or its partition's, which Slurm calls %.80s",
		                   job->qos, job->reason);
	return false;
}
