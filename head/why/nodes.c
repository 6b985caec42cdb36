/* Why a job does not get its nodes: they are busy, out of service, or cannot be started. */
#include "head/slurm/view.h"
#include "head/why/causes.h"

/* Of the nodes that the job could get, in one group or in all. */
struct tally {
	int64_t open, open_spares, closed_spares;
	int64_t closed; /* that have a machine, or had one */
	const struct cod_node_facts *first_closed;
};

static struct tally count_nodes(const struct cod_nodes_facts *nodes, const char *group)
{
	struct tally tally = { 0 };
	cod_each (node, *nodes) {
		if (group && !cod_equal(node->group, group))
			continue;

		tally.open += !node->is_closed;
		tally.open_spares += node->is_spare && !node->is_closed;
		tally.closed_spares += node->is_spare && node->is_closed;
		tally.closed += !node->is_spare && node->is_closed;
		if (node->is_closed && !tally.first_closed)
			tally.first_closed = node;
	}
	return tally;
}

/* A group whose machines have all failed may have no Slurm node, and PrivateData may hide those that it has. */
static bool could_use(const struct cod_why_facts *facts, const char *group)
{
	cod_each (node, facts->nodes)
		if (cod_equal(node->group, group))
			return true;

	cod_autostrings struct cod_strings partitions = { 0 };
	cod_strings_split(&partitions, facts->job.partitions, ",");
	return cod_strings_contain(&partitions, group);
}

static bool blame_budget(const struct cod_why_facts *facts, struct cod_why *why)
{
	cod_each (use, facts->status.budgets) {
		if (use->account || !cod_budget_use_is_spent(use))
			continue;
		cod_autofree char *used = cod_budget_use_text(use);
		return cod_why_say(why, COD_CAUSE_BUDGET,
		                   "waits because the cluster has used %s, and so starts no more machines", used);
	}
	return false;
}

static bool blame_setback(const struct cod_group_status *group, struct cod_why *why)
{
	if (group->setback == COD_SETBACK_NONE)
		return false;

	cod_set_text(&why->detail, group->problem);
	switch (group->setback) {
	case COD_SETBACK_QUOTA:
		return cod_why_say(why, COD_CAUSE_QUOTA,
		                   "waits because the cloud's quota allows no more machines for group %s; an admin can "
		                   "have it raised",
		                   group->name);
	case COD_SETBACK_CAPACITY:
		return cod_why_say(
			why, COD_CAUSE_CAPACITY,
			"waits because the provider has no capacity for another machine of group %s; the head "
			"keeps asking",
			group->name);
	case COD_SETBACK_HOOK:
		return cod_why_say(why, COD_CAUSE_HOOK,
		                   "waits because the hook of group %s has failed on its last new machine, which an "
		                   "admin has to mend",
		                   group->name);
	case COD_SETBACK_BOOT:
		return cod_why_say(why, COD_CAUSE_BOOT_FAILURE,
		                   "waits because the last new machine of group %s failed to boot", group->name);
	default:
		return cod_why_say(
			why, COD_CAUSE_PROVIDER,
			"waits because the provider fails to start machines for group %s; the head keeps asking",
			group->name);
	}
}

/* Trouble with growing matters only to a job that has claimed a machine, or could have if there were none. */
static bool blame_growth(const struct cod_why_facts *facts, bool has_claimed, struct cod_why *why)
{
	cod_each (group, facts->status.groups) {
		bool is_closed = count_nodes(&facts->nodes, group->name).closed_spares > 0;
		if (!could_use(facts, group->name) || !(has_claimed || is_closed))
			continue;
		if (blame_budget(facts, why) || blame_setback(group, why))
			return true;
	}
	return false;
}

bool cod_why_blame_growth(const struct cod_why_facts *facts, struct cod_why *why)
{
	return count_nodes(&facts->nodes, NULL).open < facts->job.node_count && blame_growth(facts, false, why);
}

static bool blame_failed_machine(const struct cod_why_facts *facts, struct cod_why *why)
{
	cod_each (node, facts->status.nodes) {
		if (node->state != COD_NODE_FAILED || !could_use(facts, node->group))
			continue;

		cod_set_text(&why->detail, node->error);
		if (node->hook_has_failed)
			return cod_why_say(
				why, COD_CAUSE_HOOK,
				"waits because the hook of group %s has failed on %s, which an admin has to mend",
				node->group, node->name);
		return cod_why_say(why, COD_CAUSE_BOOT_FAILURE, "waits because the machine %s has failed to come up",
		                   node->name);
	}
	return false;
}

static bool blame_booting_machine(const struct cod_why_facts *facts, struct cod_why *why)
{
	cod_each (node, facts->status.nodes)
		if (node->state == COD_NODE_BOOTING && could_use(facts, node->group))
			return cod_why_say(why, COD_CAUSE_BOOTING, "waits for %s to boot", node->name);
	return false;
}

