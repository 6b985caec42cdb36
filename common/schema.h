/*
 * The mapper between structs and JSON. A schema is a table with a row for each member of a struct, and from it come the
 * reading, writing, copying, comparing and freeing of that struct. A key is spelt once, in its row; all other code
 * names the member, which the compiler checks.
 *
 *	static const struct cod_field fields[] = {
 *		COD_FIELD(struct pet, name, "name", .required = true),
 *		COD_ENUM(struct pet, kind, "kind", kind_names),
 *		COD_LIST(struct pet, toys, "toys", &toy_schema, .always = true),
 *		{ 0 },
 *	};
 *	const struct cod_schema pet_schema = { sizeof(struct pet), fields };
 *
 * A struct owns what its members point to. A member whose key is absent or null is zero, so such a text is NULL. A key
 * with a value of the wrong type is an error, and an unknown key is ignored. Zeros are not written, unless the row says
 *so.
 */
#pragma once

#include "common/error.h"
#include "common/pairs.h"

#include <jansson.h>
#include <sys/types.h>

/* A number of which zero is a value like any other, so that it needs a flag to be absent. */
struct cod_optional {
	bool is_set;
	int64_t value;
};

enum cod_field_type {
	COD_FIELD_END,
	/* COD_FIELD() tells these from the type of the member. */
	COD_FIELD_TEXT,  /* char * */
	COD_FIELD_CHARS, /* char[N]; a longer text is an error */
	COD_FIELD_BOOL,
	COD_FIELD_INT,
	COD_FIELD_INT64,
	COD_FIELD_DOUBLE,
	COD_FIELD_OPTIONAL,
	COD_FIELD_STRINGS,       /* an array of texts */
	COD_FIELD_PAIRS,         /* an object of texts */
	COD_FIELD_NAMED_NUMBERS, /* an object of integers */
	/* These have a macro each. */
	COD_FIELD_ENUM,
	COD_FIELD_OBJECT,
	COD_FIELD_INLINE,
	COD_FIELD_POINTER,
	COD_FIELD_LIST,
	COD_FIELD_KEYED_LIST,
	COD_FIELD_NUMBERS,
	COD_FIELD_OTHER_TEXTS,
};

struct cod_field;

/* Reads one member of @object. @value is NULL if its key is absent. */
typedef bool cod_field_reader(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err);

/* And the way back. NULL leaves the key out. */
typedef json_t *cod_field_writer(const struct cod_field *field, const void *object);

struct cod_field {
	const char *key; /* NULL for a member that is copied and freed, but never read, written or compared */
	enum cod_field_type type;
	size_t offset, size;
	const struct cod_schema *schema;
	const char *const *names; /* of an enum's values, in their order; it ends with NULL */
	bool required;            /* reading fails if it is absent or an empty text; it is always written */
	bool always;              /* it is written even if it is zero: as 0, false, "", [], {} or null */
	/* These replace the mapper's own ways, for a member whose stored form is unusual. */
	cod_field_reader *read;
	cod_field_writer *write;
};

struct cod_schema {
	size_t size;
	const struct cod_field *fields; /* ends with a row of zeros */
	/* If not 0, it is written as "version", and a document that has none or a higher one is refused. */
	int version;
	const char *what; /* names a versioned document in a message */
	/* Runs on an object that has been read, to check it or to fill in what follows from its members. */
	bool (*complete)(void *object, struct cod_error *err);
	/* Further rows, from another table, that go before .fields: the one after @previous, which is NULL at first. */
	const struct cod_field *(*next_field)(const struct cod_field *previous);
};

#define COD_MEMBER_(owner, member) (((owner *)0)->member)
#define COD_ROW_(owner, member, name, field_type, ...)                                                                 \
	{                                                                                                              \
		.key = (name), .type = (field_type), .offset = offsetof(owner, member),                                \
		.size = sizeof(__typeof__(COD_MEMBER_(owner, member))), __VA_ARGS__                                    \
	}
/* clang-format off */
#define COD_TYPE_OF_(owner, member)                                                                                    \
	_Generic(&COD_MEMBER_(owner, member),                                                                          \
		char **: COD_FIELD_TEXT,                                                                               \
		char (*)[]: COD_FIELD_CHARS,                                                                           \
		bool *: COD_FIELD_BOOL,                                                                                \
		int *: COD_FIELD_INT,                                                                                  \
		int64_t *: COD_FIELD_INT64,                                                                            \
		double *: COD_FIELD_DOUBLE,                                                                            \
		struct cod_optional *: COD_FIELD_OPTIONAL,                                                             \
		struct cod_strings *: COD_FIELD_STRINGS,                                                               \
		struct cod_pairs *: COD_FIELD_PAIRS,                                                                   \
		struct cod_named_numbers *: COD_FIELD_NAMED_NUMBERS)
/* clang-format on */

#define COD_FIELD(owner, member, key, ...) COD_ROW_(owner, member, key, COD_TYPE_OF_(owner, member), __VA_ARGS__)
/* An enum, as one of @value_names. A value whose name is "" is never written, and so suits one that means "none". */
#define COD_ENUM(owner, member, key, value_names, ...)                                                                 \
	COD_ROW_(owner, member, key, COD_FIELD_ENUM, .names = (value_names), __VA_ARGS__)
