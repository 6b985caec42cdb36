/* A hash table from text to pointers, for joining two lists. It owns copies of its keys, and none of the values. */
#pragma once

#include "common/text.h"

/* Zero is an empty one. */
struct cod_map {
	struct cod_map_slot *slots;
	size_t slot_count, count;
};

#define cod_automap cod_cleanup(cod_map_free)

/* Replaces any value that @key has. A NULL @key is left out. */
void cod_map_put(struct cod_map *map, const char *key, const void *value);
/* NULL if @key, which may be NULL, is not there. */
void *cod_map_get(const struct cod_map *map, const char *key);
void cod_map_free(struct cod_map *map);

/* Puts each item of @list into *@map, under the text in its @member. The list must not grow meanwhile. */
#define cod_map_index(map, list, member)                                                                               \
	cod_each (indexed_, list)                                                                                      \
	cod_map_put(map, indexed_->member, indexed_)

/* Makes a set of @strings: each is its own value. */
void cod_map_put_strings(struct cod_map *map, const struct cod_strings *strings);
