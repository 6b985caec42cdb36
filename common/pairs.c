#include "common/pairs.h"

static struct cod_pair *find_last(const struct cod_pairs *pairs, const char *key)
{
	struct cod_pair *found = NULL;
	cod_each (pair, *pairs)
		if (cod_equal(pair->key, key))
			found = pair;
	return found;
}

const char *cod_pairs_get(const struct cod_pairs *pairs, const char *key)
{
	const struct cod_pair *pair = find_last(pairs, key);
	return pair ? pair->value : NULL;
}

void cod_pairs_add(struct cod_pairs *pairs, const char *key, const char *value)
{
	struct cod_pair pair = { cod_copy(key), cod_copy(value) };
	*cod_list_add(pairs) = pair;
}

void cod_pairs_set(struct cod_pairs *pairs, const char *key, const char *value)
{
	struct cod_pair *pair = find_last(pairs, key);
	if (!pair) {
		if (value)
			cod_pairs_add(pairs, key, value);
		return;
	}

	cod_set_text(&pair->value, value);
	if (!value) {
		free(pair->key);
		cod_list_remove(pairs, pair);
	}
}

void cod_pairs_update(struct cod_pairs *pairs, const struct cod_pairs *others)
{
	cod_each (pair, *others)
		cod_pairs_set(pairs, pair->key, pair->value);
}

void cod_pairs_free(struct cod_pairs *pairs)
{
	cod_each (pair, *pairs) {
		free(pair->key);
		free(pair->value);
	}
	free(pairs->items);
	*pairs = (struct cod_pairs){ 0 };
}

struct cod_named_number *cod_named_numbers_find(const struct cod_named_numbers *numbers, const char *name)
{
	cod_each (number, *numbers)
		if (cod_equal(number->name, name))
			return number;
	return NULL;
}

void cod_named_numbers_set(struct cod_named_numbers *numbers, const char *name, int64_t value)
{
	struct cod_named_number *number = cod_named_numbers_find(numbers, name);
	if (!number) {
		number = cod_list_add(numbers);
		number->name = cod_copy(name);
	}
	number->value = value;
}

void cod_named_numbers_free(struct cod_named_numbers *numbers)
{
	cod_each (number, *numbers)
		free(number->name);
	free(numbers->items);
	*numbers = (struct cod_named_numbers){ 0 };
}
