/* Copying, comparing and freeing structs by their schemas. */
#include "common/schema_layout.h"

static bool is_own_row(const struct cod_schema *schema, const struct cod_field *row)
{
	for (const struct cod_field *field = schema->fields; field->type != COD_FIELD_END; field++)
		if (field == row)
			return true;
	return false;
}

const struct cod_field *cod_schema_next_field(const struct cod_schema *schema, const struct cod_field *previous)
{
	const struct cod_field *next = previous ? previous + 1 : schema->fields;
	if (schema->next_field && !is_own_row(schema, previous))
		next = schema->next_field(previous) ?: schema->fields;
	return next->type == COD_FIELD_END ? NULL : next;
}

void *cod_field_member(const struct cod_field *field, const void *object)
{
	return (char *)object + field->offset;
}

void cod_schema_clear_list(const struct cod_schema *schema, void *any_list)
{
	struct cod_any_list *list = any_list;
	for (size_t i = 0; i < list->count; i++)
		cod_schema_clear(schema, list->items + i * schema->size);
	free(list->items);
	*list = (struct cod_any_list){ 0 };
}

void cod_field_clear(const struct cod_field *field, void *object)
{
	void *member = cod_field_member(field, object);
	switch (field->type) {
	case COD_FIELD_TEXT:
		free(*(char **)member);
		break;
	case COD_FIELD_STRINGS:
		cod_strings_free(member);
		break;
	case COD_FIELD_PAIRS:
	case COD_FIELD_OTHER_TEXTS:
		cod_pairs_free(member);
		break;
	case COD_FIELD_NAMED_NUMBERS:
		cod_named_numbers_free(member);
		break;
	case COD_FIELD_OBJECT:
	case COD_FIELD_INLINE:
		cod_schema_clear(field->schema, member);
		break;
	case COD_FIELD_POINTER:
		cod_schema_free(field->schema, *(void **)member);
		break;
	case COD_FIELD_LIST:
	case COD_FIELD_KEYED_LIST:
		cod_schema_clear_list(field->schema, member);
		break;
	case COD_FIELD_NUMBERS:
		free(((struct cod_any_list *)member)->items);
		break;
	default:
		break;
	}
	memset(member, 0, field->size);
}

void cod_schema_clear(const struct cod_schema *schema, void *object)
{
	cod_each_field (field, schema)
		cod_field_clear(field, object);
	memset(object, 0, schema->size);
}

void cod_schema_free(const struct cod_schema *schema, void *object)
{
	if (!object)
		return;
	cod_schema_clear(schema, object);
	free(object);
}

static void copy_list(const struct cod_field *field, const struct cod_any_list *from, struct cod_any_list *to)
{
	size_t size = cod_field_item_size(field);
	for (size_t i = 0; i < from->count; i++) {
		void *item = cod_any_list_add(to, size);
		if (field->schema)
			cod_schema_copy(field->schema, from->items + i * size, item);
		else
			memcpy(item, from->items + i * size, size);
	}
}

static void copy_named_numbers(const struct cod_named_numbers *from, struct cod_named_numbers *to)
{
	cod_each (number, *from)
		*cod_list_add(to) = (struct cod_named_number){ cod_copy(number->name), number->value };
}

/* What @to holds is overwritten, not freed. */
static void copy_member(const struct cod_field *field, const void *from, void *to)
{
	memset(to, 0, field->size);
	switch (field->type) {
	case COD_FIELD_TEXT:
		cod_set_text(to, *(char *const *)from);
		break;
	case COD_FIELD_STRINGS:
		cod_strings_extend(to, cod_strings_argv(from));
		break;
	case COD_FIELD_PAIRS:
	case COD_FIELD_OTHER_TEXTS:
		cod_each (pair, *(const struct cod_pairs *)from)
			cod_pairs_add(to, pair->key, pair->value);
		break;
	case COD_FIELD_NAMED_NUMBERS:
		copy_named_numbers(from, to);
		break;
	case COD_FIELD_OBJECT:
	case COD_FIELD_INLINE:
		cod_schema_copy(field->schema, from, to);
		break;
	case COD_FIELD_POINTER:
		*(void **)to = cod_schema_clone(field->schema, *(void *const *)from);
		break;
	case COD_FIELD_LIST:
	case COD_FIELD_KEYED_LIST:
	case COD_FIELD_NUMBERS:
		copy_list(field, from, to);
		break;
	default:
		memcpy(to, from, field->size);
	}
}

void cod_field_copy(const struct cod_field *field, const void *from, void *to)
{
	if (from == to)
		return;
	cod_field_clear(field, to);
	copy_member(field, cod_field_member(field, from), cod_field_member(field, to));
}

void cod_schema_copy(const struct cod_schema *schema, const void *object, void *ret)
{
	/* This brings along the plain members that have no row. */
	memcpy(ret, object, schema->size);
	cod_each_field (field, schema)
		copy_member(field, cod_field_member(field, object), cod_field_member(field, ret));
}

void *cod_schema_clone(const struct cod_schema *schema, const void *object)
{
	if (!object)
		return NULL;
	void *clone = cod_new(1, schema->size);
	cod_schema_copy(schema, object, clone);
	return clone;
}

static bool schema_is_zero(const struct cod_schema *schema, const void *object)
{
	cod_each_field (field, schema)
		if (field->key && !cod_field_is_zero(field, object))
			return false;
	return true;
}

bool cod_field_is_zero(const struct cod_field *field, const void *object)
{
	const void *member = cod_field_member(field, object);
	switch (field->type) {
	case COD_FIELD_TEXT:
	case COD_FIELD_POINTER:
		return !*(void *const *)member;
	case COD_FIELD_CHARS:
		return !*(const char *)member;
	case COD_FIELD_BOOL:
		return !*(const bool *)member;
	case COD_FIELD_INT:
	case COD_FIELD_ENUM:
		return *(const int *)member == 0;
	case COD_FIELD_INT64:
		return *(const int64_t *)member == 0;
	case COD_FIELD_DOUBLE:
		return *(const double *)member == 0;
	case COD_FIELD_OPTIONAL:
		return !((const struct cod_optional *)member)->is_set;
	case COD_FIELD_OBJECT:
	case COD_FIELD_INLINE:
		return schema_is_zero(field->schema, member);
	default:
		return ((const struct cod_any_list *)member)->count == 0;
	}
}

/* Two values are the same if they would be stored the same. */
bool cod_field_equal(const struct cod_field *field, const void *a, const void *b)
{
	json_auto_t *first = cod_field_to_json(field, a);
	json_auto_t *second = cod_field_to_json(field, b);
	return first == second || json_equal(first, second);
}

bool cod_schema_equal(const struct cod_schema *schema, const void *a, const void *b)
{
	json_auto_t *first = cod_schema_to_json(schema, a);
	json_auto_t *second = cod_schema_to_json(schema, b);
	return json_equal(first, second);
}
