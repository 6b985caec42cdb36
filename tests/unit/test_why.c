#include "head/slurm/locked_jobs.h"
#include "head/why/explain.h"
#include "tests/unit/unit.h"

#define NOW 1000000

/* Job 7 of sam, in account class, which waits in partition gpu for @reason. */
static struct cod_why_facts waiting(const char *reason)
{
	struct cod_job_facts job = {
		.id = "7",
		.state = "PENDING",
		.reason = (char *)reason,
		.user = "sam",
		.account = "class",
		.qos = "normal",
		.partitions = "gpu",
		.dependency = "afterok:6(failed)",
		.time_limit = "8:00:00",
		.exit_code = "3:0",
		.nodes = "",
		.wanted_nodes = "",
		.tres = "cpu=4,mem=1G,node=1,gres/gpu=1",
		.admin_comment = "",
		.node_count = 1,
		.eligible_at_s = NOW + 7200,
		.records = 1,
	};
	struct cod_why_facts facts = { .now_s = NOW };
	cod_schema_copy(&cod_job_facts_schema, &job, &facts.job);
	facts.job.node_count = job.node_count;
	facts.job.eligible_at_s = job.eligible_at_s;
	return facts;
}

#define WAITING(name, reason) cod_cleanup(cod_why_facts_clear) struct cod_why_facts name = waiting(reason)

static void assert_why(const struct cod_why_facts *facts, enum cod_job_cause cause, const char *words)
{
	cod_auto(cod_why, why);
	cod_why_explain(facts, &why);
	if (why.cause != cause || !strstr(why.text, words))
		fail_msg("cause %d: %s", why.cause, why.text);
}

static void assert_reason(const char *reason, enum cod_job_cause cause, const char *words)
{
	WAITING(facts, reason);
	assert_why(&facts, cause, words);
}

/* A node with a @reason is closed. */
static void add_node(struct cod_why_facts *facts, const char *name, bool is_spare, const char *reason)
{
	*cod_list_add(&facts->nodes) =
		(struct cod_node_facts){ cod_copy(name), cod_copy("gpu"), cod_copy(reason), *reason, is_spare };
}

static struct cod_group_status *add_group(struct cod_why_facts *facts, int64_t max_nodes)
{
	struct cod_group_status *group = cod_list_add(&facts->status.groups);
	*group = (struct cod_group_status){ .name = cod_copy("gpu"), .max_nodes = max_nodes };
	return group;
}

static void add_spent_budget(struct cod_why_facts *facts, const char *account, enum cod_budget_unit unit)
{
	struct cod_budget_use *use = cod_list_add(&facts->status.budgets);
	*use = (struct cod_budget_use){ .budget = { 10, unit, true }, .used = 12 };
	cod_set_text(&use->account, account);
}

TEST(a_reason_alone_gives_a_sentence)
{
	assert_reason("JobHeldUser", COD_CAUSE_HELD, "Job 7 is held; 'scontrol release 7' lets it start.");
	assert_reason("JobHeldAdmin", COD_CAUSE_HELD, "only an admin");
	assert_reason("launch failed requeued held", COD_CAUSE_HELD, "launch failed");
	assert_reason("DependencyNeverSatisfied", COD_CAUSE_DEPENDENCY, "afterok:6(failed)");
	assert_reason("BeginTime", COD_CAUSE_BEGIN_TIME, "in 2h.");
	assert_reason("JobArrayTaskLimit", COD_CAUSE_CAP, "the % in its --array");
	assert_reason("Priority", COD_CAUSE_PRIORITY, "higher priority in partition gpu");
	assert_reason("Resources", COD_CAUSE_RESOURCES, "other jobs to end");
	assert_reason("AssocGrpCpuLimit", COD_CAUSE_CAP, "user sam or account class");
	assert_reason("QOSMaxJobsPerUserLimit", COD_CAUSE_CAP, "QOS normal");
	assert_reason("Something\033New", COD_CAUSE_OTHER, "Slurm's reason is: Something");

	WAITING(facts, "JobHeldAdmin");
	cod_set_text(&facts.job.admin_comment, "note " COD_LOCKED_JOB_MARK);
	assert_why(&facts, COD_CAUSE_LOCKED, "user sam is locked");
	cod_set_text(&facts.job.state, "FAILED");
	assert_why(&facts, COD_CAUSE_ENDED, "Job 7 has failed, with the exit code 3:0.");
}

TEST(the_cap_that_is_in_the_way_is_named)
{
	WAITING(facts, "AssocGrpCpuLimit");
	cod_pairs_set(&facts.limits.of_user, "GrpTRES", "cpu=16(2),mem=N(0),gres/gpu=0(0)");
	cod_pairs_set(&facts.limits.of_account, "GrpTRES", "cpu=32(30),mem=N(0),gres/gpu=N(0)");
	assert_why(&facts, COD_CAUSE_CAP, "account class may use 32 CPUs at once, has 30 in use, and it needs 4");
	cod_pairs_set(&facts.limits.of_user, "GrpTRES", "cpu=5(2),gres/gpu=0(0)");
	assert_why(&facts, COD_CAUSE_CAP, "user sam may use 5 CPUs at once, has 2 in use");

	cod_set_text(&facts.job.reason, "AssocGrpGRES");
	assert_why(&facts, COD_CAUSE_CAP, "cannot start, because user sam may use 0 GPUs at once and it asks for 1");
	cod_set_text(&facts.job.reason, "AssocGrpJobsLimit");
	cod_pairs_set(&facts.limits.of_account, "GrpJobs", "3(3)");
	assert_why(&facts, COD_CAUSE_CAP, "account class has reached the cap of 3 jobs");
	cod_set_text(&facts.job.reason, "AssocMaxWallDurationPerJobLimit");
	cod_pairs_set(&facts.limits.of_user, "MaxWallPJ", "120");
	assert_why(&facts, COD_CAUSE_CAP, "asks for 8:00:00 and account class allows a job 2h");
}

