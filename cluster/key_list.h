/* Lists of a user's SSH public keys. Two lines are the same key if they differ only in their options. */
#pragma once

#include "common/text.h"

/* The line of @keys that is @key, or NULL. */
const char *cod_keys_find(const struct cod_strings *keys, const char *key);
/* Adds @key, in place of the same key if @keys has it. */
void cod_keys_put(struct cod_strings *keys, const char *key);
/* The fingerprints, as ssh-keygen -l shows them, of those @keys that @others lacks; NULL if there is none. */
char *cod_keys_fingerprints(const struct cod_strings *keys, const struct cod_strings *others);
