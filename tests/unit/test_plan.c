#include "head/plan/plan.h"
#include "tests/unit/unit.h"

#define NOW (100 * COD_HOUR)

static struct cod_member member(const char *name, enum cod_phase phase, int64_t admission)
{
	struct cod_member made = {
		.group = "g", .shape = { 1, 2, 1, 1000, 0, "" }, .phase = phase, .admission = admission
	};
	made.heard_at = made.changed_at = NOW;
	snprintf(made.name, sizeof(made.name), "%s", name);
	return made;
}

/* @nodes is what scontrol says. @expected has a word for each call, with the nodes that it is about. */
static void assert_plan(struct cod_member *members, size_t count, const char *nodes, const char *expected)
{
	static const char *const kinds[] = { "remove",  "grow",    "expire",     "reinstate", "release",
		                             "replace", "forget",  "confirm",    "memory",    "requeue",
		                             "cancel",  "unhold",  "resume",     "open",      "stand-in",
		                             "down",    "park",    "power-down", "delete",    "drain",
		                             "evict",   "undrain", "create",     "spare",     "admit" };
	_Static_assert(COD_COUNT(kinds) == COD_ACTION_ADMIT + 1, "a word for each kind");
	struct cod_group group = { .name = (char *)"g" };
	struct cod_spec spec = { .lease_s = 60, .groups = { &group, 1 } };
	struct cod_named_numbers memory = { &(struct cod_named_number){ group.name, 500 }, 1 };
	struct cod_world world = {
		.spec = &spec, .members = { members, count }, .default_memory = &memory, .now = NOW
	};
	cod_autofree char *text = cod_copy(nodes);
	cod_autofree char *calls = cod_copy("");
	cod_view_parse(text, &world.view);
	cod_cleanup(cod_plan_free) struct cod_plan plan;
	cod_plan_make(&world, &plan);
	for (size_t i = 0; i < plan.count; i++) {
		if (i > 0 && cod_actions_combine(&plan.items[i - 1], &plan.items[i]))
			cod_append(&calls, ",%s", plan.items[i].name);
		else
			cod_append(&calls, "%s%s:%s", i ? " " : "", kinds[plan.items[i].kind], plan.items[i].name);
	}
	cod_view_free(&world.view);
	assert_string_equal(calls, expected);
}

#define SLURM_NODE(memory, state) "NodeName=g-1 CoresPerSocket=2 RealMemory=" #memory " Sockets=1 State=" state "\n"
#define FITTING(state) SLURM_NODE(1000, state " ThreadsPerCore=1")
#define UNFITTING(state) SLURM_NODE(900, state " ThreadsPerCore=1")
#define BECAUSE(reason) " Reason=" reason " [root@2026-01-01T00:00:00]"

TEST(prepared_machines_of_one_shape_are_created_in_one_call)
{
	struct cod_member members[] = { member("g-10", COD_PHASE_PREPARED, 0), member("g-2", COD_PHASE_PREPARED, 0),
		                        member("g-3", COD_PHASE_PREPARED, 0), member("g-4", COD_PHASE_PREPARING, 0),
		                        member("g-5", COD_PHASE_FAILED, 0) };
	members[2].shape.memory_mib = 2000;
	assert_plan(members, COD_COUNT(members), "No nodes in the system\n", "create:g-2,g-10 create:g-3");
}

TEST(a_slurm_node_that_exists_is_never_created)
{
	struct cod_member one = member("g-1", COD_PHASE_PREPARED, 0);
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+POWERED_DOWN"), "admit:g-1");
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+POWERING_DOWN"), "");
	one.admission = 1;
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+POWERED_DOWN"), "admit:g-1");
	one.expected = true;
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+POWERED_DOWN"), "");
	one.changed_at -= COD_READMISSION_MS + 1;
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+POWERED_DOWN"), "admit:g-1");
	assert_plan(&one, 1, FITTING("IDLE+CLOUD"), "confirm:g-1");
}

TEST(a_slurm_node_is_reshaped_only_when_no_job_holds_it)
{
	struct cod_member one = member("g-1", COD_PHASE_PREPARED, 0);
	assert_plan(&one, 1, UNFITTING("IDLE+CLOUD"), "delete:g-1");
	assert_plan(&one, 1, UNFITTING("MIXED+CLOUD"), "admit:g-1");
	assert_plan(&one, 1, UNFITTING("IDLE+CLOUD+DRAIN" BECAUSE("bad fan")), "admit:g-1");
	one.admission = 1;
	one.expected = true;
	assert_plan(&one, 1, UNFITTING("ALLOCATED+CLOUD+POWERING_UP"), "");
	one.expected = false;
	assert_plan(&one, 1, UNFITTING("MIXED+CLOUD"), "drain:g-1");
	assert_plan(&one, 1, UNFITTING("IDLE+COMPLETING+CLOUD+DRAIN" BECAUSE("cod: x")), "");
	assert_plan(&one, 1, UNFITTING("IDLE+CLOUD+DRAIN" BECAUSE("cod: x")), "delete:g-1");
	assert_plan(&one, 1, UNFITTING("IDLE+CLOUD+DRAIN" BECAUSE("bad fan")), "");
}

