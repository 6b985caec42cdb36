#include "cluster/layers.h"
#include "cluster/node_config.h"
#include "cluster/sections.h"
#include "cluster/units.h"
#include "common/file.h"
#include "common/ini.h"
#include "head/setup/exports.h"
#include "head/slurm/config.h"
#include "head/slurm/partitions.h"
#include "providers/provider.h"
#include "tests/unit/specs.h"

#include <ctype.h>

TEST(a_token_pins_its_key)
{
	cod_autofree char *text = NULL, *pem = NULL;
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *key = NULL;
	struct cod_token token, pasted;
	char pin[COD_SHA256_HEX];
	assert_true(cod_token_create(&text, &pem, &err) && cod_token_parse(text, &token, &err) &&
	            cod_key_parse(pem, &key, &err));
	cod_token_pin(key, pin);
	assert_string_equal(token.pin, pin);
	assert_memory_equal(token.id, pin, COD_ID_DIGITS);

	cod_autofree char *untidy = cod_format(" %s\r\n", text);
	for (char *at = untidy; *at; at++)
		*at = (char)toupper(*at);
	assert_true(cod_token_parse(untidy, &pasted, &err));
	assert_string_equal(pasted.secret, token.secret);

	cod_append(&text, "0");
	assert_false(cod_token_parse(text, &pasted, &err));
	assert_null(strstr(err.message, token.secret));
	assert_false(cod_token_parse("cod2:ab:cd", &pasted, &err));
	assert_contains(err.message, "cod2");
}

TEST(flags_go_over_the_defaults)
{
	cod_autopairs struct cod_pairs flags = { 0 };
	cod_pairs_add(&flags, "nodes", "7");
	cod_pairs_add(&flags, "lease", "2m");
	cod_autospec struct cod_spec *spec = NULL;
	assert_true(spec_of_flags(&flags, &spec));
	assert_string_equal(spec->name, "mycluster");
	assert_int_equal(spec->lease_s, 120);
	assert_int_equal(cod_spec_group(spec, "compute")->nodes, 7);

	cod_autofree char *text = cod_schema_dump(&cod_spec_schema, spec);
	cod_autospec struct cod_spec *stored = spec_of_json(text);
	assert_non_null(stored);
	assert_true(cod_spec_equal(spec, stored));
}

TEST(a_mistake_in_a_cluster_file_has_its_file_and_line_as_fields)
{
	const struct {
		const char *text;
		int line;
	} cases[] = {
		{ "[cluster]\nnodez = 1\n", 2 },
		{ "[group a]\nmax-nodes = 2\n\nnodes = 3\n", 4 },
		{ "[user ann]\nuid = 2001\n[user bob]\nuid = 2001\n", 4 },
		{ "[cluster]\n[mount /data]\ntype = nfs\n", 2 },
	};
	cod_autopairs struct cod_pairs flags = { 0 };
	cod_pairs_add(&flags, "config", "lab.ini");
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		struct cod_spec *spec = NULL;
		assert_true(cod_file_put("lab.ini", cases[i].text, 0600, &err));
		assert_false(spec_of_flags(&flags, &spec));
		assert_int_equal(err.kind, COD_ERROR_USAGE);
		assert_string_equal(err.file, "lab.ini");
		assert_int_equal(err.line, cases[i].line);
	}
}

/* A row's type and its member are given apart, and a mismatch would write past the member. */
static bool fits_its_member(const struct cod_option *option)
{
	enum cod_field_type member = option->field.type;
	switch (option->type) {
	case COD_OPTION_TEXT:
		return member == (option->flag.repeats ? COD_FIELD_STRINGS : COD_FIELD_TEXT);
	case COD_OPTION_LIST:
	case COD_OPTION_SHARE:
	case COD_OPTION_SSH_KEYS:
		return member == COD_FIELD_STRINGS;
	case COD_OPTION_CHOICE:
		return member == COD_FIELD_ENUM;
	case COD_OPTION_SWITCH:
		return member == COD_FIELD_BOOL;
	case COD_OPTION_COUNT:
		return member == COD_FIELD_OPTIONAL || member == COD_FIELD_INT64;
	case COD_OPTION_SIZE:
	case COD_OPTION_DURATION:
		return member == COD_FIELD_INT64;
	case COD_OPTION_TIME_LIMIT:
	case COD_OPTION_PASSWORD:
		return member == COD_FIELD_TEXT;
	case COD_OPTION_USER_DATA:
	case COD_OPTION_FILE:
		return member == (option->flag.repeats ? COD_FIELD_LIST : COD_FIELD_POINTER);
	}
	return false;
}

