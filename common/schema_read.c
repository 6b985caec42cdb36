/* From JSON to structs. */
#include "common/file.h"
#include "common/json.h"
#include "common/schema_layout.h"

#include <limits.h>

#define DOCUMENT_MAX (16 * COD_MIB)

/* The value is not quoted, as it may be a secret. */
static bool refuse(const struct cod_field *field, const char *wanted, struct cod_error *err)
{
	return cod_fail(err, COD_ERROR_MALFORMED, "\"%s\" should be %s", field->key, wanted);
}

static bool read_text(const struct cod_field *field, const json_t *value, void *member, struct cod_error *err)
{
	const char *text = json_string_value(value);
	if (!text)
		return refuse(field, "a string", err);
	if (field->required && !*text)
		return cod_fail(err, COD_ERROR_MALFORMED, "\"%s\" is empty", field->key);

	if (field->type == COD_FIELD_TEXT) {
		cod_set_text(member, text);
		return true;
	}
	if (strlen(text) >= field->size)
		return cod_fail(err, COD_ERROR_MALFORMED, "\"%s\" is longer than %zu bytes", field->key,
		                field->size - 1);
	memcpy(member, text, strlen(text) + 1);
	return true;
}

static bool read_integer(const struct cod_field *field, const json_t *value, void *member, struct cod_error *err)
{
	int64_t number = json_integer_value(value);
	if (!json_is_integer(value))
		return refuse(field, "a whole number", err);
	if (field->type == COD_FIELD_INT && (number < INT_MIN || number > INT_MAX))
		return refuse(field, "a smaller number", err);

	if (field->type == COD_FIELD_INT)
		*(int *)member = (int)number;
	else if (field->type != COD_FIELD_OPTIONAL)
		*(int64_t *)member = number;
	else
		*(struct cod_optional *)member = (struct cod_optional){ .is_set = true, .value = number };
	return true;
}

static bool read_enum(const struct cod_field *field, const json_t *value, int *member, struct cod_error *err)
{
	cod_autofree char *choices = NULL;
	for (int i = 0; field->names[i]; i++) {
		if (cod_equal(field->names[i], json_string_value(value))) {
			*member = i;
			return true;
		}
	}

	for (const char *const *name = field->names; *name; name++)
		if (**name)
			cod_append_item(&choices, name[1] ? ", " : " or ", *name);
	return refuse(field, choices, err);
}

static bool read_strings(const struct cod_field *field, const json_t *array, struct cod_strings *strings,
                         struct cod_error *err)
{
	if (!json_is_array(array))
		return refuse(field, "a list of strings", err);

	cod_json_each (item, array) {
		if (!json_is_string(item))
			return refuse(field, "a list of strings", err);
		cod_strings_add(strings, json_string_value(item));
	}
	return true;
}

static bool read_pairs(const struct cod_field *field, const json_t *object, struct cod_pairs *pairs,
                       struct cod_error *err)
{
	if (!json_is_object(object))
		return refuse(field, "an object of strings", err);

	const char *key;
	json_t *value;
	json_object_foreach ((json_t *)object, key, value) {
		if (!json_is_string(value))
			return refuse(field, "an object of strings", err);
		cod_pairs_add(pairs, key, json_string_value(value));
	}
	return true;
}

static bool read_named_numbers(const struct cod_field *field, const json_t *object, struct cod_named_numbers *numbers,
                               struct cod_error *err)
{
	if (!json_is_object(object))
		return refuse(field, "an object of whole numbers", err);

	const char *key;
	json_t *value;
	json_object_foreach ((json_t *)object, key, value) {
		if (!json_is_integer(value))
			return refuse(field, "an object of whole numbers", err);
		*cod_list_add(numbers) = (struct cod_named_number){ cod_copy(key), json_integer_value(value) };
	}
	return true;
}

static bool read_object(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	if (!json_is_object(value))
		return refuse(field, "an object", err);
	if (cod_schema_from_json(field->schema, value, object, err))
		return true;

	/* A mistake in a setting has named its own place, in the user's words. */
	if (err->kind == COD_ERROR_MALFORMED)
		cod_error_prefix(err, "%s", field->key);
	return false;
}

static bool read_list(const struct cod_field *field, const json_t *array, struct cod_any_list *list,
                      struct cod_error *err)
{
	if (!json_is_array(array))
		return refuse(field, "a list", err);

	cod_json_each (value, array) {
		void *item = cod_any_list_add(list, cod_field_item_size(field));
		bool was_read =
			field->schema ? read_object(field, value, item, err) : read_integer(field, value, item, err);
		if (!was_read)
			return false;
	}
	return true;
}

static bool read_keyed_list(const struct cod_field *field, const json_t *object, struct cod_any_list *list,
                            struct cod_error *err)
{
	if (!json_is_object(object))
		return refuse(field, "an object", err);

