#include "cluster/layers.h"
#include "cluster/node_config.h"
#include "cluster/user_data.h"
#include "common/gzip.h"
#include "common/json.h"
#include "discovery/nocloud.h"
#include "tests/unit/specs.h"

#define OWN "#cloud-config\n{\"write_files\":[{\"path\":\"/etc/cod/node.json\",\"content\":\"{\\\"version\\\":1}\"}]}\n"
#define KEY "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5"

/* 0, or the error's kind. */
static int read_text(const char *text, bool *ret_has_foreign)
{
	cod_autofree char *found = NULL;
	if (!cod_user_data_read(&(struct cod_bytes){ (char *)text, strlen(text) }, &found, ret_has_foreign, &err))
		return err.kind;
	json_auto_t *config = json_loads(found, 0, NULL);
	assert_int_equal(cod_json_integer(config, "version"), 1);
	return 0;
}

TEST(what_is_made_is_read_back)
{
	const struct cod_node_config config = { .cluster = "\"caf\xc3\xa9\"\n\\ \xf0\x9f\x90\x9f",
		                                .group = OWN OWN OWN };
	json_auto_t *sent = cod_schema_to_json(&cod_node_config_schema, &config);
	struct cod_embedded_file files[] = { { "a", "#!/bin/sh\necho \xc3\xa9\n--\n" },
		                             { "b\"\n", "#cloud-config\nruncmd: [date]" } };
	const struct cod_embedded_files parts = { files, COD_COUNT(files) };
	for (int with_parts = 0; with_parts < 2; with_parts++) {
		size_t limit = COD_MIB;
		for (int packed = 0; packed < 2; packed++) {
			cod_cleanup(cod_bytes_free) struct cod_bytes made = { 0 };
			cod_autofree char *text = NULL;
			bool has_foreign;
			assert_true(cod_user_data_make(&config, with_parts ? &parts : NULL, limit, "aws", &made, &err));
			assert_int_equal(cod_is_gzip(&made), packed);
			assert_true(cod_user_data_read(&made, &text, &has_foreign, &err));
			json_auto_t *read = json_loads(text, 0, NULL);
			assert_true(json_equal(read, sent));
			assert_int_equal(has_foreign, with_parts);
			limit = made.size - 1;
		}
	}
}

TEST(other_tools_may_wrap_it)
{
	static const struct {
		const char *text;
		int code;
		bool has_foreign;
	} cases[] = {
		{ "", COD_ERROR_NOT_FOUND, false },
		{ "#!/bin/sh\n", COD_ERROR_NOT_FOUND, true },
		{ "#cloud-config\nwrite_files:\n- path: /etc/cod/node.json\n", COD_ERROR_NOT_FOUND, true },
		{ "\xef\xbb\xbf\r\n" OWN "\r\n", 0, false },
		{ "#cloud-config\n{\"runcmd\":[],\"write_files\":[{\"path\":\"/etc/cod/node.json\","
		  "\"content\":\"{\\\"version\\\":1}\"}]}",
		  0, true },
		{ "#cloud-config\n{\"write_files\":[{\"path\":\"/etc/cod/node.json\",\"content\":\"{\"}]}",
		  COD_ERROR_MALFORMED, false },
		{ "MIME-Version: 1.0\r\ncontent-type: Multipart/Mixed;\r\n boundary=b\r\n\r\nA "
		  "preamble\r\n--b\r\n\r\n" OWN "\r\n--b--\r\nAn epilogue",
		  0, false },
		{ "Content-Type: multipart/mixed; boundary=\"= b\"\n\n--= b\nContent-Transfer-Encoding: BASE64\n\n"
		  "I2Nsb3VkLWNvbmZpZwp7IndyaXRlX2ZpbGVzIjpbeyJwYXRoIjoiL2V0Yy9jb2Qvbm9kZS5qc29u\n"
		  "IiwiY29udGVudCI6IntcInZlcnNpb25cIjoxfSJ9XX0K\n--= b\n\n#!/bin/sh\n--= b--\n",
		  0, true },
		{ "Content-Type: multipart/mixed; boundary=b\n\n--b\n\n" OWN "--b\n\n" OWN "--b--\n",
		  COD_ERROR_MALFORMED, false },
	};
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		bool has_foreign;
		assert_int_equal(read_text(cases[i].text, &has_foreign), cases[i].code);
		assert_int_equal(has_foreign, cases[i].has_foreign);
	}
}

