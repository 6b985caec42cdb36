/* Which machines `cod scale` and `cod update` take away, and what an update stores between its rounds. */
#include "cluster/pending_update.h"
#include "common/clock.h"
#include "head/plan/removal.h"
#include "tests/unit/unit.h"

#define RUNS_A_JOB (COD_SLURM_NODE_BUSY | COD_SLURM_NODE_ALLOCATED)
#define COMPLETES_A_JOB COD_SLURM_NODE_BUSY
#define NOW (100 * COD_HOUR)

static struct cod_group groups[] = {
	{ .name = (char *)"g", .nodes = 2 },
	{ .name = (char *)"auto", .max_nodes = 4 },
	{ .name = (char *)"own", .is_external = true },
};
static const struct cod_spec spec = { .groups = { groups, COD_COUNT(groups) } };

static struct cod_world world;
static struct cod_resize_request request;

static int reset(__attribute__((unused)) void **state)
{
	cod_world_free(&world);
	world = (struct cod_world){ .spec = &spec, .now = NOW, .heartbeat_ms = 2 * COD_SECOND };
	cod_resize_request_clear(&request);
	return 0;
}

/* A machine's instance id is its node's name, to keep the expectations short. */
static struct cod_machine *list(const char *name)
{
	cod_autofree char *instance = cod_copy(name);
	cod_autofree char *group = cod_format("%.*s", (int)strcspn(name, "-"), name);
	struct cod_machine machine = { .instance = instance, .group = group, .address = (char *)"", .running = true };
	return cod_machines_add(&request.machines, &machine);
}

static struct cod_member *join(const char *name, unsigned slurm_flags)
{
	struct cod_slurm_node *node = cod_list_add(&world.view);
	snprintf(node->name, sizeof(node->name), "%s", name);
	node->flags = slurm_flags;
	cod_view_sort(&world.view);

	struct cod_member *member = cod_list_add(&world.members);
	*member = (struct cod_member){ .phase = COD_PHASE_RUNNING, .heard_at = NOW, .changed_at = NOW };
	snprintf(member->name, sizeof(member->name), "%s", name);
	snprintf(member->instance, sizeof(member->instance), "%s", name);
	snprintf(member->group, sizeof(member->group), "%s", list(name)->group);
	return member;
}

static void assert_list(const struct cod_strings *strings, const char *expected)
{
	cod_autofree char *text = cod_strings_join(cod_strings_argv(strings), " ");
	assert_string_equal(text, expected);
}

static void assert_choice(int64_t size, const char *expected, int64_t refused_busy)
{
	cod_autostrings struct cod_strings leaving = { 0 };
	cod_named_numbers_set(&request.shrink_to, "g", size);
	assert_int_equal(cod_removal_choose(&world, &request, &leaving), refused_busy);
	assert_list(&leaving, expected);
}

TEST(broken_nodes_go_before_idle_ones_and_those_before_busy_ones)
{
	join("g-1", 0)->phase = COD_PHASE_FAILED;
	join("g-2", 0)->heard_at -= COD_MINUTE;
	join("g-3", COD_SLURM_NODE_POWERED_DOWN);
	join("g-4", COD_SLURM_NODE_DRAIN);
	join("g-9", 0);
	join("g-10", 0);
	join("g-11", RUNS_A_JOB | COD_SLURM_NODE_DRAIN);
	join("g-12", RUNS_A_JOB);
	join("auto-1", 0);
	list("g-unjoined");

	request.busy_policy = COD_BUSY_ALLOW;
	assert_choice(0, "g-1 g-2 g-unjoined g-3 g-4 g-10 g-9 g-11 g-12", 0);
	assert_choice(7, "g-1 g-2", 0);
	assert_choice(20, "", 0);
}

TEST(a_shrink_that_needs_a_busy_node_is_refused_whole)
{
	join("g-1", 0);
	join("g-2", RUNS_A_JOB);
	join("g-3", RUNS_A_JOB);

	assert_choice(2, "g-1", 0);
	assert_choice(1, "", 2);
	request.busy_policy = COD_BUSY_WAIT;
	assert_choice(1, "g-1 g-3", 0);
}

TEST(a_job_that_has_ended_is_waited_for_and_refuses_nothing)
{
	join("g-1", COMPLETES_A_JOB);
	join("g-2", RUNS_A_JOB);
	join("g-3", COMPLETES_A_JOB)->heard_at -= COD_MINUTE;
	assert_choice(1, "g-3 g-1", 0);
	assert_choice(0, "", 1);

	cod_strings_add(&request.leaving, "g-3");
	assert_false(cod_removal_awaits_ended_jobs(&world, &request));
	cod_strings_add(&request.leaving, "g-1");
	assert_true(cod_removal_awaits_ended_jobs(&world, &request));
	cod_strings_add(&request.leaving, "g-2");
	assert_false(cod_removal_awaits_ended_jobs(&world, &request));
}

TEST(machines_that_are_leaving_do_not_count_towards_the_size)
{
	join("g-1", RUNS_A_JOB);
	join("g-2", 0);
	join("g-3", 0);

	cod_strings_add(&request.leaving, "g-1");
	assert_choice(2, "g-1", 0);
	assert_choice(1, "g-1 g-3", 0);
}