static void check_row(const struct cod_option *option)
{
	assert_true(fits_its_member(option));
	/* With no key, these two cannot come from a head or an invitation. */
	if (cod_matches(option->flag.name, "ssh-jump|ssh-proxy-command"))
		assert_null(option->field.key);
	else
		assert_string_equal(option->field.key, option->flag.name);

	/* Otherwise a zero that the user gave would not be stored, and would come back as the default. */
	bool may_be_zero = option->field.type == COD_FIELD_INT64 && option->min == 0;
	assert_true(!may_be_zero || option->field.always);
}

TEST(each_option_fits_its_member)
{
	const struct cod_option *any;
	for (size_t i = 0; (any = cod_option_at(cod_provider_options(), i)); i++)
		check_row(any);
	cod_each_option (option, cod_user_options)
		check_row(option);
	cod_each_option (option, cod_mount_options)
		check_row(option);
}

TEST(times_and_sizes_are_read_as_people_write_them)
{
	const struct {
		const char *text;
		int64_t value;
	} times[] = { { "0", 0 },
		      { "90", 90 },
		      { "90 S", 90 },
		      { "30min", 1800 },
		      { "1h30m", 5400 },
		      { "4 hours", 14400 },
		      { "1.1h", 3960 },
		      { ".5d", 43200 },
		      { "1 day, 2 hrs 3 min", 93780 },
		      { "1-02:03:04", 93784 },
		      { "1h30m15s", 5415 },
		      { "0.1s", 1 } },
	  sizes[] = { { "100", 100 },   { "100G", 100 }, { "100 GB", 100 }, { "100gib", 100 },
		      { "1 TB", 1024 }, { "0.5T", 512 }, { "8192 MB", 8 },  { "10.2 GB", 11 } };
	int64_t value;
	for (size_t i = 0; i < COD_COUNT(times); i++) {
		cod_autofree char *written = cod_duration_text(times[i].value);
		for (const char *const *text = COD_ARGV(times[i].text, written); *text; text++) {
			assert_true(cod_duration_parse(*text, &value));
			assert_int_equal(value, times[i].value);
		}
	}
	for (size_t i = 0; i < COD_COUNT(sizes); i++) {
		assert_true(cod_size_parse(sizes[i].text, &value));
		assert_int_equal(value, sizes[i].value);
	}
	for (const char *const *text = COD_ARGV("", "h", "-1h", "1h30", "1,5h", "1m30m", "2 months", "04:00", "1:75:00",
	                                        "1e3", "99999999999999999999", "99999999999999999999d", "1 0", "1.h");
	     *text; text++) {
		assert_false(cod_duration_parse(*text, &value));
		assert_false(cod_size_parse(*text, &value));
	}
}

TEST(a_quoted_value_is_one_that_would_be_misread)
{
	const char *const cases[][2] = { { "a b", "a b" },
		                         { "a #b", "\"a #b\"" },
		                         { "a=\"b # 'c'\"", "a=\"b # 'c'\"" },
		                         { "5\" disk", "'5\" disk'" },
		                         { " a", "\" a\"" } };
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		cod_autofree char *quoted = cod_ini_quote(cases[i][0]);
		assert_string_equal(quoted, cases[i][1]);
	}
}

TEST(nothing_in_a_spec_can_break_out_of_slurm_conf)
{
	assert_null(spec_of_json("{\"name\": \"a\\nSlurmUser=root\", \"groups\": [{\"name\": \"compute\"}]}"));
	assert_null(spec_of_json("{\"groups\": [{\"name\": \"a Nodes=ALL\"}]}"));
	assert_int_equal(err.kind, COD_ERROR_USAGE);
}

