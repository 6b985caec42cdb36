#include "common/map.h"
#include "common/schema.h"
#include "tests/unit/unit.h"

enum size {
	SMALL,
	LARGE
};

struct toy {
	char *name;
	double price;
};

struct toys {
	struct toy *items;
	size_t count;
};

struct pet {
	char *name;
	char code[4];
	enum size size;
	bool is_fed;
	int legs;
	struct cod_optional age;
	struct cod_strings tricks;
	struct toy *favourite;
	struct toys toys, by_name;
	struct cod_pairs others;
	char *secret;
};

static const struct cod_field toy_fields[] = {
	COD_FIELD(struct toy, name, "name"),
	COD_FIELD(struct toy, price, "price"),
	{ 0 },
};

static const struct cod_schema toy_schema = { .size = sizeof(struct toy), .fields = toy_fields };
static const char *const size_names[] = { [SMALL] = "small", [LARGE] = "large", NULL };

static const struct cod_field pet_fields[] = {
	COD_FIELD(struct pet, name, "name", .required = true),
	COD_FIELD(struct pet, code, "code"),
	COD_ENUM(struct pet, size, "size", size_names),
	COD_FIELD(struct pet, is_fed, "fed", .always = true),
	COD_FIELD(struct pet, legs, "legs"),
	COD_FIELD(struct pet, age, "age"),
	COD_FIELD(struct pet, tricks, "tricks"),
	COD_POINTER(struct pet, favourite, "favourite", &toy_schema),
	COD_LIST(struct pet, toys, "toys", &toy_schema),
	COD_KEYED_LIST(struct pet, by_name, "by_name", &toy_schema),
	COD_OTHER_TEXTS(struct pet, others),
	COD_FIELD(struct pet, secret, NULL),
	{ 0 },
};

COD_DEFINE_CLEAR(pet)
const struct cod_schema pet_schema = { .size = sizeof(struct pet), .fields = pet_fields, .version = 2 };

/* The tests write ' for ". */
static char *json(const char *text)
{
	char *copy = cod_copy(text);
	for (char *at = copy; *at; at++)
		if (*at == '\'')
			*at = '"';
	return copy;
}

static bool parse(const char *text, struct pet *ret)
{
	cod_autofree char *data = json(text);
	return cod_schema_parse(&pet_schema, data, strlen(data), ret, &err);
}

static void assert_written_as(const struct pet *pet, const char *text)
{
	cod_autofree char *written = cod_schema_dump(&pet_schema, pet);
	cod_autofree char *wanted = json(text);
	assert_string_equal(written, wanted);
}

#define WHOLE                                                                                                          \
	"{'version':2,'name':'Rex','code':'abc','size':'large','fed':true,'legs':4,'age':0,'tricks':['sit'],"          \
	"'favourite':{'name':'ball','price':1.5},'toys':[{'name':'bone'}],'by_name':{'rope':{'name':'rope'}},'vet':'"  \
	"none'}"

TEST(what_is_read_is_written_back)
{
	cod_auto(pet, pet);
	assert_true(parse(WHOLE, &pet));
	assert_int_equal(pet.size, LARGE);
	assert_true(pet.age.is_set);
	assert_string_equal(pet.toys.items[0].name, "bone");
	assert_written_as(&pet, WHOLE);
}

TEST(zeros_and_members_with_no_key_are_left_out)
{
	assert_written_as(&(struct pet){ .name = "Rex", .secret = "hush" },
	                  "{'version':2,'name':'Rex','size':'small','fed':false}");
}

TEST(a_copy_shares_nothing)
{
	struct pet pet;
	assert_true(parse(WHOLE, &pet));
	pet.secret = cod_copy("hush");
	cod_auto(pet, copy);
	cod_schema_copy(&pet_schema, &pet, &copy);
	assert_true(cod_schema_equal(&pet_schema, &pet, &copy));

	pet.favourite->price = 2;
	assert_false(cod_schema_equal(&pet_schema, &pet, &copy));
	pet_clear(&pet);
	assert_written_as(&copy, WHOLE);
	assert_string_equal(copy.secret, "hush");
}

TEST(a_wrong_value_is_refused_by_its_key_and_leaves_nothing)
{
	const char *const cases[][2] = {
		{ "'legs':4", "name" },
		{ "'name':''", "name" },
		{ "'name':'Rex','code':'abcd'", "code" },
		{ "'name':'Rex','size':'huge'", "small or large" },
		{ "'name':'Rex','fed':'no'", "fed" },
		{ "'name':'Rex','legs':4294967296", "legs" },
		{ "'name':'Rex','tricks':['sit',1]", "tricks" },
		{ "'name':'Rex','toys':[{'name':'a'},{'price':'1'}]", "price" },
	};
	for (size_t i = 0; i < COD_COUNT(cases); i++) {
		cod_autofree char *text = cod_format("{'version':1,%s}", cases[i][0]);
		struct pet pet;
		assert_false(parse(text, &pet));
		assert_int_equal(err.kind, COD_ERROR_MALFORMED);
		assert_contains(err.message, cases[i][1]);
		assert_null(pet.name);
	}
}

TEST(a_later_version_is_refused)
{
	struct pet pet;
	assert_false(parse("{'version':3,'name':'Rex'}", &pet));
	assert_int_equal(err.kind, COD_ERROR_TOO_NEW);
}

TEST(an_error_keeps_its_fields_as_it_gains_context)
{
	cod_error_set(&err, COD_ERROR_QUOTA, "too many");
	cod_error_set_cloud_code(&err, "LimitExceeded");
	cod_error_locate(&err, "keys.pub", 3);
	cod_error_locate(&err, "lab.ini", 7);
	cod_error_prefix(&err, "launch");

	assert_string_equal(err.message, "launch: lab.ini:7: keys.pub:3: too many");
	assert_int_equal(err.kind, COD_ERROR_QUOTA);
	assert_string_equal(err.cloud_code, "LimitExceeded");
	assert_string_equal(err.file, "keys.pub");
	assert_int_equal(err.line, 3);
}

TEST(a_map_finds_all_that_was_put_into_it)
{
	cod_autostrings struct cod_strings keys = { 0 };
	for (int i = 0; i < 1000; i++)
		cod_strings_addf(&keys, "i-%d", i);
	cod_automap struct cod_map map = { 0 };
	assert_null(cod_map_get(&map, "i-1"));

	cod_map_put_strings(&map, &keys);
	cod_map_put_strings(&map, &keys);
	assert_int_equal(map.count, keys.count);
	cod_each (key, keys)
		assert_ptr_equal(cod_map_get(&map, *key), *key);
	assert_null(cod_map_get(&map, "i-1000"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_read_is_written_back),
		cmocka_unit_test(zeros_and_members_with_no_key_are_left_out),
		cmocka_unit_test(a_copy_shares_nothing),
		cmocka_unit_test(a_wrong_value_is_refused_by_its_key_and_leaves_nothing),
		cmocka_unit_test(a_later_version_is_refused),
		cmocka_unit_test(an_error_keeps_its_fields_as_it_gains_context),
		cmocka_unit_test(a_map_finds_all_that_was_put_into_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
