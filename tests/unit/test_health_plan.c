/* What the planner does about sick nodes, and the caps on that. */
#include "head/plan/plan.h"
#include "tests/unit/unit.h"

#define NOW (100 * COD_HOUR)
#define NODES_MAX 40
#define SICK COD_REASON_MARK COD_SICK_MARK "broken"

/* The group g has the nodes, and h has none but can make the cluster one that autoscales. */
static struct scene {
	struct cod_group groups[2];
	struct cod_growth growth[2];
	struct cod_spec spec;
	struct cod_member members[NODES_MAX];
	struct cod_slurm_node nodes[NODES_MAX];
	struct cod_listed machines[NODES_MAX];
	struct cod_world world;
} scene;

static struct cod_named_numbers no_memory;

static void set_scene(size_t count, bool autoscales)
{
	scene = (struct scene){ .groups = { { .name = (char *)"g" }, { .name = (char *)"h" } } };
	scene.groups[0].min_nodes = scene.groups[0].max_nodes = autoscales ? (int64_t)count : 0;
	scene.groups[0].idle_timeout_s = 300;
	scene.spec = (struct cod_spec){ .lease_s = 60, .groups = { scene.groups, 2 } };
	scene.world = (struct cod_world){ .spec = &scene.spec,
		                          .members = { scene.members, count },
		                          .view = { scene.nodes, count },
		                          .listing = { scene.machines, count, NOW, NOW },
		                          .growth = scene.growth,
		                          .default_memory = &no_memory,
		                          .boot_timeout_ms = COD_HOUR,
		                          .now = NOW };

	for (size_t i = 0; i < count; i++) {
		struct cod_member *member = &scene.members[i];
		*member = (struct cod_member){ .group = "g",
			                       .shape = { 1, 2, 1, 1000, 0, "" },
			                       .phase = COD_PHASE_RUNNING,
			                       .admission = 1,
			                       .health.verdict = COD_HEALTH_GOOD,
			                       .heard_at = NOW };
		snprintf(member->name, sizeof(member->name), "%02zu", i);
		strcpy(member->instance, member->name);
		scene.nodes[i] = (struct cod_slurm_node){ .shape = member->shape, .flags = COD_SLURM_NODE_CLOUD };
		strcpy(scene.nodes[i].name, member->name);
		scene.machines[i] = (struct cod_listed){ .group = "g", .running = true, .useful_at = NOW };
		strcpy(scene.machines[i].instance, member->name);
	}
}

/* It has been so for long. */
static void sicken(size_t index, enum cod_health_verdict verdict)
{
	cod_health_fail(&scene.members[index].health, verdict, "broken");
}

static void drain(size_t index, const char *reason)
{
	scene.nodes[index].flags |= COD_SLURM_NODE_DRAIN;
	snprintf(scene.nodes[index].reason, sizeof(scene.nodes[index].reason), "%s", reason);
}

static void assert_plan(const char *expected)
{
	static const char *const words[COD_ACTION_ADMIT + 1] = { [COD_ACTION_RELEASE] = "release",
		                                                 [COD_ACTION_REPLACE] = "replace",
		                                                 [COD_ACTION_DRAIN] = "drain",
		                                                 [COD_ACTION_UNDRAIN] = "undrain" };
	cod_cleanup(cod_plan_free) struct cod_plan plan;
	cod_plan_make(&scene.world, &plan);
	cod_autofree char *text = cod_copy("");
	cod_each (action, plan)
		if (words[action->kind])
			cod_append(&text, "%s%s:%s", *text ? " " : "", words[action->kind], action->name);
	assert_string_equal(text, expected);
}

static void assert_remedy(enum cod_remedy expected)
{
	cod_cleanup(cod_plan_free) struct cod_plan plan;
	cod_plan_make(&scene.world, &plan);
	assert_true(plan.sick.count > 0);
	assert_int_equal(plan.sick.items[0].remedy, expected);
}

TEST(a_sick_node_is_drained_until_it_is_known_to_be_healthy)
{
	set_scene(2, false);
	sicken(1, COD_HEALTH_SCRIPT);
	assert_plan("drain:01");
	drain(1, SICK);
	assert_plan("");
	assert_remedy(COD_REMEDY_COMMAND);

	cod_health_fail(&scene.members[1].health, COD_HEALTH_SCRIPT, "[broken]=17");
	assert_plan("");
	cod_health_fail(&scene.members[1].health, COD_HEALTH_SCRIPT, "something else");
	assert_plan("drain:01");

	scene.members[1].health = (struct cod_health){ .verdict = COD_HEALTH_UNKNOWN };
	assert_plan("");
	scene.members[1].health.verdict = COD_HEALTH_GOOD;
	assert_plan("undrain:01");
}

TEST(an_admins_drain_is_neither_lifted_nor_reworded_and_its_node_is_not_replaced)
{
	set_scene(2, true);
	drain(1, "bad fan");
	assert_plan("");
	sicken(1, COD_HEALTH_GPU);
	assert_plan("");
	scene.members[1].health.owner = COD_OWNER_PRESENT;
	assert_plan("");
}

TEST(a_check_that_fails_everywhere_drains_half_and_replaces_none)
{
	set_scene(5, true);
	for (size_t i = 0; i < 5; i++)
		sicken(i, COD_HEALTH_SCRIPT);
	assert_plan("drain:00 drain:01 drain:02");

	drain(3, SICK);
	drain(4, SICK);
	assert_plan("drain:00");
	drain(0, SICK);
	assert_plan("");
	assert_remedy(COD_REMEDY_ELSEWHERE);

	/* Another check has a cap of its own. */
	sicken(1, COD_HEALTH_GPU);
	assert_plan("drain:01");
}

