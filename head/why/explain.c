#include "cluster/units.h"
#include "common/clock.h"
#include "head/slurm/locked_jobs.h"
#include "head/why/causes.h"

#define REQUEUE_DELAY_MAX_S 180
#define REASONS_OF_NODES "None|Resources|Priority|NodeDown|ReqNodeNotAvail.*|Nodes required for job are .*"

/* Reasons whose sentence needs nothing more. */
static const struct {
	const char *pattern;
	enum cod_job_cause cause;
	const char *text;
} plain_reasons[] = {
	{ "JobHeldAdmin", COD_CAUSE_HELD, "is held by an admin, and only an admin can release it" },
	{ "JobHoldMaxRequeue", COD_CAUSE_HELD,
	  "is held because it has been requeued too often; ask an admin to release it" },
	{ "InvalidAccount", COD_CAUSE_HELD,
	  "cannot start, because its user is no longer in its account; submit it again under another" },
	{ "InvalidQOS|QOSNotAllowed", COD_CAUSE_CAP, "cannot start, because it may not use its QOS there" },
	{ "BadConstraints", COD_CAUSE_PARTITION,
	  "cannot start, because no node has the features and resources that it asks for" },
	{ "uid [0-9]+ not in group permitted.*", COD_CAUSE_PARTITION,
	  "cannot start, because its user is in none of the Unix groups that its partition allows" },
	{ "MaxMemPerLimit", COD_CAUSE_PARTITION,
	  "cannot start, because it asks for more memory than its partition allows" },
	{ "Licenses", COD_CAUSE_RESOURCES, "waits for licenses that other jobs hold" },
	{ "Reservation", COD_CAUSE_BEGIN_TIME, "waits for its reservation to begin, or to have room" },
	{ "ReservationDeleted|ReservationInvalid", COD_CAUSE_HELD, "is held because its reservation is gone" },
	{ "ReqNodeNotAvail, Reserved for maintenance", COD_CAUSE_NODES_OUT,
	  "waits because it would not end before its nodes' maintenance; a shorter --time may let it start" },
	{ "Cleaning", COD_CAUSE_BEGIN_TIME, "has been requeued, and waits until its last run has been cleaned up" },
};

static const struct {
	const char *state, *text;
} endings[] = {
	{ "COMPLETED", "has completed" },
	{ "CANCELLED", "was cancelled" },
	{ "TIMEOUT", "was ended at its time limit" },
	{ "OUT_OF_MEMORY", "was ended because it ran out of memory; ask for more with --mem" },
	{ "NODE_FAIL", "was ended because one of its nodes failed" },
	{ "BOOT_FAIL", "was ended because one of its nodes did not boot" },
	{ "PREEMPTED", "was ended to make room for a job of higher priority" },
	{ "DEADLINE", "was ended because it could not meet its deadline" },
	{ "COMPLETING", "has ended, and its nodes are cleaning up after it" },
};

bool cod_why_say(struct cod_why *why, enum cod_job_cause cause, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *rest = cod_vformat(format, arguments);
	va_end(arguments);

	why->cause = cause;
	free(why->text);
	why->text = cod_printable(cod_format("Job %s %s.", why->job, rest));
	return true;
}

static bool tell_of_run(const struct cod_job_facts *job, struct cod_why *why)
{
	if (cod_matches(job->state, "SUSPENDED|STOPPED"))
		return cod_why_say(why, COD_CAUSE_HELD, "has started, and is suspended on %.200s", job->nodes);
	if (job->running_records > 1)
		return cod_why_say(why, COD_CAUSE_RUNNING, "is running, as are %lld more of its parts, and none waits",
		                   (long long)job->running_records - 1);
	return cod_why_say(why, COD_CAUSE_RUNNING, "is running on %.200s", job->nodes);
}

