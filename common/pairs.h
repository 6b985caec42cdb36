/* Short lists of named values, in order: tags, flags, a file's settings. For a long one, use common/map.h. */
#pragma once

#include "common/text.h"

struct cod_pair {
	char *key, *value;
};

struct cod_pairs {
	struct cod_pair *items;
	size_t count;
};

#define cod_autopairs cod_cleanup(cod_pairs_free)

/* The value of the last pair that has @key, or NULL. */
const char *cod_pairs_get(const struct cod_pairs *pairs, const char *key);
/* Adds a pair even if there is one with @key. */
void cod_pairs_add(struct cod_pairs *pairs, const char *key, const char *value);
/* Replaces the value of @key, or adds it. A NULL @value removes it. */
void cod_pairs_set(struct cod_pairs *pairs, const char *key, const char *value);
/* Sets each of @others. */
void cod_pairs_update(struct cod_pairs *pairs, const struct cod_pairs *others);
void cod_pairs_free(struct cod_pairs *pairs);

struct cod_named_number {
	char *name;
	int64_t value;
};

struct cod_named_numbers {
	struct cod_named_number *items;
	size_t count;
};

/* NULL if there is none. */
struct cod_named_number *cod_named_numbers_find(const struct cod_named_numbers *numbers, const char *name);
void cod_named_numbers_set(struct cod_named_numbers *numbers, const char *name, int64_t value);
void cod_named_numbers_free(struct cod_named_numbers *numbers);
