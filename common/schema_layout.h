/* What the mapper's own files share. */
#pragma once

#include "common/schema.h"

/* Any list of common/list.h, whatever its items are. */
struct cod_any_list {
	char *items;
	size_t count;
};

static inline size_t cod_field_item_size(const struct cod_field *field)
{
	return field->type == COD_FIELD_NUMBERS ? sizeof(int64_t) : field->schema->size;
}

/* Adds an item of zeros. */
static inline void *cod_any_list_add(struct cod_any_list *list, size_t item_size)
{
	list->items = cod_list_grow(list->items, list->count, item_size);
	return list->items + list->count++ * item_size;
}
