#include "common/map.h"

#define FIRST_SLOT_COUNT 16

struct cod_map_slot {
	char *key; /* NULL in a free slot */
	const void *value;
};

/* FNV-1a. */
static uint64_t hash(const char *key)
{
	uint64_t sum = 0xcbf29ce484222325;
	for (; *key; key++)
		sum = (sum ^ (unsigned char)*key) * 0x100000001b3;
	return sum ^ (sum >> 32);
}

/* The slot that has @key, or else the free one where it belongs. At least half of the slots are free. */
static struct cod_map_slot *find_slot(const struct cod_map *map, const char *key)
{
	size_t index = hash(key) % map->slot_count;
	while (map->slots[index].key && !cod_equal(map->slots[index].key, key))
		index = (index + 1) % map->slot_count;
	return &map->slots[index];
}

static void grow(struct cod_map *map)
{
	struct cod_map old = *map;
	map->slot_count = old.slot_count ? 2 * old.slot_count : FIRST_SLOT_COUNT;
	map->slots = cod_new(map->slot_count, sizeof(*map->slots));

	for (size_t i = 0; i < old.slot_count; i++)
		if (old.slots[i].key)
			*find_slot(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void cod_map_put(struct cod_map *map, const char *key, const void *value)
{
	if (!key)
		return;
	if (2 * map->count >= map->slot_count)
		grow(map);

	struct cod_map_slot *slot = find_slot(map, key);
	if (!slot->key) {
		slot->key = cod_copy(key);
		map->count++;
	}
	slot->value = value;
}

void *cod_map_get(const struct cod_map *map, const char *key)
{
	if (!key || map->slot_count == 0)
		return NULL;
	return (void *)find_slot(map, key)->value;
}

void cod_map_put_strings(struct cod_map *map, const struct cod_strings *strings)
{
	cod_each (text, *strings)
		cod_map_put(map, *text, *text);
}

void cod_map_free(struct cod_map *map)
{
	for (size_t i = 0; i < map->slot_count; i++)
		free(map->slots[i].key);
	free(map->slots);
	*map = (struct cod_map){ 0 };
}
