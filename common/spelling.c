#include "common/spelling.h"

/* The Levenshtein distance, over the first COD_SPELLING_MAX bytes. */
static int64_t distance(const char *a, const char *b)
{
	int64_t row[COD_SPELLING_MAX + 1] = { 0 };
	size_t length = strnlen(b, COD_SPELLING_MAX);
	for (size_t j = 0; j <= length; j++)
		row[j] = (int64_t)j;

	for (size_t i = 0; i < COD_SPELLING_MAX && a[i]; i++) {
		int64_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			int64_t replaced = diagonal + (a[i] != b[j - 1]);
			diagonal = row[j];
			row[j] = cod_min(replaced, cod_min(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

bool cod_spelling_try(struct cod_spelling *search, const char *known)
{
	int64_t far = distance(search->wanted, known);
	/* Whoever writes disk-size means node-disk-size, however many letters that adds. */
	if (far > 2 && strlen(search->wanted) > 3 && strstr(known, search->wanted))
		far = 2;

	if (!*search->nearest || far < search->distance) {
		search->distance = far;
		snprintf(search->nearest, sizeof(search->nearest), "%s", known);
	}
	return far == 0;
}