bool cod_why_blame_boot(const struct cod_why_facts *facts, struct cod_why *why)
{
	if (blame_growth(facts, true, why))
		return true;
	return cod_why_say(why, COD_CAUSE_BOOTING, "waits for %.200s to boot, and starts as soon as %s up",
	                   facts->job.nodes, facts->job.node_count > 1 ? "they are" : "that is");
}

/* Such as "2 of its nodes are out of service, such as gpu-1 (unhealthy: a GPU is missing)". */
static char *describe_closed(const struct tally *tally)
{
	const struct cod_node_facts *node = tally->first_closed;
	const char *reason = cod_after(node->reason, COD_REASON_MARK) ?: node->reason;
	int64_t count = tally->closed + tally->closed_spares;
	char *text = count > 1 ? cod_format("%lld nodes are out of service, such as %s", (long long)count, node->name)
	                       : cod_format("%s is out of service", node->name);
	if (*reason)
		cod_append(&text, " (%.200s)", reason);
	return text;
}

static bool blame_lack(const struct cod_why_facts *facts, const struct tally *tally, struct cod_why *why)
{
	if (blame_failed_machine(facts, why))
		return true;
	if (tally->first_closed) {
		cod_autofree char *closed = describe_closed(tally);
		return cod_why_say(why, COD_CAUSE_NODES_OUT, "waits because %s", closed);
	}
	if (blame_booting_machine(facts, why))
		return true;

	return cod_why_say(why, COD_CAUSE_NODES_OUT, "waits because it needs %lld node%s, and partition %s has %lld",
	                   (long long)facts->job.node_count, cod_plural(facts->job.node_count), facts->job.partitions,
	                   (long long)tally->open);
}

/* NULL unless a group that the job could use has all the machines that it may have. */
static const struct cod_group_status *find_full_group(const struct cod_why_facts *facts)
{
	cod_each (group, facts->status.groups) {
		struct tally tally = count_nodes(&facts->nodes, group->name);
		if (tally.open - tally.open_spares + tally.closed >= group->max_nodes)
			return group;
	}
	return NULL;
}

static bool blame_other_jobs(const struct cod_why_facts *facts, const struct tally *tally, struct cod_why *why)
{
	const struct cod_job_facts *job = &facts->job;
	cod_autofree char *closed = tally->first_closed ? describe_closed(tally) : NULL;
	cod_autofree char *besides = closed ? cod_format("; besides, %s", closed) : cod_copy("");
	if (cod_equal(job->reason, "None"))
		return cod_why_say(why, COD_CAUSE_OTHER, "has not been looked at by Slurm's scheduler yet");
	if (cod_equal(job->reason, "Priority"))
		return cod_why_say(why, COD_CAUSE_PRIORITY, "waits behind jobs of higher priority in partition %s%s",
		                   job->partitions, besides);

	const struct cod_group_status *full = tally->open_spares == 0 ? find_full_group(facts) : NULL;
	if (full)
		return cod_why_say(why, COD_CAUSE_MAX_NODES,
		                   "waits for other jobs to end, because group %s is at its maximum of %lld node%s%s",
		                   full->name, (long long)full->max_nodes, cod_plural(full->max_nodes), besides);
	if (cod_equal(job->reason, "Resources"))
		return cod_why_say(why, COD_CAUSE_RESOURCES,
		                   "waits for other jobs to end, as partition %s has too little free for it%s",
		                   job->partitions, besides);
	if (closed)
		return cod_why_say(why, COD_CAUSE_NODES_OUT, "waits because the nodes that it needs are taken, and %s",
		                   closed);
	return cod_why_say(why, COD_CAUSE_RESOURCES,
	                   "waits because the nodes that it needs are busy, down, or kept for jobs of higher priority");
}

bool cod_why_blame_nodes(const struct cod_why_facts *facts, struct cod_why *why)
{
	if (blame_growth(facts, false, why))
		return true;

	/* With no node in sight, it is the head's own list that tells an empty partition from a hidden one. */
	struct tally tally = count_nodes(&facts->nodes, NULL);
	bool sees_nodes = facts->nodes.count > 0 || facts->status.nodes.count > 0;
	bool has_named_some = *facts->job.wanted_nodes;
	bool lacks_nodes = has_named_some ? tally.first_closed != NULL : tally.open < facts->job.node_count;
	if (sees_nodes && lacks_nodes)
		return blame_lack(facts, &tally, why);
	if (cod_after(facts->job.reason, "Partition"))
		return cod_why_say(why, COD_CAUSE_PARTITION, "waits because partition %s has no nodes that suit it",
		                   facts->job.partitions);
	return blame_other_jobs(facts, &tally, why);
}