TEST(an_update_that_was_killed_keeps_to_the_earlier_choice)
{
	join("g-1", RUNS_A_JOB)->state = COD_MEMBER_OUTDATED;
	join("g-2", 0);
	join("auto-1", 0)->state = COD_MEMBER_OUTDATED;

	request.busy_policy = COD_BUSY_WAIT;
	cod_strings_add(&request.leaving, "g-removed");
	assert_choice(1, "g-1", 0);
}

TEST(only_drained_and_empty_machines_are_listed_for_removal)
{
	join("g-1", COD_SLURM_NODE_DRAIN);
	join("g-2", COD_SLURM_NODE_DRAIN | RUNS_A_JOB);
	join("auto-1", COD_SLURM_NODE_DRAIN);
	request.busy_policy = COD_BUSY_WAIT;
	request.is_refilled = true;
	cod_strings_add(&request.leaving, "g-1", "g-2", "g-unjoined", "auto-1");
	cod_named_numbers_set(&request.refill_to, "g", 2);

	cod_auto(cod_resize_reply, early);
	cod_removal_list_actions(&world, &request, false, &early);
	assert_list(&early.remove, "");
	assert_list(&early.draining, "g-1 g-2 g-unjoined");
	assert_int_equal(early.grow.count, 0);

	cod_auto(cod_resize_reply, reply);
	cod_removal_list_actions(&world, &request, true, &reply);
	assert_list(&reply.remove, "g-1 g-unjoined");
	assert_list(&reply.draining, "g-2");
	assert_list(&reply.busy_names, "g-2");
	assert_int_equal(cod_named_numbers_find(&reply.grow, "g")->value, 2);
}

TEST(a_member_is_marked_once_and_again_if_it_rejoins)
{
	struct cod_member *member = join("g-1", 0);
	assert_true(cod_removal_must_mark(&request, member, NOW));

	member->state = COD_MEMBER_RETIRING;
	assert_false(cod_removal_must_mark(&request, member, NOW));
	assert_true(cod_removal_must_mark(&request, member, NOW + 1));

	member->state = COD_MEMBER_OUTDATED;
	assert_false(cod_removal_must_mark(&request, member, NOW + 1));
	member->state = COD_MEMBER_INTERRUPTED;
	assert_false(cod_removal_must_mark(&request, member, NOW + 1));
}

TEST(an_update_of_the_first_release_is_finished)
{
	static const char stored[] = "{\"leaving\": [], \"resized\": [\"g\", \"auto\"], \"replaced\": [\"g\"],"
				     " \"outdated\": [\"g-1\"], \"grown\": true}";
	cod_auto(cod_pending_update, pending);
	assert_true(cod_schema_parse(&cod_pending_update_schema, stored, strlen(stored), &pending, &err));

	list("g-1");
	list("g-2");
	list("auto-1");
	cod_pending_update_outdate(&pending, &request.machines);
	assert_list(&pending.replaced, "");

	cod_auto(cod_resize_request, asked);
	cod_pending_update_request(&pending, &spec, &asked);
	assert_int_equal(asked.busy_policy, COD_BUSY_WAIT);
	assert_list(&asked.leaving, "g-1 g-2");
	assert_true(asked.is_refilled);
	assert_true(asked.shrink_to.count == 1 && asked.refill_to.count == 1);
	assert_int_equal(cod_named_numbers_find(&asked.shrink_to, "g")->value, 2);
}

TEST(an_update_that_is_killed_after_a_removal_still_has_to_grow)
{
	cod_auto(cod_pending_update, pending);
	pending.has_grown = true;
	cod_strings_add(&pending.resized, "g");

	cod_auto(cod_resize_reply, reply);
	cod_strings_add(&reply.remove, "g-1");
	cod_strings_add(&reply.draining, "g-2");
	cod_pending_update_note_choice(&pending, &reply);
	assert_list(&pending.outdated, "g-1 g-2");
	assert_list(&pending.resized, "");
	assert_false(pending.has_grown);

	cod_pending_update_note_done(&pending, &reply);
	assert_list(&pending.outdated, "g-2");
	assert_true(pending.has_grown);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(broken_nodes_go_before_idle_ones_and_those_before_busy_ones, reset),
		cmocka_unit_test_setup(a_shrink_that_needs_a_busy_node_is_refused_whole, reset),
		cmocka_unit_test_setup(a_job_that_has_ended_is_waited_for_and_refuses_nothing, reset),
		cmocka_unit_test_setup(machines_that_are_leaving_do_not_count_towards_the_size, reset),
		cmocka_unit_test_setup(an_update_that_was_killed_keeps_to_the_earlier_choice, reset),
		cmocka_unit_test_setup(only_drained_and_empty_machines_are_listed_for_removal, reset),
		cmocka_unit_test_setup(a_member_is_marked_once_and_again_if_it_rejoins, reset),
		cmocka_unit_test_setup(an_update_of_the_first_release_is_finished, reset),
		cmocka_unit_test_setup(an_update_that_is_killed_after_a_removal_still_has_to_grow, reset),
	};
	return cmocka_run_group_tests(tests, NULL, reset);
}
