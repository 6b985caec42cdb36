#include "cluster/head_api.h"
#include "common/clock.h"
#include "head/world.h"
#include "tests/unit/unit.h"

#define NO_SLURM_NODE (~0u)
#define HEARTBEAT_MS COD_SECOND

static enum cod_node_state state_of(enum cod_member_state state, enum cod_phase phase, unsigned flags,
                                    int64_t silent_ms)
{
	struct cod_member member = {
		.name = "cpu-1", .state = state, .phase = phase, .heard_at = COD_HOUR - silent_ms
	};
	struct cod_slurm_node node = { .name = "cpu-1", .flags = flags };
	struct cod_world world = {
		.view = { .items = &node, .count = flags == NO_SLURM_NODE ? 0 : 1 },
		.now = COD_HOUR,
		.heartbeat_ms = HEARTBEAT_MS,
	};
	return cod_world_node_state(&world, &member);
}

TEST(a_member_and_its_slurm_node_give_a_state)
{
	static const struct {
		enum cod_member_state member;
		enum cod_phase phase;
		unsigned flags;
		enum cod_node_state shown;
	} cases[] = {
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, 0, COD_NODE_IDLE },
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, COD_SLURM_NODE_BUSY, COD_NODE_BUSY },
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, COD_SLURM_NODE_BUSY | COD_SLURM_NODE_SILENT, COD_NODE_BUSY },
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, COD_SLURM_NODE_SILENT, COD_NODE_BOOTING },
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, COD_SLURM_NODE_POWERING_UP, COD_NODE_BOOTING },
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, NO_SLURM_NODE, COD_NODE_BOOTING },
		{ COD_MEMBER_ACTIVE, COD_PHASE_PREPARED, COD_SLURM_NODE_DOWN, COD_NODE_BOOTING },
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, COD_SLURM_NODE_DOWN, COD_NODE_LOST },
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, COD_SLURM_NODE_BUSY | COD_SLURM_NODE_DRAIN, COD_NODE_DRAINING },
		{ COD_MEMBER_RETIRING, COD_PHASE_RUNNING, 0, COD_NODE_DRAINING },
		{ COD_MEMBER_RETIRING, COD_PHASE_FAILED, 0, COD_NODE_FAILED },
		{ COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, COD_SLURM_NODE_INVALID | COD_SLURM_NODE_DRAIN,
		  COD_NODE_FAILED },
		{ COD_MEMBER_GONE, COD_PHASE_FAILED, 0, COD_NODE_LOST },
		{ COD_MEMBER_OFF, COD_PHASE_RUNNING, 0, COD_NODE_LOST },
	};
	for (size_t i = 0; i < COD_COUNT(cases); i++)
		if (state_of(cases[i].member, cases[i].phase, cases[i].flags, 0) != cases[i].shown)
			fail_msg("case %zu should be %s", i, cod_node_state_names[cases[i].shown]);
}

TEST(a_silent_member_is_lost_unless_it_reboots)
{
	assert_int_equal(state_of(COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, 0, 3 * HEARTBEAT_MS), COD_NODE_IDLE);
	assert_int_equal(state_of(COD_MEMBER_ACTIVE, COD_PHASE_RUNNING, 0, COD_MINUTE), COD_NODE_LOST);
	assert_int_equal(state_of(COD_MEMBER_ACTIVE, COD_PHASE_REBOOTING, 0, COD_MINUTE), COD_NODE_BOOTING);
}

static void parse(const char *text, struct cod_head_status *ret)
{
	assert_true(cod_schema_parse(&cod_head_status_schema, text, strlen(text), ret, &err));
}

TEST(the_status_of_the_first_release_can_be_read)
{
	cod_auto(cod_head_status, status);
	parse("{\"pass\":7,\"slurm_answers\":true,\"settled\":true,\"nodes\":[{\"name\":\"cpu-1\",\"instance\":\"i-1\","
	      "\"address\":\"\",\"group\":\"cpu\",\"state\":\"busy\",\"has_jobs\":true,\"cpus\":2,\"memory_mib\":900,"
	      "\"timings\":{\"join\":4},\"gpus\":0,\"site_digest\":\"0\",\"host_key\":\"\"}],\"opening\":false,"
	      "\"groups\":[],\"usage\":{\"node_hours\":0.5,\"head_hours\":1.0},\"events\":[],\"version\":1,"
	      "\"boot\":{\"version\":1,\"instance\":null,\"phase\":null,\"timings\":{}},\"running_for_s\":0}",
	      &status);
	assert_true(status.answered);
	assert_false(status.is_current);
	assert_int_equal(status.nodes.count, 1);
	assert_int_equal(status.nodes.items[0].state, COD_NODE_BUSY);
	assert_true(status.nodes.items[0].has_jobs);
	assert_true(status.running_for_s.is_set);
	assert_false(status.stops_in_s.is_set);
}

TEST(a_silent_daemon_leaves_its_part_out)
{
	struct cod_head_status silent = { .error = "cod-head is not answering" };
	cod_autofree char *text = cod_schema_dump(cod_head_status_schema_for(&silent), &silent);
	assert_null(strstr(text, "nodes"));

	cod_auto(cod_head_status, status);
	parse(text, &status);
	assert_false(status.answered);
	assert_string_equal(status.error, silent.error);
}

TEST(an_envelope_is_found_among_what_a_shell_prints)
{
	cod_autofree char *envelope =
		cod_envelope_of_reply(cod_route_queue.reply, &(struct cod_queue){ .has_jobs = true });
	cod_autofree char *output = cod_format("{\nWelcome, with no newline%sGoodbye\n", envelope);
	struct cod_queue queue = { 0 };
	assert_true(cod_envelope_open(output, cod_route_queue.reply, &queue, &err));
	assert_true(queue.has_jobs);

	assert_false(cod_envelope_open("Welcome\n", cod_route_queue.reply, &queue, &err));
	assert_int_equal(err.kind, COD_ERROR_MALFORMED);
}

TEST(an_error_keeps_its_fields_on_the_way)
{
	struct cod_error failure = { 0 };
	cod_error_set(&failure, COD_ERROR_BUSY, "two\nlines");
	cod_error_locate(&failure, "lab.ini", 12);
	cod_autofree char *envelope = cod_envelope_of_error(&failure);
	assert_false(cod_envelope_open(envelope, NULL, NULL, &err));
	assert_int_equal(err.kind, COD_ERROR_BUSY);
	assert_string_equal(err.message, failure.message);
	assert_string_equal(err.file, "lab.ini");
	assert_int_equal(err.line, 12);

	assert_false(cod_envelope_open("\n{\"cod_api\":1,\"failure\":{\"error\":\"x\",\"kind\":\"novel\"}}\n", NULL,
	                               NULL, &err));
	assert_int_equal(err.kind, COD_ERROR_FAILED);
	assert_string_equal(err.message, "x");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_member_and_its_slurm_node_give_a_state),
		cmocka_unit_test(a_silent_member_is_lost_unless_it_reboots),
		cmocka_unit_test(the_status_of_the_first_release_can_be_read),
		cmocka_unit_test(a_silent_daemon_leaves_its_part_out),
		cmocka_unit_test(an_envelope_is_found_among_what_a_shell_prints),
		cmocka_unit_test(an_error_keeps_its_fields_on_the_way),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