TEST(a_name_is_freed_only_after_its_slurm_node_has_gone)
{
	struct cod_member one = member("g-1", COD_PHASE_RUNNING, 1);
	one.heard_at -= COD_MINUTE + 1;
	assert_plan(&one, 1, FITTING("MIXED+CLOUD"), "expire:g-1");
	one.state = COD_MEMBER_GONE;
	assert_plan(&one, 1, FITTING("MIXED+CLOUD"), "down:g-1");
	assert_plan(&one, 1, FITTING("DOWN+CLOUD"), "delete:g-1");
	assert_plan(&one, 1, "", "forget:g-1");
	assert_plan(&one, 0, FITTING("IDLE+CLOUD"), "delete:g-1");
}

TEST(cod_lifts_its_own_drains_and_no_others)
{
	struct cod_member one = member("g-1", COD_PHASE_RUNNING, 1);
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+DRAIN" BECAUSE("cod: being removed")), "undrain:g-1");
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+DRAIN" BECAUSE("was State=DOWN")), "");
	one.state = COD_MEMBER_RETIRING;
	assert_plan(&one, 1, FITTING("IDLE+CLOUD"), "drain:g-1");
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+DRAIN" BECAUSE("bad fan")), "");
	one.changed_at -= COD_RETIREMENT_MS + 1;
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+DRAIN" BECAUSE("cod: being removed")), "reinstate:g-1");
}

TEST(a_retiring_node_is_drained_before_its_jobs_are_evicted)
{
	struct cod_member one = member("g-1", COD_PHASE_RUNNING, 1);
	one.state = COD_MEMBER_RETIRING;
	assert_plan(&one, 1, FITTING("MIXED+CLOUD+DRAIN" BECAUSE("cod: being removed")), "");
	one.evicting = true;
	assert_plan(&one, 1, FITTING("MIXED+CLOUD"), "drain:g-1");
	assert_plan(&one, 1, FITTING("MIXED+CLOUD+DRAIN" BECAUSE("cod: being removed")), "evict:g-1");
	assert_plan(&one, 1, FITTING("IDLE+COMPLETING+CLOUD+DRAIN" BECAUSE("cod: being removed")), "");
}

TEST(default_memory_follows_the_leanest_machine)
{
	struct cod_member members[] = { member("g-1", COD_PHASE_PREPARING, 0), member("g-2", COD_PHASE_PREPARING, 0) };
	members[1].shape.cores = 8;
	assert_plan(members, 2, "", "memory:g");
}

TEST(a_rebooting_machine_keeps_its_name_beyond_its_lease)
{
	struct cod_member one = member("g-1", COD_PHASE_REBOOTING, 1);
	assert_plan(&one, 1, FITTING("MIXED+CLOUD"), "down:g-1");
	one.heard_at -= COD_REBOOT_MS;
	assert_plan(&one, 1, FITTING("DOWN+CLOUD"), "");
	one.heard_at--;
	assert_plan(&one, 1, FITTING("DOWN+CLOUD"), "expire:g-1");
}

TEST(the_jobs_of_a_machine_that_has_booted_again_are_requeued_before_it_is_admitted)
{
	struct cod_member one = member("g-1", COD_PHASE_PREPARED, 0);
	one.lost_jobs = true;
	assert_plan(&one, 1, FITTING("MIXED+CLOUD"), "down:g-1");
	assert_plan(&one, 1, FITTING("MIXED+CLOUD+DRAIN" BECAUSE("bad fan")), "evict:g-1");
	assert_plan(&one, 1, FITTING("DOWN+CLOUD"), "admit:g-1");
}

TEST(a_reserved_slurm_node_is_parked_until_it_can_be_deleted)
{
	struct cod_member one = member("g-1", COD_PHASE_RUNNING, 1);
	one.state = COD_MEMBER_GONE;
	assert_plan(&one, 1, FITTING("IDLE+CLOUD+RESERVED"), "park:g-1");

	/* Its name is then free for a new machine, which takes the Slurm node over. */
	const char *parked =
		FITTING("DOWN+CLOUD+RESERVED" BECAUSE("cod: no machine has it, but a job or a reservation names it"));
	assert_plan(&one, 1, parked, "forget:g-1");
	assert_plan(NULL, 0, parked, "");
	assert_plan(NULL, 0, FITTING("DOWN+CLOUD"), "delete:g-1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prepared_machines_of_one_shape_are_created_in_one_call),
		cmocka_unit_test(a_slurm_node_that_exists_is_never_created),
		cmocka_unit_test(a_slurm_node_is_reshaped_only_when_no_job_holds_it),
		cmocka_unit_test(a_name_is_freed_only_after_its_slurm_node_has_gone),
		cmocka_unit_test(cod_lifts_its_own_drains_and_no_others),
		cmocka_unit_test(a_retiring_node_is_drained_before_its_jobs_are_evicted),
		cmocka_unit_test(default_memory_follows_the_leanest_machine),
		cmocka_unit_test(a_rebooting_machine_keeps_its_name_beyond_its_lease),
		cmocka_unit_test(the_jobs_of_a_machine_that_has_booted_again_are_requeued_before_it_is_admitted),
		cmocka_unit_test(a_reserved_slurm_node_is_parked_until_it_can_be_deleted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
