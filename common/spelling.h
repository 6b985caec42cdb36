/* The search for a word among the known ones, which also finds the nearest, for a message about a misspelt one. */
#pragma once

#include "common/base.h"

#define COD_SPELLING_MAX 80

struct cod_spelling {
	const char *wanted;
	char nearest[COD_SPELLING_MAX];
	int64_t distance;
};

/* Whether @known is the wanted word. If it is the nearest so far, that is noted. */
bool cod_spelling_try(struct cod_spelling *search, const char *known);