	const char *key;
	json_t *value;
	json_object_foreach ((json_t *)object, key, value) {
		void *item = cod_any_list_add(list, field->schema->size);
		if (!read_object(field, value, item, err))
			return false;
		cod_set_text(item, key);
	}
	return true;
}

bool cod_field_from_json(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	void *member = cod_field_member(field, object);
	if (!value || json_is_null(value))
		return !field->required || cod_fail(err, COD_ERROR_MALFORMED, "\"%s\" is missing", field->key);

	switch (field->type) {
	case COD_FIELD_TEXT:
	case COD_FIELD_CHARS:
		return read_text(field, value, member, err);
	case COD_FIELD_BOOL:
		*(bool *)member = json_is_true(value);
		return json_is_boolean(value) || refuse(field, "true or false", err);
	case COD_FIELD_INT:
	case COD_FIELD_INT64:
	case COD_FIELD_OPTIONAL:
		return read_integer(field, value, member, err);
	case COD_FIELD_DOUBLE:
		*(double *)member = json_number_value(value);
		return json_is_number(value) || refuse(field, "a number", err);
	case COD_FIELD_STRINGS:
		return read_strings(field, value, member, err);
	case COD_FIELD_PAIRS:
		return read_pairs(field, value, member, err);
	case COD_FIELD_NAMED_NUMBERS:
		return read_named_numbers(field, value, member, err);
	case COD_FIELD_ENUM:
		return read_enum(field, value, member, err);
	case COD_FIELD_OBJECT:
		return read_object(field, value, member, err);
	case COD_FIELD_POINTER:
		*(void **)member = cod_new(1, field->schema->size);
		return read_object(field, value, *(void **)member, err);
	case COD_FIELD_LIST:
	case COD_FIELD_NUMBERS:
		return read_list(field, value, member, err);
	case COD_FIELD_KEYED_LIST:
		return read_keyed_list(field, value, member, err);
	default:
		return true;
	}
}

static bool has_key(const struct cod_schema *schema, const char *key)
{
	cod_each_field (field, schema) {
		if (cod_equal(field->key, key))
			return true;
		if (field->type == COD_FIELD_INLINE && has_key(field->schema, key))
			return true;
	}
	return false;
}

static void read_other_texts(const struct cod_schema *schema, const json_t *json, struct cod_pairs *pairs)
{
	const char *key;
	json_t *value;
	json_object_foreach ((json_t *)json, key, value)
		if (json_is_string(value) && !has_key(schema, key))
			cod_pairs_add(pairs, key, json_string_value(value));
}

/* @outermost is the schema that all the keys of @json belong to, if @schema is an inline one. */
static bool read_fields(const struct cod_schema *schema, const struct cod_schema *outermost, const json_t *json,
                        void *object, struct cod_error *err)
{
	cod_each_field (field, schema) {
		void *member = cod_field_member(field, object);
		bool was_read = true;
		if (field->type == COD_FIELD_INLINE)
			was_read = read_fields(field->schema, outermost, json, member, err);
		else if (field->type == COD_FIELD_OTHER_TEXTS)
			read_other_texts(outermost, json, member);
		else if (field->key)
			was_read = (field->read ?: cod_field_from_json)(field, json_object_get(json, field->key),
			                                                object, err);
		if (!was_read)
			return false;
	}
	return !schema->complete || schema->complete(object, err);
}

bool cod_schema_from_json(const struct cod_schema *schema, const json_t *json, void *ret, struct cod_error *err)
{
	memset(ret, 0, schema->size);
	if (schema->version && !cod_json_check_version(json, schema->version, schema->what ?: "it", err))
		return false;
	if (!json_is_object(json))
		return cod_fail(err, COD_ERROR_MALFORMED, "%s should be a JSON object", schema->what ?: "it");

	if (read_fields(schema, schema, json, ret, err))
		return true;
	cod_schema_clear(schema, ret);
	return false;
}

bool cod_schema_parse(const struct cod_schema *schema, const char *data, size_t size, void *ret, struct cod_error *err)
{
	memset(ret, 0, schema->size);
	json_auto_t *json = NULL;
	if (!cod_json_parse(data, size, &json, err))
		return false;
	return cod_schema_from_json(schema, json, ret, err);
}

bool cod_schema_load(const struct cod_schema *schema, const char *path, void *ret, struct cod_error *err)
{
	memset(ret, 0, schema->size);
	cod_cleanup(cod_bytes_free) struct cod_bytes bytes = { 0 };
	if (!cod_file_read(path, DOCUMENT_MAX, &bytes, err))
		return false;

	json_auto_t *json = NULL;
	if (!cod_json_parse(bytes.data, bytes.size, &json, err))
		return cod_fail_within(err, "%s", path);
	if (schema->version && !cod_json_check_version(json, schema->version, path, err))
		return false;
	if (!cod_schema_from_json(schema, json, ret, err))
		return cod_fail_within(err, "%s", path);
	return true;
}