TEST(the_cap_holds_when_the_group_shrinks_or_the_head_restarts)
{
	set_scene(2, false);
	for (size_t i = 0; i < 2; i++) {
		sicken(i, COD_HEALTH_DISK);
		drain(i, SICK);
	}
	assert_plan("undrain:01");

	scene.nodes[1].flags = COD_SLURM_NODE_CLOUD;
	scene.members[0].health = (struct cod_health){ .verdict = COD_HEALTH_UNKNOWN };
	assert_plan("");
}

TEST(one_check_does_not_empty_a_cluster_of_one_node_groups)
{
	set_scene(2, false);
	strcpy(scene.members[1].group, "h");
	sicken(0, COD_HEALTH_SCRIPT);
	sicken(1, COD_HEALTH_SCRIPT);
	assert_plan("drain:00");
}

TEST(a_node_is_replaced_only_once_it_has_been_sick_and_idle_for_a_while)
{
	set_scene(1, true);
	sicken(0, COD_HEALTH_DISK);
	assert_plan("drain:00");
	drain(0, SICK);
	assert_plan("replace:00");

	scene.nodes[0].flags |= COD_SLURM_NODE_BUSY;
	assert_plan("");
	scene.nodes[0].flags &= ~COD_SLURM_NODE_BUSY;
	scene.nodes[0].busy_at = NOW - COD_MINUTE;
	assert_plan("");
	scene.nodes[0].busy_at = 0;
	scene.members[0].sick_at = NOW - COD_MINUTE;
	assert_plan("");
	scene.members[0].sick_at = 0;
	scene.world.paused = true;
	assert_plan("");
}

TEST(only_so_many_machines_are_replaced_in_a_row)
{
	set_scene(10, true);
	for (size_t i = 0; i < 5; i++) {
		sicken(i, COD_HEALTH_GPU);
		drain(i, SICK);
	}
	assert_plan("replace:00 replace:01 replace:02");
	scene.growth[0].replacements = 2;
	assert_plan("replace:00");
	scene.growth[0].replacements = 3;
	assert_plan("");
	assert_remedy(COD_REMEDY_USED_UP);

	/* They do not stay on the bill for that. */
	scene.groups[0].min_nodes = 8;
	assert_plan("release:03 release:04");

	set_scene(40, true);
	sicken(0, COD_HEALTH_GPU);
	drain(0, SICK);
	scene.growth[0].replacements = 3;
	assert_plan("replace:00");
}

TEST(a_fault_that_a_new_machine_would_share_replaces_nothing)
{
	set_scene(1, true);
	drain(0, SICK);
	sicken(0, COD_HEALTH_MOUNT);
	assert_plan("");
	sicken(0, COD_HEALTH_HOST_DISK);
	assert_plan("");

	set_scene(2, true);
	drain(0, SICK);
	sicken(0, COD_HEALTH_MOUNT);
	assert_plan("replace:00");
}

TEST(a_fixed_groups_node_is_replaced_where_the_head_has_the_rights)
{
	set_scene(2, false);
	sicken(0, COD_HEALTH_SCRIPT);
	drain(0, SICK);
	assert_plan("");
	scene.groups[1].max_nodes = 1;
	assert_plan("replace:00");
	scene.members[0].existing = true;
	assert_plan("");
	assert_remedy(COD_REMEDY_BY_HAND);
}

TEST(machines_yield_to_their_owners_beyond_the_cap_and_are_not_sick)
{
	set_scene(3, true);
	for (size_t i = 0; i < 3; i++)
		scene.members[i].health.owner = COD_OWNER_PRESENT;
	assert_plan("drain:00 drain:01 drain:02");

	for (size_t i = 0; i < 3; i++)
		drain(i, COD_REASON_MARK COD_YIELD_MARK "someone is at it");
	scene.groups[0].min_nodes = 0;
	assert_plan("");
	scene.members[0].health.owner = COD_OWNER_AWAY;
	scene.members[0].changed_at = NOW;
	assert_plan("undrain:00");

	cod_cleanup(cod_plan_free) struct cod_plan plan;
	cod_plan_make(&scene.world, &plan);
	assert_int_equal(plan.sick.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sick_node_is_drained_until_it_is_known_to_be_healthy),
		cmocka_unit_test(an_admins_drain_is_neither_lifted_nor_reworded_and_its_node_is_not_replaced),
		cmocka_unit_test(a_check_that_fails_everywhere_drains_half_and_replaces_none),
		cmocka_unit_test(the_cap_holds_when_the_group_shrinks_or_the_head_restarts),
		cmocka_unit_test(one_check_does_not_empty_a_cluster_of_one_node_groups),
		cmocka_unit_test(a_node_is_replaced_only_once_it_has_been_sick_and_idle_for_a_while),
		cmocka_unit_test(only_so_many_machines_are_replaced_in_a_row),
		cmocka_unit_test(a_fault_that_a_new_machine_would_share_replaces_nothing),
		cmocka_unit_test(a_fixed_groups_node_is_replaced_where_the_head_has_the_rights),
		cmocka_unit_test(machines_yield_to_their_owners_beyond_the_cap_and_are_not_sick),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