static bool tell_of_end(const struct cod_job_facts *job, struct cod_why *why)
{
	const char *others = job->records > 1 ? ", and no other part of it waits or runs" : "";
	for (size_t i = 0; i < COD_COUNT(endings); i++)
		if (cod_equal(job->state, endings[i].state))
			return cod_why_say(why, COD_CAUSE_ENDED, "%s%s", endings[i].text, others);
	if (cod_equal(job->state, "FAILED"))
		return cod_why_say(why, COD_CAUSE_ENDED, "has failed, with the exit code %s%s", job->exit_code, others);
	return cod_why_say(why, COD_CAUSE_OTHER, "is in Slurm's state %s", job->state);
}

static bool blame_hold(const struct cod_job_facts *job, struct cod_why *why)
{
	int id_length = (int)strspn(job->id, "0123456789");
	if (strstr(job->admin_comment, COD_LOCKED_JOB_MARK))
		return cod_why_say(why, COD_CAUSE_LOCKED,
		                   "is held because user %s is locked or has expired, which only an admin can undo",
		                   job->user);
	if (cod_matches(job->reason, "JobHeldUser|job requeued in (held|special exit) state"))
		return cod_why_say(why, COD_CAUSE_HELD, "is held; 'scontrol release %.*s' lets it start", id_length,
		                   job->id);
	if (cod_matches(job->reason, ".*failed requeued held"))
		return cod_why_say(why, COD_CAUSE_HELD,
		                   "is held because its launch failed on a node; 'scontrol release %.*s' tries again",
		                   id_length, job->id);
	return false;
}

static bool blame_request(const struct cod_why_facts *facts, struct cod_why *why)
{
	const struct cod_job_facts *job = &facts->job;
	if (cod_equal(job->reason, "Dependency"))
		return cod_why_say(why, COD_CAUSE_DEPENDENCY, "waits for the jobs that it depends on: %.200s",
		                   job->dependency);
	if (cod_equal(job->reason, "DependencyNeverSatisfied"))
		return cod_why_say(why, COD_CAUSE_DEPENDENCY,
		                   "will never start, because its dependency %.200s can no longer be met; cancel it",
		                   job->dependency);
	if (cod_equal(job->reason, "JobArrayTaskLimit"))
		return cod_why_say(
			why, COD_CAUSE_CAP,
			"waits because its array runs as many tasks at once as the %% in its --array allows");
	if (!cod_equal(job->reason, "BeginTime"))
		return false;

	/* A job whose machines never came has been requeued, and that short delay is the least of its troubles. */
	if (job->eligible_at_s - facts->now_s <= REQUEUE_DELAY_MAX_S && cod_why_blame_growth(facts, why))
		return true;

	cod_autofree char *delay = cod_age_text(cod_max(job->eligible_at_s - facts->now_s, 0));
	if (job->restarts > 0)
		return cod_why_say(why, COD_CAUSE_BEGIN_TIME, "has been requeued, and may start again in %s", delay);
	return cod_why_say(why, COD_CAUSE_BEGIN_TIME, "waits for the time at which it is to begin, in %s", delay);
}

static bool lists(const char *list, const char *item)
{
	cod_autostrings struct cod_strings items = { 0 };
	cod_strings_split(&items, list, ",");
	return cod_strings_contain(&items, item);
}

static bool shuts_out(const struct cod_partition *partition, const char *account)
{
	const char *allowed = cod_partition_setting(partition, "AllowAccounts");
	return *allowed ? !lists(allowed, account) : lists(cod_partition_setting(partition, "DenyAccounts"), account);
}

