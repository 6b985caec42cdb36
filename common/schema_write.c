/* From structs to JSON. */
#include "common/json.h"
#include "common/schema_layout.h"

#include <math.h>

/* JSON is UTF-8, so any other bytes become '?'. */
static json_t *text_to_json(const char *text)
{
	json_t *value = json_string(text ?: "");
	if (value)
		return value;
	cod_autofree char *plain = cod_printable(cod_copy(text));
	return json_string(plain);
}

static json_t *strings_to_json(const struct cod_strings *strings)
{
	json_t *array = json_array();
	cod_each (text, *strings)
		json_array_append_new(array, text_to_json(*text));
	return array;
}

static json_t *pairs_to_json(const struct cod_pairs *pairs)
{
	json_t *object = json_object();
	cod_each (pair, *pairs)
		json_object_set_new(object, pair->key, text_to_json(pair->value));
	return object;
}

static json_t *named_numbers_to_json(const struct cod_named_numbers *numbers)
{
	json_t *object = json_object();
	cod_each (number, *numbers)
		json_object_set_new(object, number->name, json_integer(number->value));
	return object;
}

static json_t *items_to_json(const struct cod_schema *schema, const char *items, size_t count)
{
	json_t *array = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, cod_schema_to_json(schema, items + i * schema->size));
	return array;
}

static json_t *keyed_list_to_json(const struct cod_schema *schema, const struct cod_any_list *list)
{
	json_t *object = json_object();
	for (size_t i = 0; i < list->count; i++) {
		const void *item = list->items + i * schema->size;
		json_object_set_new(object, *(char *const *)item, cod_schema_to_json(schema, item));
	}
	return object;
}

static json_t *numbers_to_json(const struct cod_any_list *list)
{
	json_t *array = json_array();
	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, json_integer(((const int64_t *)list->items)[i]));
	return array;
}

static json_t *optional_to_json(const struct cod_optional *number)
{
	return number->is_set ? json_integer(number->value) : json_null();
}

json_t *cod_field_to_json(const struct cod_field *field, const void *object)
{
	if (field->write)
		return field->write(field, object);

	const void *member = cod_field_member(field, object);
	const struct cod_any_list *list = member;
	switch (field->type) {
	case COD_FIELD_TEXT:
		return text_to_json(*(char *const *)member);
	case COD_FIELD_CHARS:
		return text_to_json(member);
	case COD_FIELD_BOOL:
		return json_boolean(*(const bool *)member);
	case COD_FIELD_INT:
		return json_integer(*(const int *)member);
	case COD_FIELD_INT64:
		return json_integer(*(const int64_t *)member);
	case COD_FIELD_DOUBLE:
		return isfinite(*(const double *)member) ? json_real(*(const double *)member) : json_null();
	case COD_FIELD_OPTIONAL:
		return optional_to_json(member);
	case COD_FIELD_STRINGS:
		return strings_to_json(member);
	case COD_FIELD_PAIRS:
	case COD_FIELD_OTHER_TEXTS:
		return pairs_to_json(member);
	case COD_FIELD_NAMED_NUMBERS:
		return named_numbers_to_json(member);
	case COD_FIELD_ENUM:
		return json_string(field->names[*(const int *)member]);
	case COD_FIELD_OBJECT:
	case COD_FIELD_INLINE:
		return cod_schema_to_json(field->schema, member);
	case COD_FIELD_POINTER:
		return *(void *const *)member ? cod_schema_to_json(field->schema, *(void *const *)member) : json_null();
	case COD_FIELD_LIST:
		return items_to_json(field->schema, list->items, list->count);
	case COD_FIELD_KEYED_LIST:
		return keyed_list_to_json(field->schema, list);
	case COD_FIELD_NUMBERS:
		return numbers_to_json(list);
	case COD_FIELD_END:
		break;
	}
	return json_null();
}

static bool is_written(const struct cod_field *field, const void *object)
{
	if (!field->key)
		return false;
	if (field->type == COD_FIELD_ENUM)
		return *field->names[*(const int *)cod_field_member(field, object)];
	return field->required || field->always || !cod_field_is_zero(field, object);
}

json_t *cod_schema_to_json(const struct cod_schema *schema, const void *object)
{
	json_t *json = json_object();
	if (schema->version)
		cod_json_set_integer(json, "version", schema->version);

	cod_each_field (field, schema) {
		if (field->type == COD_FIELD_INLINE || field->type == COD_FIELD_OTHER_TEXTS)
			json_object_update_missing_new(json, cod_field_to_json(field, object));
		else if (is_written(field, object))
			json_object_set_new(json, field->key, cod_field_to_json(field, object));
	}
	return json;
}

char *cod_schema_dump(const struct cod_schema *schema, const void *object)
{
	json_auto_t *json = cod_schema_to_json(schema, object);
	return cod_json_dump(json);
}

bool cod_schema_store(const struct cod_schema *schema, const void *object, const char *path, mode_t mode,
                      struct cod_error *err)
{
	json_auto_t *json = cod_schema_to_json(schema, object);
	return cod_json_store(path, json, mode, err);
}

void cod_schema_print(const struct cod_schema *schema, const void *object)
{
	json_auto_t *json = cod_schema_to_json(schema, object);
	cod_json_print(json);
}

void cod_schema_print_array(const struct cod_schema *schema, const void *items, size_t count)
{
	json_auto_t *json = items_to_json(schema, items, count);
	cod_json_print(json);
}
