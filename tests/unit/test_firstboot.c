/* The registrar's messages as release 0.1.0 wrote them, and the tables that cod-firstboot has. */
#include "cluster/boot_report.h"
#include "cluster/messages.h"
#include "firstboot/existing/init_spec.h"
#include "providers/provider.h"
#include "tests/unit/unit.h"

#define DIGEST "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void parse(const struct cod_schema *schema, const char *text, void *ret)
{
	assert_true(cod_schema_parse(schema, text, strlen(text), ret, &err));
}

static void assert_written(const struct cod_schema *schema, const void *object, const char *expected)
{
	json_auto_t *written = cod_schema_to_json(schema, object);
	json_auto_t *wanted = json_loads(expected, 0, NULL);
	assert_true(json_equal(written, wanted));
}

TEST(a_heartbeat_keeps_its_form)
{
	const char *text =
		"{\"instance\": \"i-1\", \"credential\": \"c\", \"version\": 1, \"phase\": \"running\","
		"\"timings\": {\"join\": 7}, \"site_digest\": \"" DIGEST "\", \"needs_drain\": false,"
		"\"accounts\": {\"1500\": \"web\"}, \"activity\": {\"jobs\": [4], \"clients\": [[9, 1700]]}}";
	cod_auto(cod_heartbeat, heartbeat);
	parse(&cod_heartbeat_schema, text, &heartbeat);
	assert_true(heartbeat.tells_needs_drain);
	assert_true(cod_activity_has_client(heartbeat.activity, 9, 1700));
	assert_written(&cod_heartbeat_schema, &heartbeat, text);
}

TEST(a_keepalive_says_nothing_of_a_drain)
{
	struct cod_heartbeat sent = { .sender = { "i-1", "c" }, .phase = COD_PHASE_PREPARING };
	cod_autofree char *text = cod_schema_dump(cod_route_keepalive.request, &sent);
	cod_auto(cod_heartbeat, heard);
	parse(&cod_heartbeat_schema, text, &heard);
	assert_false(heard.tells_needs_drain);
}

TEST(a_bad_part_of_a_heartbeat_is_dropped)
{
	cod_auto(cod_heartbeat, heartbeat);
	parse(&cod_heartbeat_schema,
	      "{\"phase\": \"failed\", \"error\": \"a\\u001bb\", \"shape\": {\"sockets\": 0}, \"activity\": {\"jobs\": "
	      "[]},"
	      "\"site_digest\": \"short\", \"accounts\": {\"0\": \"root\"}, \"timings\": {\"a b\": 1, \"find\": -1}}",
	      &heartbeat);
	assert_null(heartbeat.shape);
	assert_null(heartbeat.activity);
	assert_null(heartbeat.report.setup_digest);
	assert_int_equal(heartbeat.report.accounts.count + heartbeat.report.timings.count, 0);
	assert_null(strchr(heartbeat.report.error, '\033'));
}

TEST(a_complete_boot_has_a_null_phase)
{
	assert_written(&cod_boot_report_schema, &(struct cod_boot_report){ 0 },
	               "{\"version\": 1, \"instance\": null, \"phase\": null, \"timings\": {}}");
}

static bool init_knows(const struct cod_option *option)
{
	cod_each_option (known, cod_init_spec_provider_keys)
		if (cod_equal(known->flag.name, option->flag.name))
			return known->scope == option->scope && known->flag.secret == option->flag.secret;
	return false;
}

TEST(init_knows_every_providers_keys)
{
	for (const struct cod_option *const *table = cod_provider_options(); *table; table++)
		cod_each_option (option, *table)
			assert_true(init_knows(option));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_heartbeat_keeps_its_form),
		cmocka_unit_test(a_keepalive_says_nothing_of_a_drain),
		cmocka_unit_test(a_bad_part_of_a_heartbeat_is_dropped),
		cmocka_unit_test(a_complete_boot_has_a_null_phase),
		cmocka_unit_test(init_knows_every_providers_keys),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