TEST(user_data_that_is_cut_short_gives_the_whole_config_or_none)
{
	static const char whole[] =
		"Content-Type: multipart/mixed; boundary=\"b\"\n\n--b\nA: b\n\n#!/bin/sh\n--b\n\n" OWN;
	for (size_t size = 0; size < sizeof(whole); size++) {
		cod_autofree char *cut = strndup(whole, size);
		bool has_foreign;
		assert_int_equal(read_text(cut, &has_foreign), size >= strlen(whole) - 1 ? 0 : COD_ERROR_NOT_FOUND);
	}
}

TEST(gzip_is_bounded_and_checked)
{
	cod_autofree char *zeros = cod_new(1, COD_MIB);
	cod_cleanup(cod_bytes_free) struct cod_bytes packed = { 0 }, plain = { 0 };
	cod_gzip(&(struct cod_bytes){ zeros, COD_MIB }, &packed);
	assert_false(cod_gunzip(&packed, COD_MIB - 1, &plain, &err));
	assert_int_equal(err.kind, COD_ERROR_TOO_LARGE);
	assert_true(cod_gunzip(&packed, COD_MIB, &plain, &err));
	assert_int_equal(plain.size, COD_MIB);

	char *config;
	bool has_foreign;
	packed.size--;
	assert_false(cod_user_data_read(&packed, &config, &has_foreign, &err));
	assert_true(err.kind == COD_ERROR_NOT_FOUND && has_foreign);
	assert_contains(err.message, "cut short");
}

TEST(a_spec_keeps_the_text_of_parts_and_the_head_does_not_carry_them)
{
	cod_autopairs struct cod_pairs flags = { 0 };
	cod_pairs_add(&flags, "user-data", "mine.sh");
	cod_pairs_add(&flags, "user-data", "mine.sh");
	cod_autospec struct cod_spec *given = NULL;
	assert_true(cod_file_put("mine.sh", "#!/bin/sh\r\ndate\r\n", 0600, &err));
	assert_true(spec_of_flags(&flags, &given));

	unlink("mine.sh");
	cod_autofree char *stored = cod_schema_dump(&cod_spec_schema, given);
	cod_autospec struct cod_spec *spec = spec_of_json(stored);
	assert_non_null(spec);
	assert_int_equal(spec->user_data.count, 2);
	assert_string_equal(spec->user_data.items[1].text, "#!/bin/sh\ndate\n");

	cod_auto(cod_node_config, config);
	cod_node_config_make(&(struct cod_cluster){ .spec = spec, .name = "lab" }, NULL, COD_DISCOVERY_MDNS, NULL,
	                     &config);
	assert_int_equal(config.spec->user_data.count, 0);

	assert_true(cod_file_put("mine.sh", "#!/bin/sh\ndate\n", 0600, &err));
	assert_null(spec_of_json("{\"user-data\": [\"mine.sh\"], \"groups\": [{\"name\": \"a\"}]}"));
}

TEST(nocloud_meta_data_is_yaml_or_json)
{
	for (const char *const *text = COD_ARGV(
		     "instance-id: i-1\npublic-keys: " KEY,
		     "# mine\r\npublic-keys:\r\n- \"" KEY "\"\r\n- command=x " KEY "\r\ninstance-id: 'i-1'\r\n",
		     "---\nother:\n  instance-id: no\n  - ssh-rsa AAAA\ninstance-id: i-1 # so\npublic-keys: |\n  " KEY,
		     "{\"instance-id\": \"i-1\", \"public-keys\": [\"" KEY "\", \"" KEY "\", 7]}");
	     *text; text++) {
		cod_cleanup(cod_facts_free) struct cod_facts facts = { 0 };
		cod_nocloud_parse_meta_data(*text, &facts);
		cod_autofree char *keys = cod_strings_join(cod_strings_argv(&facts.ssh_keys), "\n");
		assert_string_equal(facts.instance, "i-1");
		assert_string_equal(keys, KEY);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_made_is_read_back),
		cmocka_unit_test(other_tools_may_wrap_it),
		cmocka_unit_test(user_data_that_is_cut_short_gives_the_whole_config_or_none),
		cmocka_unit_test(gzip_is_bounded_and_checked),
		cmocka_unit_test(a_spec_keeps_the_text_of_parts_and_the_head_does_not_carry_them),
		cmocka_unit_test(nocloud_meta_data_is_yaml_or_json),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