/* A struct within the struct. It is left out if it would be empty. */
#define COD_OBJECT(owner, member, key, its_schema, ...)                                                                \
	COD_ROW_(owner, member, key, COD_FIELD_OBJECT, .schema = (its_schema), __VA_ARGS__)
/* The same, with its keys among those of the owner. */
#define COD_INLINE(owner, member, its_schema) COD_ROW_(owner, member, "", COD_FIELD_INLINE, .schema = (its_schema))
/* A pointer to a struct, which may be NULL. */
#define COD_POINTER(owner, member, key, its_schema, ...)                                                               \
	COD_ROW_(owner, member, key, COD_FIELD_POINTER, .schema = (its_schema), __VA_ARGS__)
/* A list of structs, as common/list.h has it. */
#define COD_LIST(owner, member, key, item_schema, ...)                                                                 \
	COD_ROW_(owner, member, key, COD_FIELD_LIST, .schema = (item_schema), __VA_ARGS__)
/* The same as an object, whose keys are the items' first member, a `char *`. */
#define COD_KEYED_LIST(owner, member, key, item_schema, ...)                                                           \
	COD_ROW_(owner, member, key, COD_FIELD_KEYED_LIST, .schema = (item_schema), __VA_ARGS__)
/* A list of int64_t. */
#define COD_NUMBERS(owner, member, key, ...) COD_ROW_(owner, member, key, COD_FIELD_NUMBERS, __VA_ARGS__)
/* Pairs that hold the texts whose keys no other row has. */
#define COD_OTHER_TEXTS(owner, member) COD_ROW_(owner, member, "", COD_FIELD_OTHER_TEXTS)

/* Each of these that fills *@ret takes it to hold nothing yet, and leaves it zero after a failure. */

json_t *cod_schema_to_json(const struct cod_schema *schema, const void *object);
bool cod_schema_from_json(const struct cod_schema *schema, const json_t *json, void *ret, struct cod_error *err);

/* As one line of JSON. */
char *cod_schema_dump(const struct cod_schema *schema, const void *object);
bool cod_schema_parse(const struct cod_schema *schema, const char *data, size_t size, void *ret, struct cod_error *err);
/* A file of at most 16 MiB. It is replaced atomically, and is on disk when that returns. */
bool cod_schema_load(const struct cod_schema *schema, const char *path, void *ret, struct cod_error *err);
bool cod_schema_store(const struct cod_schema *schema, const void *object, const char *path, mode_t mode,
                      struct cod_error *err);
/* Prints a command's result: one object, or an array of them. */
void cod_schema_print(const struct cod_schema *schema, const void *object);
void cod_schema_print_array(const struct cod_schema *schema, const void *items, size_t count);

void cod_schema_copy(const struct cod_schema *schema, const void *object, void *ret);
/* A copy on the heap; NULL for NULL. */
void *cod_schema_clone(const struct cod_schema *schema, const void *object);
bool cod_schema_equal(const struct cod_schema *schema, const void *a, const void *b);
/* Frees what the members hold, and zeroes the object. */
void cod_schema_clear(const struct cod_schema *schema, void *object);
/* The same for one on the heap, which is then freed too. It may be NULL. */
void cod_schema_free(const struct cod_schema *schema, void *object);
/* Frees a list of such objects, and leaves it empty. */
void cod_schema_clear_list(const struct cod_schema *schema, void *list);

/* Defines NAME_clear() for a struct NAME that has a NAME_schema, as cod_cleanup() takes it. */
#define COD_DEFINE_CLEAR(name)                                                                                         \
	extern const struct cod_schema name##_schema;                                                                  \
	static inline void name##_clear(struct name *object)                                                           \
	{                                                                                                              \
		cod_schema_clear(&name##_schema, object);                                                              \
	}
/* Declares a zeroed local struct NAME that is cleared when it goes out of scope. */
#define cod_auto(name, variable) cod_cleanup(name##_clear) struct name variable = { 0 }

/* The same for one member, for code that goes through a table of its own. These take the objects, not the members. */

void *cod_field_member(const struct cod_field *field, const void *object);
bool cod_field_is_zero(const struct cod_field *field, const void *object);
bool cod_field_equal(const struct cod_field *field, const void *a, const void *b);
/* Replaces the member of @to. */
void cod_field_copy(const struct cod_field *field, const void *from, void *to);
void cod_field_clear(const struct cod_field *field, void *object);
json_t *cod_field_to_json(const struct cod_field *field, const void *object);
/* What the mapper does with a row that has no read(). */
bool cod_field_from_json(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err);

/* The rows of @schema in turn: the one after @previous, which is NULL at first. */
const struct cod_field *cod_schema_next_field(const struct cod_schema *schema, const struct cod_field *previous);
#define cod_each_field(field, schema)                                                                                  \
	for (const struct cod_field *field = NULL; ((field) = cod_schema_next_field(schema, field));)