TEST(slurm_conf_has_a_partition_for_each_group_and_no_node)
{
	cod_autospec struct cod_spec *spec = spec_of_file("[group cpu]\n[group gpu]\n");
	cod_autofree char *text = cod_slurm_config(spec, false);
	cod_autofree char *partitions = cod_partitions_first_conf(spec);
	assert_contains(text, "Nodeset=group_gpu Feature=gpu\nInclude cod-partitions.conf\n");
	assert_contains(partitions, "PartitionName=cpu Nodes=group_cpu Default=YES");
	assert_contains(partitions, "PartitionName=gpu Nodes=group_gpu Default=NO");
	assert_null(strstr(text, "NodeName"));
}

TEST(only_the_heads_config_holds_keys)
{
	setenv("COD_HOME", "home", true);
	cod_autospec struct cod_spec *spec = spec_of_file("[cluster]\n");
	cod_autocluster struct cod_cluster *cluster = NULL;
	assert_true(cod_cluster_create(spec, COD_CLUSTER_STARTING, &cluster, &err));
	for (int is_head = 0; is_head <= 1; is_head++) {
		cod_auto(cod_node_config, made);
		cod_node_config_make(cluster, is_head ? NULL : "compute", COD_DISCOVERY_STATIC, "10.0.0.1", &made);
		cod_autofree char *text = cod_schema_dump(&cod_node_config_schema, &made);
		cod_auto(cod_node_config, config);
		assert_true(cod_schema_parse(&cod_node_config_schema, text, strlen(text), &config, &err));
		assert_int_equal(config.role == COD_ROLE_HEAD, is_head);
		assert_int_equal(strstr(text, "PRIVATE KEY") != NULL, is_head);
	}
}

TEST(only_addresses_enter_the_exports)
{
	cod_autostrings struct cod_strings folders = { 0 };
	cod_strings_add(&folders, "/home");
	cod_autofree char *text = cod_exports_text(&folders, "10.0.0.2\n*\n10.0.0.3(no_root_squash)\n10.0.0.0/8\n\n");
	assert_string_equal(text, "/home 10.0.0.2(rw,sync,root_squash,no_subtree_check)\n");
}

/* A value of the greatest length that @option takes, or NULL if it takes none of these kinds. */
static char *longest_value(const struct cod_option *option)
{
	int length = (int)option->max;
	cod_autostrings struct cod_strings values = { 0 };
	for (const char *const *start = COD_ARGV("", "a", "a@", "a=", "ldap://"); *start; start++)
		cod_strings_addf(&values, "%s%0*d", *start, length - (int)strlen(*start), 0);
	cod_strings_addf(&values, "(%0*d)", length - 2, 0);
	cod_strings_addf(&values, "1%*s", length - 1, "dollar");
	cod_strings_add(&values, "192.168.100.100:19341");
	cod_each (value, values)
		if (strlen(*value) == (size_t)length && cod_option_check_text(option, *value, &err))
			return cod_copy(*value);
	return NULL;
}

TEST(a_great_length_is_limited_outside_the_pattern)
{
	int limited = 0;
	cod_each_section_kind (kind) {
		cod_each_option (option, kind->options) {
			assert_false(cod_matches(option->pattern, ".*[{,]([3-9][0-9]{2}|[0-9]{4,})[}].*"));
			if (!option->pattern || !option->max)
				continue;
			cod_autofree char *longest = longest_value(option);
			if (!longest)
				fail_msg("%s takes no value of its greatest length", option->flag.name);
			cod_append(&longest, "0");
			assert_false(cod_option_check_text(option, longest, &err));
			assert_non_null(strstr(err.message, "at most"));
			limited++;
		}
	}
	assert_true(limited > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_token_pins_its_key),
		cmocka_unit_test(flags_go_over_the_defaults),
		cmocka_unit_test(a_mistake_in_a_cluster_file_has_its_file_and_line_as_fields),
		cmocka_unit_test(each_option_fits_its_member),
		cmocka_unit_test(times_and_sizes_are_read_as_people_write_them),
		cmocka_unit_test(a_quoted_value_is_one_that_would_be_misread),
		cmocka_unit_test(nothing_in_a_spec_can_break_out_of_slurm_conf),
		cmocka_unit_test(slurm_conf_has_a_partition_for_each_group_and_no_node),
		cmocka_unit_test(only_the_heads_config_holds_keys),
		cmocka_unit_test(only_addresses_enter_the_exports),
		cmocka_unit_test(a_great_length_is_limited_outside_the_pattern),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