static bool blame_partition(const struct cod_why_facts *facts, struct cod_why *why)
{
	const struct cod_job_facts *job = &facts->job;
	const char *name = job->partitions;
	const struct cod_partition *partition =
		cod_partitions_find(&facts->partitions, name) ?: &(struct cod_partition){ 0 };
	const char *max_time = cod_partition_setting(partition, "MaxTime");
	const char *max_nodes = cod_partition_setting(partition, "MaxNodes");

	/* Slurm gives no reason of its own to a job whose account has been shut out after it was submitted. */
	bool is_unexplained = cod_matches(job->reason, "None|PartitionConfig");
	if (cod_equal(job->reason, "AccountNotAllowed") || (is_unexplained && shuts_out(partition, job->account)))
		return cod_why_say(why, COD_CAUSE_PARTITION,
		                   "cannot start, because account %s may not use partition %s", job->account, name);

	if (cod_matches(job->reason, "PartitionDown|PartitionInactive") && facts->status.scheduling_paused)
		return cod_why_say(why, COD_CAUSE_PARTITION,
		                   "waits because no job starts while Slurm is being restarted");
	if (cod_matches(job->reason, "PartitionDown|PartitionInactive"))
		return cod_why_say(
			why, COD_CAUSE_PARTITION,
			"waits because partition %s starts no jobs, by an admin's choice or during an update", name);
	if (cod_equal(job->reason, "PartitionTimeLimit"))
		return cod_why_say(
			why, COD_CAUSE_PARTITION,
			"cannot start, because it asks for %s and partition %s allows %s; lower its time limit",
			job->time_limit, name, *max_time ? max_time : "less");

	bool is_too_wide = *max_nodes && job->node_count > strtoll(max_nodes, NULL, 10);
	if (cod_matches(job->reason, "PartitionNodeLimit|PartitionConfig") && is_too_wide)
		return cod_why_say(why, COD_CAUSE_PARTITION,
		                   "cannot start, because it asks for %lld nodes and partition %s allows a job %s",
		                   (long long)job->node_count, name, max_nodes);
	if (!cod_matches(job->reason, "PartitionNodeLimit|PartitionConfig"))
		return false;
	if ((int64_t)facts->nodes.count < job->node_count)
		return cod_why_blame_nodes(facts, why);
	return cod_why_say(
		why, COD_CAUSE_PARTITION,
		"cannot start, because what it asks for does not fit the nodes or the limits of partition %s", name);
}

static bool tell_of_wait(const struct cod_why_facts *facts, struct cod_why *why)
{
	const struct cod_job_facts *job = &facts->job;
	if (blame_hold(job, why) || blame_request(facts, why))
		return true;
	for (size_t i = 0; i < COD_COUNT(plain_reasons); i++)
		if (cod_matches(job->reason, plain_reasons[i].pattern))
			return cod_why_say(why, plain_reasons[i].cause, "%s", plain_reasons[i].text);

	if (cod_why_blame_limits(facts, why) || blame_partition(facts, why))
		return true;
	if (cod_matches(job->reason, REASONS_OF_NODES))
		return cod_why_blame_nodes(facts, why);
	return cod_why_say(why, COD_CAUSE_OTHER, "waits, and Slurm's reason is: %.200s", job->reason);
}

void cod_why_explain(const struct cod_why_facts *facts, struct cod_why *ret)
{
	const struct cod_job_facts *job = &facts->job;
	*ret = (struct cod_why){ .job = cod_copy(job->id),
		                 .state = cod_copy(job->state),
		                 .reason = cod_copy(job->reason) };
	if (cod_equal(job->state, "CONFIGURING"))
		cod_why_blame_boot(facts, ret);
	else if (cod_matches(job->state, "PENDING|REQUEUE_HOLD|SPECIAL_EXIT|RESV_DEL_HOLD"))
		tell_of_wait(facts, ret);
	else if (cod_matches(job->state, "RUNNING|SUSPENDED|STOPPED|SIGNALING|RESIZING"))
		tell_of_run(job, ret);
	else
		tell_of_end(job, ret);
}

void cod_why_facts_clear(struct cod_why_facts *facts)
{
	cod_job_facts_clear(&facts->job);
	cod_schema_clear_list(&cod_node_facts_schema, &facts->nodes);
	cod_partitions_clear(&facts->partitions);
	cod_pairs_free(&facts->limits.of_user);
	cod_pairs_free(&facts->limits.of_account);
	cod_head_status_clear(&facts->status);
}
