/* Arrays of a user's SSH public keys. Two lines are the same key if they differ only in their options. */
#pragma once

#include "common/json.h"

/* The line of @keys that is @key, or NULL. */
json_t *cod_keys_find(const json_t *keys, const json_t *key);
/* Adds @key, in place of the same key if @keys has it. */
void cod_keys_put(json_t *keys, json_t *key);
/* The fingerprints, as ssh-keygen -l shows them, of those @keys that @others lacks; NULL if there is none. */
char *cod_keys_fingerprints(const json_t *keys, const json_t *others);
