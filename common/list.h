/* Growing arrays of any type. A list is a struct of two members: `TYPE *items; size_t count;`. Zero is an empty one. */
#pragma once

#include "common/base.h"

/* Declares @item as a pointer, and runs it over @list. */
#define cod_each(item, list)                                                                                           \
	for (__typeof__(*(list).items) *item = (list).items; (item) && (item) < (list).items + (list).count; (item)++)

/* Adds an item of zeros to the end of *@list, and gives a pointer to it. The other items may move. */
#define cod_list_add(list)                                                                                             \
	({                                                                                                             \
		__typeof__(list) list_ = (list);                                                                       \
		list_->items = cod_list_grow(list_->items, list_->count, sizeof(*list_->items));                       \
		&list_->items[list_->count++];                                                                         \
	})

/* Takes @item out of *@list. The caller has freed what it held. */
#define cod_list_remove(list, item)                                                                                    \
	do {                                                                                                           \
		size_t after_ = (size_t)((list)->items + --(list)->count - (item));                                    \
		memmove((void *)(item), (item) + 1, after_ * sizeof(*(list)->items));                                  \
	} while (0)

/* Makes room for one more item, and zeroes it. It is for cod_list_add(). */
static inline void *cod_list_grow(void *items, size_t count, size_t item_size)
{
	/* Asking for a power of two makes most of the calls free. */
	size_t room = 4;
	while (room <= count)
		room *= 2;
	char *grown = cod_must(reallocarray(items, room, item_size));
	memset(grown + count * item_size, 0, item_size);
	return grown;
}