TEST(only_the_budget_that_holds_the_job_is_blamed)
{
	WAITING(facts, "AssocGrpCPURunMinutesLimit");
	add_spent_budget(&facts, "lab", COD_CPU_HOURS);
	add_spent_budget(&facts, "class", COD_GPU_HOURS);
	add_spent_budget(&facts, NULL, COD_DOLLARS);
	assert_why(&facts, COD_CAUSE_CAP, "AssocGrpCPURunMinutesLimit");
	cod_set_text(&facts.job.reason, "AssocGrpGRESRunMinutes");
	assert_why(&facts, COD_CAUSE_BUDGET,
	           "account class has used 12 GPU-hours of its budget of 10 GPU-hours for this month");

	cod_set_text(&facts.job.reason, "Resources");
	add_node(&facts, "gpu-1", false, "");
	assert_why(&facts, COD_CAUSE_RESOURCES, "other jobs");
	add_group(&facts, 2);
	add_node(&facts, "gpu-2", true, "cod: closed");
	assert_why(&facts, COD_CAUSE_BUDGET, "the cluster has used $12.00");
}

TEST(a_partitions_limits_are_named)
{
	WAITING(facts, "PartitionTimeLimit");
	char shown[] = "PartitionName=gpu AllowAccounts=lab,classy MaxTime=01:00:00 MaxNodes=2";
	cod_partitions_parse(shown, &facts.partitions);
	assert_why(&facts, COD_CAUSE_PARTITION, "asks for 8:00:00 and partition gpu allows 01:00:00");
	cod_set_text(&facts.job.reason, "PartitionNodeLimit");
	facts.job.node_count = 3;
	assert_why(&facts, COD_CAUSE_PARTITION, "asks for 3 nodes and partition gpu allows a job 2");
	cod_set_text(&facts.job.reason, "None");
	assert_why(&facts, COD_CAUSE_PARTITION, "account class may not use partition gpu");
}

TEST(what_keeps_a_group_from_growing_is_named)
{
	WAITING(facts, "None");
	struct cod_group_status *group = add_group(&facts, 1);
	add_node(&facts, "gpu-1", false, "");
	cod_set_text(&facts.job.state, "CONFIGURING");
	cod_set_text(&facts.job.nodes, "gpu-1");
	assert_why(&facts, COD_CAUSE_BOOTING, "waits for gpu-1 to boot");
	group->setback = COD_SETBACK_QUOTA;
	assert_why(&facts, COD_CAUSE_QUOTA, "the cloud's quota");

	cod_set_text(&facts.job.state, "PENDING");
	cod_set_text(&facts.job.reason, "Resources");
	assert_why(&facts, COD_CAUSE_MAX_NODES, "group gpu is at its maximum of 1 node.");

	add_node(&facts, "gpu-2", true, "cod: closed");
	group->setback = COD_SETBACK_CAPACITY;
	assert_why(&facts, COD_CAUSE_CAPACITY, "no capacity");
	group->setback = COD_SETBACK_HOOK;
	assert_why(&facts, COD_CAUSE_HOOK, "the hook of group gpu");

	cod_set_text(&facts.job.reason, "BeginTime");
	facts.job.node_count = 2;
	assert_why(&facts, COD_CAUSE_BEGIN_TIME, "in 2h");
	facts.job.eligible_at_s = NOW + 120;
	assert_why(&facts, COD_CAUSE_HOOK, "the hook of group gpu");
}

TEST(nodes_that_are_out_of_service_are_named)
{
	WAITING(facts, "ReqNodeNotAvail, UnavailableNodes:gpu-[1-2]");
	add_node(&facts, "gpu-1", false, "cod: unhealthy: a GPU is missing");
	assert_why(&facts, COD_CAUSE_NODES_OUT, "gpu-1 is out of service (unhealthy: a GPU is missing).");
	add_node(&facts, "gpu-2", false, "cod: in use by its owner: someone is at it");
	assert_why(&facts, COD_CAUSE_NODES_OUT, "2 nodes are out of service");

	*cod_list_add(&facts.status.nodes) = (struct cod_node_status){
		.name = cod_copy("gpu-3"), .group = cod_copy("gpu"), .state = COD_NODE_FAILED, .hook_has_failed = true
	};
	assert_why(&facts, COD_CAUSE_HOOK, "has failed on gpu-3");

	add_node(&facts, "gpu-4", false, "");
	cod_set_text(&facts.job.reason, "Resources");
	assert_why(&facts, COD_CAUSE_RESOURCES, "; besides, 2 nodes are out of service");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reason_alone_gives_a_sentence),
		cmocka_unit_test(the_cap_that_is_in_the_way_is_named),
		cmocka_unit_test(only_the_budget_that_holds_the_job_is_blamed),
		cmocka_unit_test(a_partitions_limits_are_named),
		cmocka_unit_test(what_keeps_a_group_from_growing_is_named),
		cmocka_unit_test(nodes_that_are_out_of_service_are_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
